// Package relay delivers events from the outbox: to the events exchange, and to
// each subscription on its own, so that none holds up another.
//
// A process that commits events writes their rows already leased, and hands the
// bodies to its own relay. The outbox is read for the rest: the events of other
// processes, retries, and what did not fit in memory.
package relay

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/jq"
	"github.com/lapse/lapse/pkg/internal/loop"
	"github.com/lapse/lapse/pkg/internal/message"
	"github.com/lapse/lapse/pkg/internal/metrics"
)

const (
	// lookEvery is how soon retries, and the events of other processes, are noticed.
	lookEvery = 200 * time.Millisecond
	// lookOften is for while those keep coming, and for when somebody is waiting.
	// A look takes several statements, so at 10 ms it costs the API a fifth of its rate.
	lookOften = 40 * time.Millisecond
	// memory bounds the bodies that all of a relay's subscriptions hold together.
	memory = 32 << 20
)

// Sink is where a subscription's events go.
type Sink interface {
	// Send gives a result for each event. message.ErrUnavailable is an outage, which uses no attempt.
	Send(context.Context, []message.Event) []error
	// Unreachable says why nothing can be sent now, or is "".
	Unreachable() string
}

// Subscription is one that this process has the settings for.
type Subscription struct {
	postgres.Route
	Sink    Sink
	Lanes   int           // how many calls of Send may be under way
	Timeout time.Duration // the longest that one takes
	Body    *jq.Program   // optional
	// RetryFor is how long an event is tried. With 0, Options.Retries count its attempts.
	RetryFor time.Duration
}

// Options configure a Relay.
type Options struct {
	DB            *postgres.DB
	Subscriptions []Subscription
	Omit          []string // event types that go nowhere
	Source        string   // of a test event
	Retries       postgres.Retries
	Emitted       loop.Notifier // notified when this process has written events without Dispatch
	Priority      *loop.Priority
	Metrics       *metrics.Metrics
	Log           *zap.Logger
}

// Relay delivers events. Any number of relays can share an outbox.
type Relay struct {
	Options
	couriers map[string]*courier
	known    atomic.Pointer[knownRoutes]
	retired  atomic.Pointer[[]string]
	bury     loop.Notifier
}

// New makes a Relay.
func New(opts Options) *Relay {
	r := &Relay{Options: opts, couriers: map[string]*courier{}, bury: loop.NewNotifier()}
	for _, s := range opts.Subscriptions {
		r.couriers[s.Name] = newCourier(r, s, memory/len(opts.Subscriptions))
	}
	return r
}

// Run delivers until ctx ends.
func (r *Relay) Run(ctx context.Context) {
	defer r.start(ctx).Wait()
	defer r.known.Store(nil)
	var busyAt time.Time
	loop.Job{Name: "reading the outbox", Every: lookEvery, Wake: r.Emitted, Pass: func(ctx context.Context) (bool, error) {
		o, err := r.look(ctx)
		if !o.Unshared.IsZero() || o.TestClock && r.owes(o, time.Time{}) {
			busyAt = time.Now()
		}
		return time.Since(busyAt) < lookEvery && loop.Sleep(ctx, lookOften, nil), err
	}}.Run(ctx, r.Log)
}

// Once tries the deliveries that are due, and returns.
func (r *Relay) Once(ctx context.Context) error {
	began, err := r.DB.Clock(ctx)
	if err != nil {
		return err
	}
	running, stop := context.WithCancel(ctx)
	defer r.start(running).Wait()
	defer stop()
	for {
		idle := r.idle()
		o, err := r.look(ctx)
		if err != nil {
			return err
		}
		if idle && r.idle() && !r.owes(o, began) && (o.Unshared.IsZero() || o.Unshared.After(began)) {
			break
		}
		if !loop.Sleep(ctx, lookOften, nil) {
			return ctx.Err()
		}
	}
	for more := true; more && err == nil; {
		more, err = r.buryRetired(ctx)
	}
	return err
}

func (r *Relay) start(ctx context.Context) *sync.WaitGroup {
	var group sync.WaitGroup
	for _, c := range r.couriers {
		group.Go(func() { c.run(ctx) })
	}
	for _, job := range []loop.Job{
		{Name: "closing what retired subscriptions were owed", Every: time.Hour, Wake: r.bury, Pass: r.buryRetired},
		{Name: "tidying the outbox", Every: abandonedAfter / 4, Pass: r.tidy},
	} {
		group.Go(func() { job.Run(ctx, r.Log) })
	}
	return &group
}

func (r *Relay) idle() bool {
	for _, c := range r.couriers {
		if !c.idle() {
			return false
		}
	}
	return true
}

// owes reports whether this process has something to send by a moment, or with zero at any time.
func (r *Relay) owes(o postgres.Outbox, by time.Time) bool {
	for _, l := range o.Lines {
		c, next := r.couriers[l.Name], l.NextTry()
		if c != nil && l.Installed && !next.IsZero() && (by.IsZero() || !next.After(by)) && c.Sink.Unreachable() == "" {
			return true
		}
	}
	return false
}

// look reads how deliveries stand, tells each courier, and shares out new events.
func (r *Relay) look(ctx context.Context) (postgres.Outbox, error) {
	asked := time.Now()
	o, err := r.DB.Outbox.State(ctx)
	if err != nil {
		return o, err
	}
	var (
		known   = knownRoutes{at: asked}
		retired []string
	)
	for _, l := range o.Lines {
		if l.Untracked {
			if err := r.DB.Subscriptions.Track(ctx); err != nil {
				return o, err
			}
		}
		if l.Installed {
			known.routes = append(known.routes, l.Route)
		} else if !l.First.IsZero() {
			retired = append(retired, l.Name)
		}
		if c := r.couriers[l.Name]; c != nil {
			c.learn(l, o.Now, asked)
		}
	}
	r.known.Store(&known)
	if r.retired.Store(&retired); len(retired) > 0 {
		r.bury.Notify()
	}
	if o.Unshared.IsZero() {
		return o, nil
	}
	return o, r.shareOut(ctx)
}
