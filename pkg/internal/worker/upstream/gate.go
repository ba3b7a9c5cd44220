package upstream

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/lapse/lapse/pkg/internal/message"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/loop"
	"github.com/lapse/lapse/pkg/internal/scalar"
)

const (
	// Heartbeat is how often the watermark is raised when nothing asks for it, for
	// the sake of a scan that has no broker.
	Heartbeat = time.Second
	// markerWait is how long one pass waits before it puts timeouts off.
	markerWait = 2 * Heartbeat
	// unusedSlack is how old a watermark may be while no event has ever come. It
	// spares such an installation the marker's round trip, and still notices first
	// events that piled up while the consumer or the database was away.
	unusedSlack = time.Second
)

// Receiver is a queue that is read in order.
type Receiver interface {
	Receive(ctx context.Context, prefetch int, handle message.Handler)
	// AckThrough acknowledges a message and all earlier ones of its subscription.
	AckThrough(message.Delivery) error
}

// Queue is the upstream queue.
type Queue interface {
	Receiver
	Send(ctx context.Context, m message.Outgoing) error
	// Drained reports whether the queue has handed all its messages to a consumer.
	Drained(ctx context.Context) (bool, error)
	Status() message.Status
	// Started is closed once the first attempt to connect has ended, either way.
	Started() <-chan struct{}
}

// Gate keeps a timeout behind the events that were queued before it fell due,
// since the row may say unpaid while the payment is waiting in the queue. Only
// timers up to the watermark are claimed, or those that were put off
// upstream.max_holdoff ago while the queue was not being read.
type Gate struct {
	// Wanted asks the loop that runs Beat for a marker.
	Wanted loop.Notifier
	wanted atomic.Bool

	db         *postgres.DB
	maxHoldoff scalar.Duration
	raised     loop.Notifier

	queue Queue // nil in a passive gate
	peek  func(context.Context) (waiting int, err error)
}

// NewGate makes the gate of a process that can send markers.
func NewGate(db *postgres.DB, maxHoldoff scalar.Duration, queue Queue) *Gate {
	return &Gate{db: db, maxHoldoff: maxHoldoff, Wanted: loop.NewNotifier(), raised: loop.NewNotifier(), queue: queue}
}

// NewPassiveGate makes the gate of a process that relies on others' markers.
// peek, if not nil, counts the messages in the queue.
func NewPassiveGate(db *postgres.DB, maxHoldoff scalar.Duration, peek func(context.Context) (int, error)) *Gate {
	return &Gate{db: db, maxHoldoff: maxHoldoff, peek: peek}
}

// Await tries to get the watermark up to a moment. It gives the latest moment
// whose timers may be claimed, which is that one or an earlier.
func (g *Gate) Await(ctx context.Context, c postgres.Control, upTo time.Time) (time.Time, error) {
	if g.maxHoldoff == 0 || !c.Watermark.Before(upTo) || !c.UpstreamInUse && !g.expectsFirstEvents(ctx, c, upTo) {
		return upTo, nil
	}
	// Wait only if a marker of ours or a consumer's heartbeat can be expected.
	if g.queue != nil && !g.brokerAway() || c.Now.Sub(c.Watermark) < markerWait {
		if reached, err := g.waitFor(ctx, c.Now, upTo); err != nil || reached {
			return upTo, err
		}
	}
	limit := c.Watermark
	if c.GivenUpTo.After(limit) {
		limit = c.GivenUpTo
	}
	if limit.After(upTo) {
		limit = upTo
	}
	return limit, g.db.Upstream.PutOff(ctx, c.Now)
}

// expectsFirstEvents covers the time before any event has been consumed, when the
// database enforces no watermark, and reports whether the queue may hold some.
func (g *Gate) expectsFirstEvents(ctx context.Context, c postgres.Control, upTo time.Time) bool {
	if g.peek != nil {
		waiting, err := g.peek(ctx)
		return err == nil && waiting > 0
	} else if g.queue == nil {
		return false
	}
	age := upTo.Sub(c.Watermark)
	if age > unusedSlack/2 && age < unusedSlack {
		g.want() // renewed ahead of need, so that a steady flow never waits
	}
	return age >= unusedSlack && !g.brokerAway()
}

func (g *Gate) want() {
	if !g.wanted.Swap(true) {
		g.Wanted.Notify()
	}
}

// brokerAway tells a broker that cannot be had from one that is only slow to
// connect or to confirm.
func (g *Gate) brokerAway() bool {
	select {
	case <-g.queue.Started():
		return !g.queue.Status().Usable()
	default:
		return false
	}
}

// waitFor polls, since the active consumer may be another process.
func (g *Gate) waitFor(ctx context.Context, now, upTo time.Time) (bool, error) {
	giveUp, marked := time.Now().Add(markerWait), false
	for pause := 2 * time.Millisecond; time.Now().Before(giveUp); pause = min(2*pause, 50*time.Millisecond) {
		if marked = marked || g.mark(ctx, now); !loop.Sleep(ctx, pause, g.raised) {
			return false, ctx.Err()
		}
		c, err := g.db.Installation.Control(ctx, g.maxHoldoff)
		if now = c.Now; err != nil || !c.Watermark.Before(upTo) {
			return err == nil, err
		}
	}
	return false, nil
}

// mark queues a marker if no event is waiting, and reports whether the broker took it.
func (g *Gate) mark(ctx context.Context, now time.Time) bool {
	if g.queue == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, markerWait)
	defer cancel()
	drained, _ := g.queue.Drained(ctx) // the broker's own link reports its failures
	return drained && g.queue.Send(ctx, newMarker(now)) == nil
}

func (g *Gate) passed(ctx context.Context, marker time.Time) error {
	defer g.raised.Notify()
	return g.db.Upstream.RaiseWatermark(ctx, marker)
}

// Beat is one pass of the heartbeat.
func (g *Gate) Beat(ctx context.Context) (more bool, err error) {
	wanted := g.wanted.Swap(false)
	c, err := g.db.Installation.Control(ctx, g.maxHoldoff)
	if err == nil && (wanted || c.UpstreamInUse && c.Now.Sub(c.Watermark) > Heartbeat/2) {
		g.mark(ctx, c.Now)
	}
	return false, err
}
