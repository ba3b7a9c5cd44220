package events

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/order"
)

const (
	trace      = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	otherTrace = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
)

func TestEventsGoingOut(t *testing.T) {
	rig.InEachSetup(t, func(t *testing.T, setup rig.Setup) {
		r := setup.New(t, rig.Env{
			"LAPSE_SCAN_ENABLED":  "false",
			"LAPSE_EVENTS_SOURCE": "/shop/lapse",
			"LAPSE_EVENTS_OMIT":   `["order.refund_required"]`,
		})
		rig.Healthy(t, r.StartAPI())
		r.StartConsumer()
		r.Step("a cancel is a CloudEvent that says what to give back", testCloudEvent)
		r.Step("each change has one event, but for omitted types", testEventForEachChange)
		r.Step("a trace goes from the request or message to the event", testTrace)
		r.Step("an event whose transaction commits late is not passed over", testLateCommit)
	})
}

func testCloudEvent(t *testing.T, r *rig.Rig) {
	inbox := r.Subscribe()
	r.Create(`{"id":"o-1","flow":"purchase","timeout":"1ms","items":[{"sku":"A1","quantity":2}],` +
		`"holds":[{"kind":"coupon","id":"SAVE10"}]}`)
	e := inbox.Await("o-1", order.EventCancelled)
	o := r.Order("o-1")
	d := e.Delivery
	switch r.Setup {
	case rig.RabbitMQ:
		rig.Equal(t, "the message", []string{d.RoutingKey, d.ContentType, d.Type, d.MessageId},
			[]string{"purchase.order.cancelled", "application/cloudevents+json", "order.cancelled", e.ID})
		rig.Equal(t, "the delivery mode", d.DeliveryMode, amqp.Persistent)
	case rig.Neither:
		rig.Equal(t, "the call", []string{d.ContentType, d.MessageId}, []string{"application/json", e.ID})
	case rig.Redis: // an entry has only the body
	}

	var attributes map[string]json.RawMessage
	rig.Must(t, json.Unmarshal(d.Body, &attributes))
	rig.Equal(t, "the attributes", slices.Sorted(maps.Keys(attributes)),
		[]string{"data", "datacontenttype", "id", "source", "specversion", "subject", "time", "type"})
	rig.Equal(t, "their values", []string{e.SpecVersion, e.Source, e.Data.Action, e.Data.From, e.Data.Source},
		[]string{"1.0", "/shop/lapse", "timeout", "WAIT_PAY", "timer"})
	rig.Equal(t, "the time", e.Time, *o.CancelledAt)
	rig.Equal(t, "the order", e.Data.Order, o)
	rig.Equal(t, "released", e.Data.Released, []order.Hold{
		{Kind: "stock", ID: "A1", Quantity: 2}, {Kind: "coupon", ID: "SAVE10", Quantity: 1},
	})
}

func testEventForEachChange(t *testing.T, r *rig.Rig) {
	inbox := r.Subscribe()
	r.Refused(http.StatusConflict, order.LatePayment, http.MethodPost, "/v1/orders/o-1/pay", "")
	r.Create(`{"id":"r-1","flow":"ride"}`)
	r.Act("r-1", "accept", `{"driver_id":"d-1"}`)
	r.Act("r-1", "reassign", `{"driver_id":"d-2"}`)
	r.Act("r-1", "cancel", "")
	rig.Eventually(t, "the outbox to empty", func() bool { return r.Count(`SELECT count(*) FROM outbox`) == 0 })
	inbox.Await(r.Create(`{"flow":"ride"}`).ID, order.EventCreated)

	got := map[int]string{}
	for _, e := range inbox.Of("r-1", "") {
		key := e.Data.Order.Flow + "." + e.Type
		got[e.Data.Order.Version] += key
		if r.Setup == rig.RabbitMQ {
			rig.Equal(t, "the routing key", e.Delivery.RoutingKey, key)
		}
		for _, h := range e.Data.Released {
			got[e.Data.Order.Version] += " " + h.Kind + "=" + h.ID
		}
	}
	rig.Equal(t, "events by version", got, map[int]string{
		1: "ride.order.created",
		2: "ride.order.changed",
		3: "ride.order.changed driver=d-1",
		4: "ride.order.cancelled driver=d-2",
	})
	rig.Equal(t, "omitted events", len(inbox.Of("", order.EventRefundRequired)), 0)
}

func testTrace(t *testing.T, r *rig.Rig) {
	inbox := r.Subscribe()
	rig.Call[order.View](r.Client, http.MethodPost, "/v1/orders",
		`{"id":"t-1","flow":"purchase","timeout":"1ms"}`, "traceparent", trace)
	rig.Call[order.View](r.Client, http.MethodPost, "/v1/orders", `{"id":"t-2","flow":"purchase"}`,
		"traceparent", trace)
	rig.Call[order.View](r.Client, http.MethodPost, "/v1/orders", `{"id":"t-3","flow":"purchase"}`,
		"traceparent", "nonsense")
	if pay := `{"order_id":"t-2","action":"pay"}`; r.Setup == rig.RabbitMQ {
		r.Publish(r.Broker.Prefix+".upstream", "",
			amqp.Publishing{Headers: amqp.Table{"traceparent": otherTrace}, Body: []byte(pay)})
	} else {
		rig.Call[json.RawMessage](r.Client, http.MethodPost, "/v1/events", pay, "traceparent", otherTrace)
	}
	for _, c := range []struct{ id, eventType, want string }{
		{"t-1", order.EventCreated, trace}, {"t-1", order.EventCancelled, trace},
		{"t-2", order.EventChanged, otherTrace}, {"t-3", order.EventCreated, ""},
	} {
		e := inbox.Await(c.id, c.eventType)
		rig.Equal(t, c.eventType+" of "+c.id, e.TraceParent, c.want)
		if header, _ := e.Delivery.Headers["traceparent"].(string); r.Setup != rig.Redis {
			rig.Equal(t, "its header", header, c.want)
		}
	}
}

func testLateCommit(t *testing.T, r *rig.Rig) {
	inbox := r.Subscribe()
	r.Exec(`CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0
			AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
		CREATE TRIGGER linger AFTER INSERT ON outbox FOR EACH ROW WHEN ('slow' = ANY(NEW.order_ids)) EXECUTE FUNCTION
			linger()`)
	hold, err := r.DB().BeginTx(t.Context(), nil)
	rig.Must(t, err)
	_, err = hold.ExecContext(t.Context(), `SELECT pg_advisory_xact_lock(1)`)
	rig.Must(t, err)
	slow := make(chan rig.Reply, 1)
	go func() { slow <- r.Do(http.MethodPost, "/v1/orders", `{"id":"slow","flow":"ride"}`) }()
	awaitCount(r, 1,
		`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'`)

	inbox.Await(r.Create(`{"flow":"ride"}`).ID, order.EventCreated)
	rig.Equal(t, "events before their commit", len(inbox.Of("slow", "")), 0)
	rig.Must(t, hold.Rollback())
	rig.Equal(t, "the slow reply", (<-slow).Status, http.StatusCreated)
	inbox.Await("slow", order.EventCreated)
}
