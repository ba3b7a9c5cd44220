package faults

import (
	"net/http"
	"testing"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/order"
)

func TestLostCommitReply(t *testing.T) {
	t.Parallel()
	r := rig.New(t, eagerScan)
	proxy, through := testenv.Through(t, r.DatabaseURL)
	r.Env["LAPSE_DATABASE_URL"] = through
	r.StartAPI()
	rig.Call[api.Stock](r.Client, http.MethodPut, "/v1/stock/A1", `{"on_hand":10}`)
	cart := func(id string) string {
		return `{"id":"` + id + `","flow":"purchase","items":[{"sku":"A1","quantity":2}]}`
	}

	losingTheReply := func(t *testing.T, act func()) {
		t.Helper()
		dropped := proxy.DropReplyAfter(testenv.Commit)
		act()
		rig.Eventually(t, "a reply to be dropped", func() bool {
			select {
			case <-dropped:
				return true
			default:
				return false
			}
		})
	}
	// The API tries again by itself, unless the machine is so slow that it leaves that to its caller.
	post := func(t *testing.T, path, body string, headers ...string) (reply rig.Reply) {
		t.Helper()
		losingTheReply(t, func() {
			rig.Eventually(t, "an answer", func() bool {
				reply = r.Do(http.MethodPost, path, body, headers...)
				return reply.Status != http.StatusServiceUnavailable
			})
		})
		return reply
	}
	want := func(t *testing.T, id, eventKey string, held int64) {
		t.Helper()
		n := r.Count(`SELECT count(event_id) FROM history WHERE order_id = $1 AND event_key = $2`, id, eventKey)
		if n != 1 {
			t.Errorf("%s has %d event ids for %s, want 1", id, n, eventKey)
		}
		stock := rig.Call[api.Stock](r.Client, http.MethodGet, "/v1/stock/A1", "")
		if stock.Held != held || stock.OnHand != 10 {
			t.Errorf("the stock is %+v, want %d of 10 held", stock, held)
		}
	}

	t.Run("create", func(t *testing.T) {
		if reply := post(t, "/v1/orders", cart("kept")); reply.Status/100 != 2 {
			t.Errorf("got %d %s", reply.Status, reply.Body)
		}
		want(t, "kept", "purchase.order.created", 2)
	})
	t.Run("create with a generated id", func(t *testing.T) {
		reply := post(t, "/v1/orders", `{"flow":"ride"}`, "Idempotency-Key", "ride-1")
		n := r.Count(`SELECT count(*) FROM orders WHERE flow = 'ride'`)
		if reply.Status != http.StatusCreated || n != 1 {
			t.Errorf("got %d %s and %d rides, want 201 and one", reply.Status, reply.Body, n)
		}
	})
	t.Run("action", func(t *testing.T) {
		r.Create(cart("dropped"))
		reply := post(t, "/v1/orders/dropped/cancel", "")
		if reply.Status != http.StatusOK && reply.Problem().OrderStatus != "CANCELLED" {
			t.Errorf("got %d %s", reply.Status, reply.Body)
		}
		want(t, "dropped", "purchase.order.cancelled", 2)
	})
	t.Run("late payment", func(t *testing.T) {
		r.Create(cart("late"))
		r.Act("late", "cancel", "")
		if reply := post(t, "/v1/orders/late/pay", ""); reply.Problem().Code != order.LatePayment {
			t.Errorf("got %d %s, want late_payment", reply.Status, reply.Body)
		}
		want(t, "late", "purchase.order.refund_required", 2)
	})
	t.Run("timeout", func(t *testing.T) {
		r.Create(cart("due"))
		makeDue(r, "due")
		// With nothing to migrate, the scan's commit is the first.
		scan := rig.Env{"LAPSE_BROKER_URL": "", "LAPSE_DATABASE_MIGRATE": "false"}
		losingTheReply(t, func() { r.Run(scan, "--cron", "--once") })
		if cancelled(r, "due") != 1 {
			t.Fatal("the commit whose reply was dropped was not the timeout's")
		}
		r.MustRun(scan, "--cron", "--once")
		awaitTimeouts(r, "due", 1, "scan")
		want(t, "due", "purchase.order.cancelled", 2)
	})
}
