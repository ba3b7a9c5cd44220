package orders

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/sync/errgroup"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/order"
)

// subscribe first waits for the exchanges to be declared, which readiness does not.
func subscribe(r *rig.Rig) *rig.Inbox {
	r.T.Helper()
	rig.Eventually(r.T, "the broker", func() bool {
		return rig.Call[api.Health](r.Client, get, "/readyz", "").Broker == "ok"
	})
	return r.Subscribe()
}

// awaitAllEvents returns once the inbox has all that has been emitted.
func awaitAllEvents(r *rig.Rig, inbox *rig.Inbox) {
	r.T.Helper()
	emitted := r.Count(`SELECT count(event_id) FROM history`)
	rig.Eventually(r.T, "every event", func() bool { return len(inbox.Of("", "")) >= emitted })
}

func TestLateOrSecondPaymentIsRefundedOnce(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	inbox := subscribe(r)
	r.Create(`{"id":"late","flow":"purchase","amount":100,"timeout":"1ms"}`)
	r.AwaitStatus("late", "CANCELLED")
	for range 3 {
		refusal := r.Refused(http.StatusConflict, order.LatePayment, post, "/v1/orders/late/pay",
			`{"payment":{"reference":"pi_1"}}`)
		same(t, "order_status", refusal.OrderStatus, "CANCELLED")
	}
	r.Create(`{"id":"twice","flow":"purchase"}`)
	for _, reference := range []string{"pi_2", "pi_2", "pi_3", "pi_3"} {
		r.Act("twice", "pay", `{"payment":{"reference":"`+reference+`"}}`)
	}
	r.Upstream(`{"order_id":"late","action":"pay","payment":{"reference":"pi_1"}}`,
		`{"order_id":"late","action":"pay","payment":{"reference":"pi_4"}}`)
	rig.Eventually(t, "the refund of the upstream payment", func() bool {
		return r.Count(`SELECT count(*) FROM refunds
		WHERE reference = 'pi_4'`) > 0
	})
	awaitAllEvents(r, inbox)

	announced := map[string]int{}
	for _, e := range inbox.Of("", order.EventRefundRequired) {
		announced[e.Subject+" "+e.Data.Payment.Reference]++
	}
	same(t, "refund events", announced, map[string]int{"late pi_1": 1, "twice pi_3": 1, "late pi_4": 1})
	var listed []string
	for _, refund := range rig.Call[api.Page[api.Refund]](r.Client, get, "/v1/admin/refunds", "").Items {
		listed = append(listed, refund.Payment.Reference+" "+refund.Reason)
	}
	same(t, "listed refunds", listed, []string{"pi_1 late_payment", "pi_3 second_payment", "pi_4 late_payment"})
	same(t, "dead letters", r.Count(`SELECT count(*) FROM dead_letters`), 0)
}

func TestPaymentRepeatedCreateAndTimeoutLandingTogetherHaveOneWinner(t *testing.T) {
	t.Parallel()
	const orders = 500
	r := rig.Start(t, rig.Env{"LAPSE_EVENTS_OMIT": `["order.created","order.changed"]`})
	inbox := subscribe(r)
	ch := r.Channel()
	rig.Call[api.Stock](r.Client, put, "/v1/stock/A1", fmt.Sprintf(`{"on_hand":%d}`, orders))
	create := func(i int) string {
		return fmt.Sprintf(`{"id":"o-%d","flow":"purchase","items":[{"sku":"A1"}]}`, i)
	}
	var batch string
	for i := range orders {
		batch += `{"action":"create",` + create(i)[1:] + "\n"
	}
	wantStatus(t, r.Do(post, "/v1/events", batch), http.StatusOK)

	paid := make([]rig.Reply, orders)
	var racing errgroup.Group
	racing.SetLimit(50)
	for i := range orders {
		racing.Go(func() error {
			path := fmt.Sprint("/v1/orders/o-", i)
			// The deadlines are spread from within the next two calls to well after them, and
			// some payments dawdle, so that either side wins on a machine of any speed.
			moved := r.Insist(put, path+"/deadline", fmt.Sprintf(`{"timeout":"%dms"}`, 1+i%20*(i%20)*(i%20)/4))
			if i%100 == 0 {
				time.Sleep(2 * time.Second)
			}
			repeated := r.Insist(post, "/v1/orders", create(i))
			if moved.Status != http.StatusOK || repeated.Status != http.StatusOK {
				return fmt.Errorf("order %d: %s %s", i, moved.Body, repeated.Body)
			}
			if i%3 > 0 {
				paid[i] = r.Insist(post, path+"/pay", "")
				return nil
			}
			return ch.PublishWithContext(t.Context(), r.Broker.Prefix+".upstream", "", false, false,
				amqp.Publishing{Body: fmt.Appendf(nil, `{"order_id":"o-%d","action":"pay"}`, i)})
		})
	}
	rig.Must(t, racing.Wait())
	rig.Eventually(t, "every payment", func() bool {
		return r.Count(`SELECT count(*) FROM history
		WHERE action = 'pay'`) >= orders
	})
	awaitAllEvents(r, inbox)

	status := map[string]string{}
	for _, o := range rig.Call[api.Page[order.View]](r.Client, get, "/v1/orders?limit=1000", "").Items {
		status[o.ID] = o.Status
	}
	var cancelled int
	for i, reply := range paid {
		id := fmt.Sprint("o-", i)
		wantEvents := 0
		wantReply := http.StatusOK
		if status[id] == "CANCELLED" {
			cancelled++
			wantEvents = 1
			wantReply = http.StatusConflict
		} else if status[id] != "PAID" {
			t.Errorf("%s is %q", id, status[id])
		}
		cancels := len(inbox.Of(id, order.EventCancelled))
		refunds := len(inbox.Of(id, order.EventRefundRequired))
		if cancels != wantEvents || refunds != wantEvents || i%3 > 0 && reply.Status != wantReply {
			t.Errorf("%s is %s, with %d cancels, %d refunds and the reply %d %s",
				id, status[id], cancels, refunds, reply.Status, reply.Body)
		}
	}
	t.Logf("the timeout won %d of %d races", cancelled, orders)
	if cancelled == 0 || cancelled == orders {
		t.Error("one side always won, so nothing raced")
	}
	stock := rig.Call[api.Stock](r.Client, get, "/v1/stock/A1", "")
	if stock.Held != 0 || stock.OnHand != int64(cancelled) {
		t.Errorf("stock is %+v after %d cancels", stock, cancelled)
	}
}
