package operating

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/order"
)

func cart(id, sku, timing string) string {
	return fmt.Sprintf(
		`{"id":%q,"flow":"purchase","items":[{"sku":%q,"quantity":3}],"holds":[{"kind":"coupon","id":"SAVE10"}],%s}`,
		id,
		sku,
		timing,
	)
}

// exhaustTimer makes an order whose timer has become a dead letter.
func exhaustTimer(r *rig.Rig, id, sku string) api.Letter {
	r.T.Helper()
	defer failWrites(r, "UPDATE", "NEW.status <> OLD.status", "P0001")()
	r.Create(cart(id, sku, overdue()))
	return letter(r, awaitLetters(r, "order_id="+id, 1)[0].ID)
}

func TestTimerLetters(t *testing.T) {
	t.Parallel()
	r := rig.New(t, timersOnly)
	r.StartAPI()
	events := r.Subscribe()
	setStock(r, "A1", 100)
	r.Create(cart("scan", "A1", overdue()))
	r.MustRun(rig.NoBroker, "--cron", "--once")
	r.StartConsumer()

	r.Step("timer, scan, API and replay release the same", func(t *testing.T, r *rig.Rig) {
		r.Create(cart("api", "A1", `"timeout":"1h"`))
		r.Act("api", "cancel", "")
		r.Create(cart("timer", "A1", overdue()))
		r.AwaitStatus("timer", "CANCELLED")
		l := exhaustTimer(r, "replay", "A1")
		equal(t, "letter", fmt.Sprint(l.Kind, " ", l.Reason, " ", l.Attempts, " ", r.Order("replay").Status),
			"timer timer_failed 2 WAIT_PAY")

		mend := failWrites(r, "UPDATE", "NEW.status <> OLD.status", "P0001")
		expect(t, post(r, "dead-letters/replay", `{"kind":"timer"}`), counts{Failed: 1})
		equal(t, "attempts", awaitLetters(r, "reason=timer_failed", 1)[0].Attempts, 3)
		mend()
		expect(t, command[api.Report](r, 0, "dlq", "replay", "--reason", "timer_failed"), counts{Done: 1})

		for _, source := range []string{"timer", "scan", "api", "replay"} {
			e := events.Await(source, order.EventCancelled)
			equal(t, "source", e.Data.Source, source)
			equal(t, "released by "+source, e.Data.Released,
				[]order.Hold{{Kind: "stock", ID: "A1", Quantity: 3}, {Kind: "coupon", ID: "SAVE10", Quantity: 1}})
		}
		equal(t, "stock", available(r, "A1"), 100)
	})

	r.Step("stock comes back once when every path races", func(t *testing.T, r *rig.Rig) {
		setStock(r, "B2", 10)
		l := exhaustTimer(r, "raced", "B2")
		equal(t, "stock while held", available(r, "B2"), 7)
		// Its timer runs again, so that every rival has something to find.
		r.Exec(`UPDATE orders SET wake_at = now() WHERE id = 'raced'`)
		rivals := []*testenv.Process{
			r.Launch(testenv.Consumer, rig.NoBroker, "dlq", "replay", fmt.Sprint(l.ID)),
			r.Launch(testenv.Consumer, rig.NoBroker, "--cron", "--once"),
			r.Launch(testenv.Consumer, rig.NoBroker, "--cron", "--once"),
		}
		rig.Eventually(t, "the replay to start", func() bool {
			return r.Count(`SELECT count(*) FROM audit WHERE action = 'replay' AND detail->'ids'->>0 = $1`,
				fmt.Sprint(l.ID)) > 0
		})
		wakeup := amqp.Publishing{Body: []byte(l.Text)}
		r.Publish(r.Broker.Prefix+".timers", "", wakeup, wakeup)
		reply := r.Do(http.MethodPost, "/v1/orders/raced/cancel", "")
		if reply.Status != 200 && reply.Problem().Code != order.InvalidTransition {
			t.Errorf("the customer's cancel: %d %s", reply.Status, reply.Body)
		}
		for _, p := range rivals {
			if status, err := p.Wait(t.Context()); status != 0 || err != nil {
				t.Errorf("exit status %d, %v:\n%s", status, err, p.Output())
			}
		}
		equal(t, "stock", available(r, "B2"), 10)
		equal(t, "changes", len(r.History("raced")), 2)
		equal(t, "letter", letter(r, l.ID).State, api.LetterReplayed)
	})

	r.Step("a replay in a pause waits for the resume", func(t *testing.T, r *rig.Rig) {
		exhaustTimer(r, "paused", "A1")
		pause(r, "pause", "")
		expect(t, post(r, "dead-letters/replay", `{"order_id":"paused"}`), counts{Done: 1})
		equal(t, "status", r.Order("paused").Status, "WAIT_PAY")
		pause(r, "resume", "")
		equal(t, "source", events.Await("paused", order.EventCancelled).Data.Source, "replay")
	})
}

// reject has the broker dead-letter the next messages of a queue.
func reject(r *rig.Rig, queue string, n int) {
	r.T.Helper()
	ch := r.Channel()
	defer ch.Close()
	deliveries, err := ch.Consume(r.Broker.Prefix+queue, "", false, false, false, false, nil)
	rig.Must(r.T, err)
	for range n {
		select {
		case d := <-deliveries:
			rig.Must(r.T, d.Reject(false))
		case <-time.After(rig.Patience):
			r.T.Fatalf("no message came from %s", queue)
		}
	}
}

func TestWhatTheBrokerDeadLettersIsKeptAndReplayed(t *testing.T) {
	t.Parallel()
	r := rig.New(t, timersOnly)
	r.StartAPI()
	r.Create(cart("woken", "A1", overdue()))
	reject(r, ".timers", 1)
	r.Publish(r.Broker.Prefix+".upstream", "order.placed",
		amqp.Publishing{Type: "lapse.marker.v1", Body: []byte(ago(0))},
		amqp.Publishing{Body: []byte(createEvent("dropped", "A1")), Headers: amqp.Table{"tenant": "north"}})
	reject(r, ".upstream", 2)
	r.StartConsumer()

	event := letter(r, awaitLetters(r, "order_id=dropped", 1)[0].ID)
	equal(t, "event", []string{event.Kind, event.Reason, event.EventID, event.Exchange, event.RoutingKey},
		[]string{"upstream", "broker_dead_lettered", "e-dropped", r.Broker.Prefix + ".upstream", "order.placed"})
	equal(t, "header", decode[struct{ Tenant string }](t, string(event.HeadersJSON)).Tenant, "north")
	equal(t, "kind", awaitLetters(r, "order_id=woken", 1)[0].Kind, api.KindTimer)

	expect(t, post(r, "dead-letters/replay", `{"all":true}`), counts{Done: 2})
	r.AwaitStatus("woken", "CANCELLED")
	equal(t, "status", r.Order("dropped").Status, "WAIT_PAY")
}
