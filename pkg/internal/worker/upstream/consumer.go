// Package upstream applies other services' order events, and keeps timeouts
// from overtaking those that are still in the queue.
package upstream

import (
	"cmp"
	"context"
	"time"

	"github.com/lapse/lapse/pkg/internal/message"

	"go.uber.org/zap"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/engine"
	"github.com/lapse/lapse/pkg/internal/loop"
	"github.com/lapse/lapse/pkg/internal/metrics"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/wire"
)

const (
	prefetch   = 3 * engine.MaxBatch
	outageWait = 500 * time.Millisecond
	// standDownAfter is how long the active consumer keeps its place without the database.
	standDownAfter = 5 * time.Second
)

// Consumer applies the upstream queue in order. The broker lets one consumer be
// active at a time.
type Consumer struct {
	DB          *postgres.DB
	Engine      *engine.Engine
	Queue       Queue
	Decoder     wire.Decoder
	Gate        *Gate
	MaxAttempts int
	Metrics     *metrics.Metrics
	Log         *zap.Logger

	notedRead, notedEvent time.Time // when the database was last told of each
}

// Run consumes until ctx ends. A consumer that has lost the database leaves the
// queue to one that may still have it, and stays away until it is back, so that
// an outage costs each message one redelivery however long it lasts.
func (c *Consumer) Run(ctx context.Context) {
	for ctx.Err() == nil {
		turn, standDown := context.WithCancel(ctx)
		c.Queue.Receive(turn, prefetch, func(ctx context.Context, deliveries <-chan message.Delivery) {
			ctx, stop := context.WithCancel(ctx)
			batches := make(chan *batch)
			go c.readAhead(ctx, deliveries, batches)
			for b := range batches {
				if ctx.Err() != nil || !c.finish(ctx, b, standDown) || b.ackThrough != nil && c.Queue.AckThrough(*b.ackThrough) != nil {
					stop()
				}
			}
			stop()
		})
		standDown()
		for c.DB.Ready(ctx) != nil {
			if !loop.Sleep(ctx, outageWait, nil) {
				return
			}
		}
	}
}

// readAhead decodes the next batch while one is being applied.
func (c *Consumer) readAhead(ctx context.Context, deliveries <-chan message.Delivery, batches chan<- *batch) {
	defer close(batches)
	for since := (time.Time{}); ; {
		messages := message.Gather(ctx, deliveries, engine.MaxBatch)
		if since = cmp.Or(since, c.DB.Now()); messages == nil {
			return
		}
		for rest := messages; len(rest) > 0 && ctx.Err() == nil; {
			var b *batch
			if b, rest = c.read(rest, since); len(rest) == 0 {
				b.ackThrough = &messages[len(messages)-1]
			}
			batches <- b
		}
	}
}

// batch is what is still to be done for some messages before they are acked.
type batch struct {
	events     []event
	failed     []order.Input // for a fault of their order's data, to be tried again apart from the queue
	dead       []api.DeadLetter
	marker     time.Time
	ackThrough *message.Delivery // nil if a later batch has more of the same messages
	anyMessage bool              // other than a marker
}

type event struct {
	input       order.Input
	redelivered bool
}

// read stops once it has a batch's worth of bytes, since a small message may unpack to a large one.
func (c *Consumer) read(messages []message.Delivery, since time.Time) (b *batch, rest []message.Delivery) {
	b = &batch{events: make([]event, 0, len(messages))}
	room := wire.MaxBatchBody
	for i, d := range messages {
		if room < 0 {
			return b, messages[i:]
		}
		if at, ok := readMarker(d, since); ok {
			if at.IsZero() {
				c.Gate.want()
			} else if at.After(b.marker) {
				b.marker = at
			}
			continue
		}
		b.anyMessage = true
		parsed := c.Decoder.Message(&order.Origin{
			Exchange: d.Exchange, RoutingKey: d.RoutingKey, MessageID: d.ID, Headers: d.Headers(), Body: d.Body,
		})
		if len(parsed) == 0 {
			c.Metrics.UpstreamEvents.WithLabelValues(metrics.Skipped).Inc()
		}
		for _, p := range parsed {
			e := event{input: p.Input, redelivered: d.Redelivered}
			e.input.Source, room = order.FromUpstream, room-p.Size
			if e.input.TraceParent == "" {
				e.input.TraceParent = wire.TraceParent(d.Header("traceparent"))
			}
			if p.Err != nil {
				c.reject(b, e, p.Err)
			} else {
				b.events = append(b.events, e)
			}
		}
	}
	return b, nil
}

func (c *Consumer) reject(b *batch, e event, cause error) {
	letter := api.UpstreamLetter(e.input, cause, 1)
	letter.MaybeStored = e.redelivered
	b.dead = append(b.dead, letter)
	c.Metrics.UpstreamEvents.WithLabelValues(string(order.Rejected)).Inc()
}

// finish works at a batch until it is all committed, or ctx ends. The messages
// are kept through a short outage: requeueing would only spin them.
func (c *Consumer) finish(ctx context.Context, b *batch, standDown func()) bool {
	failures := loop.FailureLog{Log: c.Log, What: "applying upstream events"}
	for start := time.Now(); ; {
		err := c.try(context.WithoutCancel(ctx), b)
		if failures.Report(err); err == nil {
			return true
		} else if time.Since(start) > standDownAfter && c.DB.Ready(ctx) != nil {
			c.Log.Warn("leaving the upstream queue to other consumers until the database is back")
			standDown()
		}
		if !loop.Sleep(ctx, outageWait, nil) {
			return false
		}
	}
}

func (c *Consumer) try(ctx context.Context, b *batch) error {
	if err := c.noteRead(ctx, b); err != nil {
		return err
	}
	if err := c.apply(ctx, b); err != nil {
		return err
	}
	if err := c.Engine.Defer(ctx, b.failed); err != nil {
		return err
	}
	b.failed = nil
	if err := c.DB.Letters.Add(ctx, b.dead); err != nil {
		return err
	}
	if len(b.dead) > 0 {
		first := b.dead[0]
		c.Log.Warn("upstream events became dead letters", zap.Int("events", len(b.dead)),
			zap.String("first_reason", first.Reason), zap.String("first_error", first.Error))
		b.dead = nil
	}
	if b.marker.IsZero() {
		return nil
	}
	return c.Gate.passed(ctx, b.marker)
}

// noteRead tells the database, a few times a second, that the queue is being
// worked off. Only an event that could be read turns the watermark on.
func (c *Consumer) noteRead(ctx context.Context, b *batch) error {
	const every = 250 * time.Millisecond
	realEvent, last := len(b.events) > 0, &c.notedRead
	if realEvent {
		last = &c.notedEvent
	}
	if !b.anyMessage || time.Since(*last) < every {
		return nil
	}
	err := c.DB.Upstream.NoteRead(ctx, realEvent)
	if err == nil {
		*last = time.Now()
	}
	return err
}

// apply leaves in the batch the events that met an outage.
func (c *Consumer) apply(ctx context.Context, b *batch) (outage error) {
	inputs := make([]order.Input, len(b.events))
	for i, e := range b.events {
		inputs[i] = e.input
	}
	var again []event
	for i, result := range c.Engine.Apply(ctx, inputs) {
		e := b.events[i]
		switch code := order.CodeOf(result.Err); {
		// A late payment has been dealt with: its refund is announced.
		case result.Err == nil || code == order.LatePayment:
			c.Metrics.UpstreamEvents.WithLabelValues(string(result.Outcome)).Inc()
		case code == order.Unavailable:
			again, outage = append(again, e), result.Err
		case code == order.Internal && c.MaxAttempts > 1:
			b.failed = append(b.failed, e.input)
			c.Metrics.UpstreamEvents.WithLabelValues(string(order.Waiting)).Inc()
		default:
			c.reject(b, e, result.Err)
		}
	}
	b.events = again
	return outage
}
