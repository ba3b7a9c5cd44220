package relay

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/loop"
)

const (
	// startWithin is how long a leased parcel may wait in memory. After that it goes
	// back, since its lease might end while it is being sent.
	startWithin = 4 * time.Second
	// leaseMargin is what a lease has beyond the longest send.
	leaseMargin = startWithin + time.Second
	// stopGrace is how long a delivery under way may take to finish in a shutdown.
	stopGrace = 2 * time.Second
	// readAtOnce bounds the events, and readBytes the bodies, that one statement leases.
	readAtOnce = 2000
	readBytes  = 4 << 20
)

// parcel is a leased row in memory.
type parcel struct {
	*postgres.Leased
	probe bool
}

func (p parcel) bytes() (n int) {
	for _, e := range p.Read {
		n += len(e.Body)
	}
	return n
}

// courier delivers to one subscription. A parcel passes through its queue, a lane
// and the list of outcomes, and counts against its memory until it is settled.
type courier struct {
	*Relay
	Subscription
	lanes          *loop.Pool
	fetch, settled loop.Notifier
	maxEvents      int
	maxBytes       int

	mu      sync.Mutex
	line    postgres.Line
	behind  bool // the outbox may have due rows, which go before new events
	reading bool
	queue   []parcel
	queued  int             // events in the queue
	held    int             // parcels not yet settled
	bytes   int             // their bodies
	sending map[string]bool // the orders that a lane has an event of
	health
	unsettled settlement
}

func newCourier(r *Relay, s Subscription, maxBytes int) *courier {
	for _, outcome := range []string{delivered, failed, dead} {
		r.Metrics.Deliveries.WithLabelValues(s.Name, outcome)
	}
	return &courier{
		Relay: r, Subscription: s, lanes: loop.NewPool(s.Lanes), fetch: loop.NewNotifier(), settled: loop.NewNotifier(),
		maxEvents: 32 * s.Lanes * s.ParcelSize(), maxBytes: maxBytes, sending: map[string]bool{},
	}
}

func (c *courier) leaseFor() time.Duration { return c.Timeout + leaseMargin }

func (c *courier) idle() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.held == 0 && !c.reading && !c.expiring
}

// offer leases as many of some new parcels as there is room for. What it returns
// takes them in once they are committed.
func (c *courier) offer(parcels []postgres.Parcel, events []postgres.Event) (committed func()) {
	c.mu.Lock()
	open, roomEvents, roomBytes := !c.behind && !c.down(), c.maxEvents-c.queued, c.maxBytes-c.bytes
	c.mu.Unlock()
	var taken []parcel
	for i := 0; open && i < len(parcels) && c.Sink.Unreachable() == ""; i++ {
		row := &parcels[i]
		p := parcel{Leased: &postgres.Leased{Read: slices.Clone(events[:len(row.Events)])}}
		if roomEvents, roomBytes = roomEvents-len(p.Read), roomBytes-p.bytes(); roomEvents < 0 || roomBytes < 0 {
			break
		}
		row.ID, row.Leased, row.NextAt = postgres.NewParcelID(), true, row.CreatedAt.Add(c.leaseFor())
		p.Parcel, events = *row, events[len(p.Read):]
		taken = append(taken, p)
	}
	return func() {
		if c.enqueue(taken); len(taken) < len(parcels) {
			c.fallBehind()
		}
	}
}

func (c *courier) enqueue(parcels []parcel) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range parcels {
		c.held, c.bytes = c.held+1, c.bytes+p.bytes()
		// A row is too large if it was packed for another kind of subscription of this name.
		if len(p.Read) == 0 || len(p.Events) > c.ParcelSize() {
			c.handBack(p)
		} else {
			c.queue, c.queued = append(c.queue, p), c.queued+len(p.Read)
		}
	}
	c.lanes.Wake.Notify()
}

// fallBehind says that the outbox has due rows.
func (c *courier) fallBehind() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.behind = true
	c.fetch.Notify()
}

// learn takes in how the outbox stood when it was asked.
func (c *courier) learn(l postgres.Line, now, asked time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.newsPending() || asked.Before(c.toldAt) {
		l.DownSince, l.ProbeAt = c.line.DownSince, c.line.ProbeAt
	}
	c.line = l
	c.behind = c.behind || !l.First.IsZero() && !l.First.After(now)
	c.fetch.Notify()
	c.lanes.Wake.Notify()
}

func (c *courier) run(ctx context.Context) {
	var jobs sync.WaitGroup
	jobs.Go(func() {
		loop.Job{Name: "reading the outbox for " + c.Name, Every: time.Minute, Wake: c.fetch, Pass: c.read}.Run(ctx, c.Log)
	})
	jobs.Go(func() {
		loop.Job{Name: "recording deliveries to " + c.Name, Every: time.Second, Wake: c.settled, Pass: c.settleInTurn}.Run(ctx, c.Log)
	})
	sending, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	for ctx.Err() == nil {
		if load := c.take(); len(load) > 0 {
			c.lanes.Go(func() { c.deliver(sending, load) })
			continue
		}
		select {
		case <-c.lanes.Wake:
		case <-ctx.Done():
		}
	}
	defer time.AfterFunc(stopGrace, stop).Stop()
	jobs.Wait()
	c.lanes.Wait()
	c.mu.Lock()
	for len(c.queue) > 0 {
		c.handBack(c.pop())
	}
	c.mu.Unlock()
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
	defer cancel()
	(&loop.FailureLog{Log: c.Log, What: "recording deliveries to " + c.Name}).Report(c.settle(last))
}

func (c *courier) pop() parcel {
	p := c.queue[0]
	c.queue[0] = parcel{}
	c.queue, c.queued = c.queue[1:], c.queued-len(p.Read)
	return p
}

// take gives what a free lane is to send in one call, and hands back what can no longer be sent.
func (c *courier) take() (load []parcel) {
	c.mu.Lock()
	defer c.mu.Unlock()
	tooLate := c.DB.Now().Add(c.leaseFor() - startWithin)
	for events := 0; len(c.queue) > 0; {
		p := c.queue[0]
		if c.down() && !p.probe || p.NextAt.Before(tooLate) {
			c.handBack(c.pop())
			continue
		}
		// Lanes overtake each other, so an order's events share one, or wait.
		if events += len(p.Read); c.lanes.Free() == 0 || events > c.ParcelSize() ||
			slices.ContainsFunc(p.Read, func(e postgres.Event) bool { return c.sending[e.OrderID] }) {
			break
		}
		load = append(load, c.pop())
	}
	c.markSending(load, true)
	if c.behind && len(load) > 0 && c.queued <= c.maxEvents/2 {
		c.fetch.Notify()
	}
	return load
}

// markSending leaves webhooks out: one slow call must not stop all the others.
func (c *courier) markSending(load []parcel, underWay bool) {
	if c.Webhook {
		return
	}
	for _, p := range load {
		for _, e := range p.Read {
			if underWay {
				c.sending[e.OrderID] = true
			} else {
				delete(c.sending, e.OrderID)
			}
		}
	}
}
