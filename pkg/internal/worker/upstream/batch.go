package upstream

import (
	"context"
	"time"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/engine"
	"github.com/lapse/lapse/pkg/internal/message"
	"github.com/lapse/lapse/pkg/internal/metrics"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/wire"
)

// batch is what is still to be done for some messages before they are acked.
type batch struct {
	// events are still to be applied.
	events []event
	// toDefer failed for a fault in their order's data. They are stored, and tried again apart from the queue.
	toDefer []order.Input
	// deadLetters are still to be stored.
	deadLetters []api.DeadLetter
	// marker is the time of the latest valid marker among the messages, or zero.
	marker time.Time
	// ackThrough is the last message to ack. It is nil if the next batch acks these messages with its own.
	ackThrough *message.Delivery
	// anyMessage says that there was a message other than a marker.
	anyMessage bool
}

type event struct {
	input       order.Input
	redelivered bool
}

// readAhead decodes the next batch while one is being applied. It closes batches when ctx ends.
func (c *Consumer) readAhead(ctx context.Context, deliveries <-chan message.Delivery, batches chan<- *batch) {
	defer close(batches)
	var activeSince time.Time
	for {
		messages := message.Gather(ctx, deliveries, engine.MaxBatch)
		if messages == nil {
			return
		}
		if activeSince.IsZero() {
			activeSince = c.DB.Now()
		}
		rest := messages
		for len(rest) > 0 && ctx.Err() == nil {
			var b *batch
			b, rest = c.decode(rest, activeSince)
			if len(rest) == 0 {
				b.ackThrough = &messages[len(messages)-1]
			}
			batches <- b
		}
	}
}

// decode makes a batch of the first messages, and gives the rest. It stops once it has a batch's
// worth of bytes, since a small message may unpack to a large one.
func (c *Consumer) decode(messages []message.Delivery, activeSince time.Time) (b *batch, rest []message.Delivery) {
	b = &batch{events: make([]event, 0, len(messages))}
	bytes := 0
	for i, d := range messages {
		if bytes > wire.MaxBatchBody {
			return b, messages[i:]
		}
		at, isMarker := readMarker(d, activeSince)
		switch {
		case !isMarker:
			b.anyMessage = true
			bytes += c.addEvents(b, d)
		case at.IsZero():
			c.Gate.requestMarker()
		case at.After(b.marker):
			b.marker = at
		}
	}
	return b, nil
}

// addEvents adds the events of one message to a batch, and gives their size.
func (c *Consumer) addEvents(b *batch, d message.Delivery) (bytes int) {
	parsed := c.Decoder.Message(&order.Origin{
		Exchange:   d.Exchange,
		RoutingKey: d.RoutingKey,
		MessageID:  d.ID,
		Headers:    d.Headers(),
		Body:       d.Body,
	})
	if len(parsed) == 0 {
		c.Metrics.UpstreamEvents.WithLabelValues(metrics.Skipped).Inc()
	}
	for _, p := range parsed {
		bytes += p.Size
		e := event{input: p.Input, redelivered: d.Redelivered}
		e.input.Source = order.FromUpstream
		if e.input.TraceParent == "" {
			e.input.TraceParent = wire.TraceParent(d.Header("traceparent"))
		}
		if p.Err != nil {
			c.reject(b, e, p.Err)
		} else {
			b.events = append(b.events, e)
		}
	}
	return bytes
}

// reject adds an event to the batch's dead letters.
func (c *Consumer) reject(b *batch, e event, cause error) {
	letter := api.UpstreamLetter(e.input, cause, 1)
	letter.MaybeStored = e.redelivered
	b.deadLetters = append(b.deadLetters, letter)
	c.Metrics.UpstreamEvents.WithLabelValues(string(order.Rejected)).Inc()
}
