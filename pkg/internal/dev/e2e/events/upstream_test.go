package events

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/order"
)

func TestEventsComingIn(t *testing.T) { rig.InEachSetup(t, testEventsComingIn) }

func testEventsComingIn(t *testing.T, setup rig.Setup) {
	r := setup.New(t, rig.Env{"LAPSE_EVENTS_OMIT": `["order.changed"]`})
	shop, from := ownExchange(r)
	paid := from("order.paid")
	if setup == rig.RabbitMQ {
		paid = from("*.paid")
	}
	r.Env["LAPSE_UPSTREAM_SOURCES"] = fmt.Sprintf(`[{"name":"test"},
		{%s,"action":"create","flow":"purchase",
			"fields":{"order_id":"data.orderNo","amount":"data.totalFen","labels.City":"data.addresses.0.city"}},
		{%s,"action":"pay","fields":{"order_id":"."}}]`, from("order.created"), paid)
	r.StartAPI()
	consumer := rig.Healthy(t, r.StartConsumer())

	// The create is overdue when it comes, so only the parked payment can save it.
	r.Upstream(`{"order_id":"early","action":"pay"}`)
	awaitCount(r, 1, `SELECT count(*) FROM parked`)
	consumer.Kill()
	r.StartConsumer()
	r.Step("a payment before its create outlives a restart and beats the timeout", func(t *testing.T, r *rig.Rig) {
		const overdue = `{"order_id":%q,"action":"create","flow":"purchase","timeout":"1s",` +
			`"occurred_at":"2020-01-01T00:00:00Z"}`
		r.Upstream(fmt.Sprintf(overdue, "early"), fmt.Sprintf(overdue, "unpaid"))
		r.AwaitStatus("unpaid", "CANCELLED")
		rig.Equal(t, "the status", r.Order("early").Status, "PAID")
	})
	r.Step("repeats and passed actions change nothing", testRepeats)
	r.Step("messages that share the order's number as their id are not repeats", func(t *testing.T, r *rig.Rig) {
		for _, action := range []string{"create", "pay", "ship"} {
			send(r, r.Broker.Prefix+".upstream", "test", amqp.Publishing{
				MessageId: "numbered",
				Body:      fmt.Appendf(nil, `{"order_id":"numbered","action":%q,"flow":"purchase"}`, action),
			})
		}
		drain(r)
		rig.Equal(t, "the status", r.Order("numbered").Status, "SHIPPED")
	})
	r.Step("every ordering of a ride's events ends the same", testOrderings)
	r.Step("what cannot be understood becomes a dead letter at once", testUnreadable)
	r.Step("a user's own messages are mapped", func(t *testing.T, r *rig.Rig) {
		before := r.Count(`SELECT count(*) FROM dead_letters`)
		if setup == rig.RabbitMQ {
			r.Publish(shop, "order.viewed", amqp.Publishing{Body: []byte("not for Lapse")})
		} else {
			r.Refused(http.StatusNotFound, order.NotFound, http.MethodPost, "/v1/sources/order.viewed", "not for Lapse")
		}
		send(r, shop, "order.created", amqp.Publishing{
			Body: []byte(
				`{"data":{"orderNo":1234567890123456789,"totalFen":"2590","addresses":[{"city":"Hangzhou"}]},"v":2}`,
			),
		})
		send(r, shop, "order.paid", amqp.Publishing{Body: []byte("1234567890123456789")})
		rig.Equal(t, "the details", r.AwaitStatus("1234567890123456789", "PAID").Details,
			order.Details{Amount: new(int64(2590)), Labels: map[string]string{"City": "Hangzhou"}})
		rig.Equal(t, "dead letters", r.Count(`SELECT count(*) FROM dead_letters`), before)
	})
	r.Step("a posted batch is answered member by member", testPostedEvents)
	r.Step("imports", testImports)
}

// sendPlain sends events that need no mapping as messages, whose sender reads no answer.
func sendPlain(r *rig.Rig, bodies ...string) {
	r.T.Helper()
	send(r, r.Broker.Prefix+".upstream", "test", rig.Messages(bodies...)...)
}

func testRepeats(t *testing.T, r *rig.Rig) {
	events := []string{
		`{"event_id":"r-1","order_id":"repeated","action":"create","flow":"purchase","their_own_field":1}`,
		`{"event_id":"r-2","order_id":"repeated","action":"pay"}`,
		`{"order_id":"repeated","action":"ship"}`,
	}
	sendPlain(r, slices.Concat(events, events)...)
	drain(r)
	sendPlain(r, append(events,
		`{"event_id":"r-3","order_id":"repeated","action":"create","flow":"purchase"}`,
		`{"event_id":"r-4","order_id":"repeated","action":"pay"}`,
		`{"event_id":"r-5","order_id":"repeated","action":"ship"}`)...)
	drain(r)
	var got []string
	for _, h := range r.History("repeated") {
		got = append(got, h.Action+" "+h.Source)
	}
	rig.Equal(t, "history", got, []string{"create upstream", "pay upstream", "ship upstream"})
	rig.Equal(t, "events set aside", r.Count(`SELECT (SELECT count(*) FROM dead_letters) + (SELECT count(*)
		FROM parked)`), 0)
}

func permutations(of []string) (all [][]string) {
	if len(of) == 0 {
		return [][]string{nil}
	}
	for i, last := range of {
		for _, rest := range permutations(slices.Concat(of[:i], of[i+1:])) {
			all = append(all, append(rest, last))
		}
	}
	return all
}

func testOrderings(t *testing.T, r *rig.Rig) {
	orderings := permutations([]string{
		`"create","flow":"ride"`, `"accept","driver_id":"d-1"`, `"driver-arriving"`, `"driver-arrived"`,
		`"passenger-onboard"`, `"finish"`,
	})
	// A round at a time, so that what waits for its turn is stored and read back.
	for round := range orderings[0] {
		events := make([]string, len(orderings))
		for i, ordering := range orderings {
			events[i] = fmt.Sprintf(`{"order_id":"ride-%d","action":%s}`, i, ordering[round])
		}
		r.Upstream(events...)
		drain(r)
	}
	rig.Equal(t, "finished rides with no timer", r.Count(`SELECT count(*) FROM orders
		WHERE id LIKE 'ride-%' AND status = 'TRIP_FINISHED' AND driver_id = 'd-1' AND deadline IS NULL
			AND wake_at IS NULL`), 720)
	rig.Equal(t, "events set aside", r.Count(`SELECT (SELECT count(*) FROM dead_letters) + (SELECT count(*)
		FROM parked)`), 0)
}

func testUnreadable(t *testing.T, r *rig.Rig) {
	bodies := []string{
		"", `{"order_id":`, "{\"order_id\":\"a\x00b\",\"action\":\"pay\"}", `{"order_id":"good","action":"teleport"}`,
	}
	sendPlain(r, append(bodies, `{"order_id":"good","action":"create","flow":"purchase"}`)...)
	r.AwaitStatus("good", "WAIT_PAY")
	awaitCount(r, len(bodies), `SELECT count(*) FROM dead_letters`)
	route := "/v1/sources/test"
	if r.Setup == rig.RabbitMQ {
		route = r.Broker.Prefix + ".upstream test"
	}
	for i, reason := range []string{"malformed", "malformed", "invalid", "unknown_action"} {
		rig.Equal(t, fmt.Sprintf("letters for %q", bodies[i]), r.Count(`SELECT count(*) FROM dead_letters
			WHERE kind = 'upstream' AND reason = $1 AND body = decode($2, 'hex') AND error <> ''
				AND trim(exchange || ' ' || routing_key) = $3`,
			reason, fmt.Sprintf("%x", bodies[i]), route), 1)
	}
}

func testPostedEvents(t *testing.T, r *rig.Rig) {
	members := []string{
		`{"event_id":"p-2","order_id":"posted","action":"pay"}`,
		`{"event_id":"p-1","order_id":"posted","action":"create","flow":"purchase"}`,
		`{"event_id":"p-3","order_id":"posted","action":"ship","timeuot":"1d"}`,
		`{"event_id":"p-4","order_id":"unpaid","action":"pay"}`,
	}
	rig.Equal(t, "JSON Lines", outcomes(r, "/v1/events", strings.Join(members, "\r\n\r\n")+"\n{broken"),
		[]string{
			"posted parked",
			"posted applied",
			"posted rejected invalid",
			"unpaid rejected late_payment",
			" rejected invalid",
		})
	rig.Equal(t, "the same as an array", outcomes(r, "/v1/events", "["+strings.Join(members, ",")+"]"),
		[]string{"posted duplicate", "posted duplicate", "posted rejected invalid", "unpaid rejected late_payment"})
	rig.Equal(t, "the status", r.Order("posted").Status, "PAID")
	r.Refused(http.StatusRequestEntityTooLarge, order.TooLarge, http.MethodPost, "/v1/events",
		strings.Repeat("{}\n", 10_001))
}

func testImports(t *testing.T, r *rig.Rig) {
	rig.Call[api.Stock](r.Client, http.MethodPut, "/v1/stock/A1", `{"on_hand":1}`)
	deadline := time.Now().Add(48 * time.Hour).Truncate(time.Second)
	batch := fmt.Sprintf(`
		{"id":"i-open","flow":"purchase","items":[{"sku":"A1","quantity":3}],"deadline":%d}
		{"id":"i-shipped","flow":"purchase","status":"shipped","items":[{"sku":"A1"}]}
		{"id":"i-overdue","flow":"ride","status":"DRIVER_ARRIVED","driver_id":"d-9","arrived_at":"2020-01-01T00:00:00Z"}
		{"id":"i-done","flow":"purchase","status":"COMPLETED"}`, deadline.Unix())
	want := func(outcome string) []string {
		return []string{"i-open " + outcome, "i-shipped " + outcome, "i-overdue " + outcome, "i-done rejected invalid"}
	}
	rig.Equal(t, "a dry run", outcomes(r, "/v1/imports?dry_run=true", batch), want("applied"))
	rig.Equal(t, "orders after a dry run", r.Count(`SELECT count(*) FROM orders WHERE id LIKE 'i-%'`), 0)
	rig.Equal(t, "the import", outcomes(r, "/v1/imports", batch), want("applied"))
	rig.Equal(t, "the year of arrival", r.AwaitStatus("i-overdue", "CANCELLED").ArrivedAt.Year(), 2020)
	rig.Equal(t, "a repeat", outcomes(r, "/v1/imports", batch), want("duplicate"))

	rig.Equal(t, "the deadline", *r.Order("i-open").Deadline, deadline)
	rig.Equal(t, "the status", r.Order("i-shipped").Status, "SHIPPED")
	stock := rig.Call[api.Stock](r.Client, http.MethodGet, "/v1/stock/A1", "")
	if stock.OnHand != 1 || stock.Held != 3 {
		t.Errorf("stock is %+v", stock)
	}
	rig.Equal(t, "events, of which the timeout is the only one", r.Count(`SELECT count(event_id) FROM history
		WHERE order_id LIKE 'i-%'`), 1)
}

func TestEventWhoseTurnNeverComesBecomesADeadLetter(t *testing.T) {
	rig.InEachSetup(t, func(t *testing.T, setup rig.Setup) {
		r := setup.New(t, rig.Env{"LAPSE_UPSTREAM_PARK_FOR": "1s"})
		r.StartAPI()
		rig.Healthy(t, r.StartConsumer())
		r.Upstream(`{"event_id":"e-1","order_id":"never-made","action":"pay"}`,
			`{"order_id":"never-paid","action":"create","flow":"purchase"}`,
			`{"event_id":"e-2","order_id":"never-paid","action":"ship"}`)
		awaitCount(r, 2,
			`SELECT count(*) FROM dead_letters WHERE reason = 'parked_too_long'
				AND created_at >= received_at + interval '1 s'
		AND (order_id, event_id) IN (('never-made', 'e-1'), ('never-paid', 'e-2')) AND position('action' IN body) > 0`)
		rig.Equal(t, "events still parked", r.Count(`SELECT count(*) FROM parked`), 0)
	})
}
