package rig

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/lapse/lapse/pkg/internal/order"
)

// Channel opens a channel on the installation's broker.
func (r *Rig) Channel() *amqp.Channel {
	r.T.Helper()
	if r.amqp == nil || r.amqp.IsClosed() {
		conn, err := amqp.Dial(r.Broker.URL)
		Must(r.T, err)
		r.amqp = conn
		r.T.Cleanup(func() { _ = conn.CloseDeadline(time.Now().Add(time.Second)) })
	}
	ch, err := r.amqp.Channel()
	Must(r.T, err)
	return ch
}

// Publish sends messages and waits for their confirms.
func (r *Rig) Publish(exchange, key string, messages ...amqp.Publishing) {
	r.T.Helper()
	ch := r.Channel()
	defer ch.Close()
	Must(r.T, ch.Confirm(false))
	confirms := make([]*amqp.DeferredConfirmation, len(messages))
	for i, m := range messages {
		var err error
		confirms[i], err = ch.PublishWithDeferredConfirmWithContext(r.T.Context(), exchange, key, false, false, m)
		Must(r.T, err)
	}
	for _, c := range confirms {
		if !c.Wait() {
			r.T.Fatalf("the broker did not take a message for %q", exchange)
		}
	}
}

// Upstream publishes upstream events. Lapse must have been started once.
func (r *Rig) Upstream(bodies ...string) {
	r.T.Helper()
	if r.Setup != RabbitMQ {
		Call[json.RawMessage](r.Client, http.MethodPost, "/v1/events", strings.Join(bodies, "\n"))
		return
	}
	messages := make([]amqp.Publishing, len(bodies))
	for i, body := range bodies {
		messages[i].Body = []byte(body)
	}
	r.Publish(r.Broker.Prefix+".upstream", "test", messages...)
}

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
		Order    order.View     `json:"order"`
		Action   string         `json:"action"`
		From     string         `json:"from"`
		Source   string         `json:"source"`
		Released []order.Hold   `json:"released"`
		Retaken  []order.Hold   `json:"retaken"`
		Reason   string         `json:"reason"`
		Before   string         `json:"before"`
		Payment  *order.Payment `json:"payment"`
	} `json:"data"`
	Delivery amqp.Delivery `json:"-"`
}

// Inbox collects a queue's events, and drops repeats by id as a subscriber must.
type Inbox struct {
	t      testing.TB
	mu     sync.Mutex
	events []Event
	seen   map[string]bool
}

// Subscribe collects all events from now on. Lapse must have been started once.
func (r *Rig) Subscribe() *Inbox {
	r.T.Helper()
	if r.Setup != RabbitMQ {
		return r.hook.add(&Inbox{t: r.T, seen: map[string]bool{}})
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
	in := &Inbox{t: r.T, seen: map[string]bool{}}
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
		in.seen[e.ID], in.events = true, append(in.events, e)
	}
}

// Of gives the events so far of one order and type; "" matches any.
func (in *Inbox) Of(orderID, eventType string) []Event {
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
