package rig

import (
	"encoding/json"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/order/ledger"
)

// Event is an event as a subscriber sees it.
type Event struct {
	SpecVersion string    `json:"specversion"`
	ID          string    `json:"id"`
	Source      string    `json:"source"`
	Type        string    `json:"type"`
	Subject     string    `json:"subject"`
	Time        time.Time `json:"time"`
	TraceParent string    `json:"traceparent"`
	Data        struct {
		Order    order.View      `json:"order"`
		Action   string          `json:"action"`
		From     string          `json:"from"`
		Source   string          `json:"source"`
		Released []order.Hold    `json:"released"`
		Retaken  []order.Hold    `json:"retaken"`
		Reason   string          `json:"reason"`
		Before   string          `json:"before"`
		Payment  *ledger.Payment `json:"payment"`
	} `json:"data"`
	// Delivery has only the body of a stream's entry, and of a webhook what its headers say too.
	Delivery amqp.Delivery `json:"-"`
}

// Inbox collects events, and drops repeats by id as a subscriber must.
type Inbox struct {
	t      testing.TB
	fetch  func() // of an inbox that must ask for its events
	mu     sync.Mutex
	events []Event
	seen   map[string]bool
}

func newInbox(t testing.TB) *Inbox { return &Inbox{t: t, fetch: func() {}, seen: map[string]bool{}} }

// Subscribe collects all events from now on. Lapse must have been started once.
func (r *Rig) Subscribe() *Inbox {
	r.T.Helper()
	if r.Setup != RabbitMQ {
		return r.inbox.Open(r)
	}
	ch := r.Channel()
	defer ch.Close()
	q, err := ch.QueueDeclare(r.Broker.Name("inbox-"+uuid.NewString()), true, false, false, false, nil)
	Must(r.T, err)
	Must(r.T, ch.QueueBind(q.Name, "#", r.Broker.Prefix+".events", false, nil))
	return r.Consume(q.Name)
}

// Consume collects the events of a queue that exists.
func (r *Rig) Consume(queue string) *Inbox {
	r.T.Helper()
	deliveries, err := r.Channel().Consume(queue, "", true, false, false, false, nil)
	Must(r.T, err)
	in := newInbox(r.T)
	go func() {
		for d := range deliveries {
			in.add(d)
		}
	}()
	return in
}

func (in *Inbox) add(d amqp.Delivery) {
	e := Event{Delivery: d}
	_ = json.Unmarshal(d.Body, &e) // one that is not JSON matches nothing that a test awaits
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.seen[e.ID] {
		in.seen[e.ID] = true
		in.events = append(in.events, e)
	}
}

// Of gives the events so far of one order and type; "" matches any.
func (in *Inbox) Of(orderID, eventType string) []Event {
	in.fetch()
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(in.events), func(e Event) bool {
		return orderID != "" && e.Subject != orderID || eventType != "" && e.Type != eventType
	})
}

// Await waits for the first event of an order and type.
func (in *Inbox) Await(orderID, eventType string) Event {
	in.t.Helper()
	Eventually(in.t, eventType+" of "+orderID, func() bool { return len(in.Of(orderID, eventType)) > 0 })
	return in.Of(orderID, eventType)[0]
}
