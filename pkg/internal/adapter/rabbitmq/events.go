package rabbitmq

import (
	"cmp"
	"context"
	"maps"

	"github.com/lapse/lapse/pkg/internal/message"
)

// EventLanes is how many calls of Events.Send work side by side. Each has a
// channel, so that new events need not wait for the confirms of the last.
const EventLanes = 4

// EventOptions say where and how events are published.
type EventOptions struct {
	Queue       string // "" for the events exchange
	ContentType string
	Headers     map[string]string
}

// Events publishes events to the events exchange, or to one queue.
type Events struct {
	broker *Broker
	opts   EventOptions
	lanes  chan *Publisher
}

// Events returns a new Events. Keep it, as one keeps a Publisher.
func (b *Broker) Events(opts EventOptions) *Events {
	opts.ContentType = cmp.Or(opts.ContentType, "application/cloudevents+json")
	e := &Events{broker: b, opts: opts, lanes: make(chan *Publisher, EventLanes)}
	for range EventLanes {
		e.lanes <- b.Publisher()
	}
	return e
}

// Unreachable says why nothing can be sent now, or is "".
func (e *Events) Unreachable() string {
	switch s := e.broker.Status(); {
	case !s.Connected:
		return "RabbitMQ cannot be reached"
	case s.Blocked:
		return "RabbitMQ is short of memory or disk, and takes no messages"
	}
	return ""
}

// Send is Publisher.Publish for events.
func (e *Events) Send(ctx context.Context, events []message.Event) []error {
	like := message.Outgoing{Exchange: e.broker.Names().Events, ContentType: e.opts.ContentType, Headers: e.opts.Headers}
	messages := make([]message.Outgoing, len(events))
	for i, event := range events {
		m := like
		m.RoutingKey, m.ID, m.Type, m.Body = event.Key, event.ID, message.EventType(event.Key), event.Body
		if e.opts.Queue != "" {
			// Straight to the queue: an exchange confirms even when the queue is gone.
			m.Exchange, m.RoutingKey, m.Mandatory = "", e.opts.Queue, true
		}
		if event.TraceParent != "" {
			m.Headers = map[string]string{"traceparent": event.TraceParent}
			maps.Copy(m.Headers, e.opts.Headers)
		}
		messages[i] = m
	}
	lane := <-e.lanes
	defer func() { e.lanes <- lane }()
	return lane.Publish(ctx, messages)
}
