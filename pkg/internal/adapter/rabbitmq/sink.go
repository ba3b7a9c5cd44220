package rabbitmq

import (
	"cmp"
	"context"
	"maps"

	"github.com/lapse/lapse/pkg/internal/message"
)

// sinkConcurrency is how many calls of Send work side by side. Each has a
// channel, so that new events need not wait for the confirms of the last.
const sinkConcurrency = 4

// sink publishes events to the events exchange, or to one queue.
type sink struct {
	link *Link
	to   message.Destination
	// idle has the publishers that no call of Send is using.
	idle chan *Publisher
}

// Sink implements message.Link. The destination's name is that of a queue, or "" for the events exchange.
func (l *Link) Sink(to message.Destination) message.Sink {
	to.ContentType = cmp.Or(to.ContentType, "application/cloudevents+json")
	s := &sink{link: l, to: to, idle: make(chan *Publisher, sinkConcurrency)}
	for range sinkConcurrency {
		s.idle <- l.Publisher()
	}
	return s
}

func (*sink) Concurrency() int { return sinkConcurrency }

func (s *sink) Unreachable() string {
	status := s.link.Status()
	switch {
	case !status.Connected:
		return "RabbitMQ cannot be reached"
	case status.Blocked:
		return "RabbitMQ is short of memory or disk, and takes no messages"
	}
	return ""
}

// Send gives the results of Publisher.Publish.
func (s *sink) Send(ctx context.Context, events []message.Event) []error {
	messages := make([]message.Outgoing, len(events))
	for i, event := range events {
		messages[i] = s.messageFor(event)
	}
	publisher := <-s.idle
	defer func() { s.idle <- publisher }()
	return publisher.Publish(ctx, messages)
}

func (s *sink) messageFor(event message.Event) message.Outgoing {
	m := message.Outgoing{
		ID:          event.ID,
		Type:        message.EventType(event.Key),
		ContentType: s.to.ContentType,
		Headers:     s.to.Headers,
		Body:        event.Body,
	}
	if s.to.Name == "" {
		m.Exchange = s.link.Names().Events
		m.RoutingKey = event.Key
	} else {
		// It goes straight to the queue, since an exchange confirms even when the queue is gone.
		m.RoutingKey = s.to.Name
		m.Mandatory = true
	}
	if event.TraceParent != "" {
		m.Headers = map[string]string{"traceparent": event.TraceParent}
		maps.Copy(m.Headers, s.to.Headers)
	}
	return m
}
