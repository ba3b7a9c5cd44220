package relay

import (
	"context"
	"slices"
	"time"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/installation"
	"github.com/lapse/lapse/pkg/internal/message"
	"github.com/lapse/lapse/pkg/internal/wire"
)

// shareAtOnce is about how many events one transaction shares out.
const shareAtOnce = 5000

// knownRoutes are the installation's routes, and when they were read.
type knownRoutes struct {
	routes []postgres.Route
	at     time.Time
}

// current reports whether they are those of an installation with these parts.
func (k *knownRoutes) current(parts installation.Parts) bool {
	if k == nil || time.Since(k.at) > postgres.RoutesLast {
		return false
	}
	names := parts.Names(installation.PartSubscription)
	if parts.Has(installation.PartBroker, "") {
		names = append(names, api.Exchange)
	}
	return len(names) == len(k.routes) && !slices.ContainsFunc(k.routes, func(r postgres.Route) bool { return !slices.Contains(names, r.Name) })
}

// Dispatch shares out the events of a batch that is about to be written, and leases
// those that this process can send at once. What it returns sends them, after the
// commit. It returns nil, and leaves the batch alone, if it is not sure of the routes.
func (r *Relay) Dispatch(b *postgres.Batch, parts installation.Parts) (committed func()) {
	known := r.known.Load()
	if !known.current(parts) {
		return nil
	}
	var handOvers []func()
	events := b.Events()
	for _, route := range known.routes {
		owed := matching(events, r.wants(route), func(e postgres.Event) string { return e.Key })
		parcels := route.Pack(postgres.Refs(owed), postgres.Parcel{CreatedAt: b.Now})
		if c := r.couriers[route.Name]; c != nil && len(parcels) > 0 {
			handOvers = append(handOvers, c.offer(parcels, owed))
		}
		b.Parcels = append(b.Parcels, parcels...)
	}
	b.Shared = true
	return func() {
		for _, handOver := range handOvers {
			handOver()
		}
	}
}

// shareOut deals with events that were written without Dispatch, as the API's are.
func (r *Relay) shareOut(ctx context.Context) error {
	r.Priority.Yield(ctx)
	var wanted []*courier
	err := r.DB.Outbox.ShareOut(ctx, shareAtOnce, func(routes []postgres.Route, events []postgres.EventRef, oldest time.Time) (parcels []postgres.Parcel) {
		for _, route := range routes {
			owed := matching(events, r.wants(route), func(e postgres.EventRef) string { return e.Key })
			parcels = append(parcels, route.Pack(owed, postgres.Parcel{CreatedAt: oldest})...)
			if c := r.couriers[route.Name]; c != nil && len(owed) > 0 {
				wanted = append(wanted, c)
			}
		}
		return parcels
	})
	for _, c := range wanted {
		c.fallBehind()
	}
	return err
}

func (r *Relay) wants(route postgres.Route) func(key string) bool {
	return func(key string) bool {
		return !slices.Contains(r.Omit, message.EventType(key)) &&
			slices.ContainsFunc(route.Patterns, func(p string) bool { return wire.MatchTopic(p, key) })
	}
}

// matching keeps the events whose routing key is wanted, and asks once for each run of equal keys.
func matching[E any](events []E, wants func(key string) bool, keyOf func(E) string) []E {
	matched, last, want := make([]E, 0, len(events)), "", false
	for _, e := range events {
		if key := keyOf(e); key != last {
			last, want = key, wants(key)
		}
		if want {
			matched = append(matched, e)
		}
	}
	return matched
}
