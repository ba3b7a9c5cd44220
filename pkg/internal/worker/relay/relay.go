// Package relay delivers events from the outbox: to the events exchange, and to
// each subscription on its own, so that none holds up another.
package relay

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/adapter/rabbitmq"
	"github.com/lapse/lapse/pkg/internal/adapter/webhook"
	"github.com/lapse/lapse/pkg/internal/loop"
	"github.com/lapse/lapse/pkg/internal/metrics"
	"github.com/lapse/lapse/pkg/internal/record"
	"github.com/lapse/lapse/pkg/internal/wire"
)

// Exchange is the name under which delivery to the events exchange is tracked.
const Exchange = "exchange"

const (
	// pollNew is how soon the events of other processes are noticed.
	pollNew = 200 * time.Millisecond
	// pollRetries is how soon a retry, or another relay's expired lease, is noticed.
	pollRetries = time.Second
	// gatherFor lets events of many small transactions travel together.
	gatherFor = 50 * time.Millisecond
	sortLimit = 20
	// parcelSize is how many events go to the broker under one outbox row.
	parcelSize = 500
	// abandonedAfter is how long the rows of a subscription that this process does
	// not know are left for one that does.
	abandonedAfter = time.Hour
)

// Subscription says where events that match some patterns go: to Queue, to
// Endpoint, or with neither to the events exchange.
type Subscription struct {
	Name     string
	Patterns []string
	Queue    string
	Endpoint *webhook.Endpoint
}

// Relay delivers events. Any number of relays can share an outbox.
type Relay struct {
	DB            *postgres.DB
	Broker        *rabbitmq.Broker
	Subscriptions []Subscription
	Omit          []string // event types that go nowhere
	Retries       postgres.Retries
	Timeout       time.Duration // of a webhook call
	Concurrency   int           // of each webhook
	Emitted       loop.Notifier // notified when this process has written events
	// Priority is a backlog of timeouts or upstream events. Those go first: their
	// events are safe in the outbox, and sending one costs as much as making it.
	Priority *loop.Priority
	Metrics  *metrics.Metrics
	Log      *zap.Logger

	couriers []*courier
}

// Run delivers until ctx ends.
func (r *Relay) Run(ctx context.Context) {
	var group sync.WaitGroup
	defer group.Wait()
	for _, s := range append([]Subscription{{Name: Exchange, Patterns: []string{"#"}}}, r.Subscriptions...) {
		c := r.newCourier(s)
		r.couriers = append(r.couriers, c)
		group.Go(func() { c.run(ctx) })
	}
	group.Go(func() {
		loop.Job{Name: "checking for removed subscriptions", Every: abandonedAfter / 4, Pass: r.buryAbandoned}.Run(ctx, r.Log)
	})
	loop.Job{Name: "reading the outbox", Every: pollNew, Wake: r.Emitted, Pass: r.sort}.Run(ctx, r.Log)
}

// sort shares new events out among the subscriptions. It is done here, not when
// they are written, so that only consumers need to know the subscriptions.
func (r *Relay) sort(ctx context.Context) (more bool, err error) {
	r.Priority.Yield(ctx)
	if some, err := r.DB.HasUnsorted(ctx); err != nil || !some {
		return false, err
	}
	var wanted []*courier
	taken, err := r.DB.SortOutbox(ctx, sortLimit, func(events []postgres.EventRef, oldest time.Time) (parcels []postgres.Parcel) {
		for _, c := range r.couriers {
			for chunk := range slices.Chunk(r.matching(events, c.Patterns), c.parcelSize()) {
				parcels = append(parcels, postgres.Parcel{Subscription: c.Name, CreatedAt: oldest, Events: chunk})
				wanted = append(wanted, c)
			}
		}
		return parcels
	})
	for _, c := range slices.Compact(wanted) {
		c.pool.Wake.Notify()
	}
	if err == nil && taken < sortLimit {
		loop.Sleep(ctx, gatherFor, nil)
	}
	return true, err
}

func (r *Relay) matching(events []postgres.EventRef, patterns []string) (matched []postgres.EventRef) {
	wants := map[string]bool{}
	for _, e := range events {
		want, known := wants[e.Key]
		if !known {
			want = !slices.Contains(r.Omit, eventType(e.Key)) &&
				slices.ContainsFunc(patterns, func(p string) bool { return wire.MatchTopic(p, e.Key) })
			wants[e.Key] = want
		}
		if want {
			matched = append(matched, e)
		}
	}
	return matched
}

func eventType(routingKey string) string {
	_, name, _ := strings.Cut(routingKey, ".")
	return name
}

// buryAbandoned makes dead letters of what a removed subscription left behind.
func (r *Relay) buryAbandoned(ctx context.Context) (more bool, err error) {
	names, err := r.DB.Abandoned(ctx, abandonedAfter)
	if err != nil {
		return false, err
	}
	for _, name := range names {
		if name == Exchange || slices.ContainsFunc(r.Subscriptions, func(s Subscription) bool { return s.Name == name }) {
			continue
		}
		parcels, err := r.DB.LeaseParcels(ctx, name, sortLimit, brokerLease)
		if err != nil {
			return false, err
		}
		for _, p := range parcels {
			dead := letters(name, p, p.Events, record.ReasonUnknownSubscription, "the subscription is no longer configured")
			if err := r.DB.SettleParcel(ctx, p.ID, postgres.Parcel{}, dead); err != nil {
				return false, err
			}
			more = true
		}
	}
	return more, nil
}
