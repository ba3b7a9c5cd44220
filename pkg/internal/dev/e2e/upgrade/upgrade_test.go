package upgrade

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/order"
)

// Requests that were made for the recording, and are made again here.
const (
	openPurchase = `{"id":"open-purchase","flow":"purchase","customer_id":"c-1","amount":2590,"currency":"CNY",
		"items":[{"sku":"A1","quantity":2,"category":"tickets"}],"holds":[{"kind":"points","id":"c-1","quantity":300}],
		"labels":{"City":"上海"},"payment":{"provider":"stripe","reference":"pi_1"},
		"metadata":{"note":"it's \"fragile\" \\ <b>"}}`
	latePayment = `{"payment":{"provider":"stripe","reference":"pi_2"}}`
)

// No step depends on today's date: orders that were open for years are acted on
// before a consumer starts, and an action wins until a timeout commits.
func TestEarlierReleasesCarryOn(t *testing.T) {
	if *recordTo != "" && !t.Run("record", func(t *testing.T) { recordSet(t, *recordTo) }) {
		return
	}
	dumps, err := filepath.Glob(filepath.Join("testdata", "*", dumpFile))
	if err != nil || len(dumps) == 0 {
		t.Fatalf("no set in testdata: %v", err)
	}
	for _, path := range dumps {
		dir := filepath.Dir(path)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			t.Parallel()
			r, subscriber := install(t, dir)
			r.MustRun(rig.Env{"LAPSE_SUBSCRIPTIONS": ""}, "config", "check")
			// A broker that lacks its queues would have every timer published anew.
			rig.Must(t, r.StartAPI(rig.Env{"LAPSE_DATABASE_URL": testenv.Database(t)}).Stop())
			restore(r, path)
			notices := undelivered(r)
			r.StartAPI()
			r.Key = operatorKey
			inbox := r.Subscribe()

			readsTheSame(r, readJSON[map[string]json.RawMessage](t, filepath.Join(dir, repliesFile)))
			knowsRepeats(r)
			take(r, "timers", "unpublished")
			finishesOpenOrders(r)
			finishesMessages(r, inbox, readJSON[[]message](t, filepath.Join(dir, messagesFile)))
			replaysDeadLetters(r)
			for _, n := range notices {
				rig.Eventually(t, "the notice of "+n.OrderID, func() bool { return subscriber.received(n.ID) != "" })
				if got := subscriber.received(n.ID); got != n.Body {
					t.Errorf("the notice of %s is %s, want %s", n.OrderID, got, n.Body)
				}
			}
			addsUp(r)
		})
	}
}

type notice struct {
	OrderID  string `db:"order_id"`
	ID, Body string
}

// undelivered reads the dump as it was written, before any migration.
func undelivered(r *rig.Rig) (notices []notice) {
	rig.Must(r.T, r.DB().SelectContext(r.T.Context(), &notices,
		`SELECT order_id, event_id AS id, event AS body FROM history
		WHERE order_id LIKE 'notice-%' AND event_key = 'purchase.order.cancelled'`))
	if len(notices) != 3 {
		r.T.Fatalf("the dump has %d undelivered notices, want one unsorted, one being retried and one dead",
			len(notices))
	}
	return notices
}

func readsTheSame(r *rig.Rig, replies map[string]json.RawMessage) {
	for path, recorded := range replies {
		var was any
		rig.Must(r.T, json.Unmarshal(recorded, &was))
		wantKept(r.T, path, was, rig.Call[any](r.Client, http.MethodGet, path, ""))
	}
}

// wantKept allows a reply new fields, and those that follow the clock.
func wantKept(t *testing.T, path string, was, now any) {
	switch was := was.(type) {
	case map[string]any:
		now, _ := now.(map[string]any)
		for name, value := range was {
			_, kept := now[name]
			live := value != nil && (name == "remaining_ms" || name == "wait_fee" && was["status"] == "DRIVER_ARRIVED")
			if !kept {
				t.Errorf("%s has lost %s", path, name)
			} else if !live {
				wantKept(t, path+" "+name, value, now[name])
			}
		}
	case []any:
		now, _ := now.([]any)
		if len(now) != len(was) {
			t.Errorf("%s has %d items, and had %d", path, len(now), len(was))
			return
		}
		for i := range was {
			wantKept(t, path+" "+strconv.Itoa(i), was[i], now[i])
		}
	default:
		if was != now {
			t.Errorf("%s is %v, and was %v", path, now, was)
		}
	}
}

func knowsRepeats(r *rig.Rig) {
	orders := r.Count(`SELECT count(*) FROM orders`)
	if reply := r.Do(http.MethodPost, "/v1/orders", openPurchase); reply.Status != http.StatusOK {
		r.T.Errorf("a repeated create got %d %s", reply.Status, reply.Body)
	}
	first := rig.Call[order.View](r.Client, http.MethodPost, "/v1/orders",
		keyedOrder, "Idempotency-Key", idempotencyKey)
	if r.Order(first.ID).CustomerID != "c-2" || r.Count(`SELECT count(*) FROM orders`) != orders {
		r.T.Errorf("a repeat under its Idempotency-Key gave %+v, or made an order", first)
	}
	r.Refused(http.StatusConflict, order.LatePayment, http.MethodPost, "/v1/orders/timed-out/pay", latePayment)
	if n := r.Count(`SELECT count(*) FROM refunds`); n != 1 {
		r.T.Errorf("%d refunds after a repeated late payment, want 1", n)
	}
}

func finishesOpenOrders(r *rig.Rig) {
	for _, c := range []struct{ id, action, want string }{
		{"open-purchase", "pay", "PAID"}, {"open-ride", "cancel", "CANCELLED"}, {"open-refund", "reject", "REJECTED"},
	} {
		if o := r.Act(c.id, c.action, ""); o.Status != c.want {
			r.T.Errorf("%s is %s after %s, want %s", c.id, o.Status, c.action, c.want)
		}
	}
	if fee := r.Order("open-ride").CancelFee; fee != 300 {
		r.T.Errorf("the cancel fee is %d, want the 300 that held when the driver arrived", fee)
	}
	if o := r.Create(`{"flow":"purchase","items":[{"sku":"B2","category":"tickets"}]}`); o.Policy != "Tickets" {
		r.T.Errorf("a new order has the policy %q", o.Policy)
	}
	rig.Call[json.RawMessage](r.Client, http.MethodPost, "/v1/admin/approvals/1/approve", "",
		"Authorization", "Bearer "+approverKey)
	r.AwaitStatus("awaits-approval", "CANCELLED")
	r.Create(`{"id":"paid-early","flow":"purchase"}`)
	if o := r.Order("paid-early"); o.Status != "PAID" || o.Payment == nil || o.Payment.Reference != "pi_3" {
		r.T.Errorf("the parked payment left %+v", o)
	}
}

func finishesMessages(r *rig.Rig, inbox *rig.Inbox, messages []message) {
	for _, m := range messages {
		r.Publish(r.Broker.Prefix+"."+m.Queue, "recorded", m.publishing())
	}
	r.StartConsumer()
	e := inbox.Await("due", "order.cancelled")
	released := []order.Hold{{Kind: "stock", ID: "A1", Quantity: 3}, {Kind: "coupon", ID: "SAVE5", Quantity: 1}}
	diff := cmp.Diff(released, e.Data.Released)
	if diff != "" || e.Data.Source != "timer" || e.Source != "/shop/lapse" {
		r.T.Errorf("the timeout's event is %s", e.Delivery.Body)
	}
	r.AwaitStatus("unpublished", "CANCELLED")
	r.AwaitStatus("paid-in-flight", "PAID")
	inbox.Await("notice-unsorted", "order.created")
}

func replaysDeadLetters(r *rig.Rig) {
	r.Create(`{"id":"paid-by-replay","flow":"purchase","timeout":"never"}`)
	r.MustRun(nil, "dlq", "replay", "--reason", "parked_too_long")
	r.MustRun(nil, "dlq", "replay", "--reason", "delivery_failed")
	r.AwaitStatus("paid-by-replay", "PAID")
}

func addsUp(r *rig.Rig) {
	// Sold: 5 before the recording, and 2 and 3 since.
	stock := rig.Call[api.Stock](r.Client, http.MethodGet, "/v1/stock/A1", "")
	if stock.OnHand != 90 || stock.Held != 0 {
		r.T.Errorf("the stock is %+v, want 90 and none held", stock)
	}
	if paid := r.Count(`SELECT sum(amount) FROM ledger WHERE driver_id = 'd-no-show'`); paid != 500 {
		r.T.Errorf("the driver's compensation is %d, want 500", paid)
	}
	// A timer or a marker that could not be read would have become a fourth.
	all := r.Count(`SELECT count(*) FROM dead_letters`)
	whole := r.Count(`SELECT count(*) FROM dead_letters
		WHERE state = 'open' AND body = convert_to('{"order_id": ', 'UTF8') || '\x00ff'::bytea`)
	if all != 3 || whole != 1 {
		r.T.Errorf("%d dead letters, %d of them the broken message; want 3 and 1", all, whole)
	}
	rig.Eventually(r.T, "an empty outbox", func() bool { return r.Count(`SELECT count(*) FROM outbox`) == 0 })
	r.MustRun(nil, "reconcile")
}
