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

// To share out events is to write, for each subscription, outbox rows with the events that it wants.

// shareAtOnce is about how many events one transaction shares out.
const shareAtOnce = 5000

// knownRoutes are the installation's routes, and when they were read.
type knownRoutes struct {
	routes []postgres.Route
	readAt time.Time
}

// match reports whether the routes are fresh, and are those of an installation with these parts.
func (k *knownRoutes) match(parts installation.Parts) bool {
	if k == nil || time.Since(k.readAt) > postgres.RoutesLast {
		return false
	}
	names := parts.Names(installation.PartSubscription)
	if parts.Has(installation.PartBroker, "") {
		names = append(names, api.Exchange)
	}
	for _, route := range k.routes {
		if !slices.Contains(names, route.Name) {
			return false
		}
	}
	return len(names) == len(k.routes)
}

// Dispatch shares out the events of a batch that is about to be written, and leases
// those that this process can send at once. What it returns sends them, after the
// commit. It returns nil, and leaves the batch alone, if it is not sure of the routes.
func (r *Relay) Dispatch(b *postgres.Batch, parts installation.Parts) (committed func()) {
	known := r.known.Load()
	if !known.match(parts) {
		return nil
	}
	var afterCommit []func()
	events := b.Events()
	for _, route := range known.routes {
		wanted := filterByKey(events, r.wantedBy(route), func(e postgres.Event) string { return e.Key })
		rows := route.Pack(postgres.Refs(wanted), postgres.OutboxRow{CreatedAt: b.Now})
		if s, ok := r.senders[route.Name]; ok && len(rows) > 0 {
			afterCommit = append(afterCommit, s.leaseNew(rows, wanted))
		}
		b.Outbox = append(b.Outbox, rows...)
	}
	b.Shared = true
	return func() {
		for _, enqueue := range afterCommit {
			enqueue()
		}
	}
}

// shareOut deals with events that were written without Dispatch, as the API's are.
func (r *Relay) shareOut(ctx context.Context) error {
	r.Priority.Yield(ctx)
	var withNewRows []*sender
	pack := func(routes []postgres.Route, events []postgres.EventRef, oldest time.Time) (rows []postgres.OutboxRow) {
		for _, route := range routes {
			wanted := filterByKey(events, r.wantedBy(route), func(e postgres.EventRef) string { return e.Key })
			rows = append(rows, route.Pack(wanted, postgres.OutboxRow{CreatedAt: oldest})...)
			if s, ok := r.senders[route.Name]; ok && len(wanted) > 0 {
				withNewRows = append(withNewRows, s)
			}
		}
		return rows
	}
	err := r.DB.Outbox.ShareOut(ctx, shareAtOnce, pack)
	for _, s := range withNewRows {
		s.markBehind()
	}
	return err
}

// wantedBy gives the test of whether a route gets the events with a routing key.
func (r *Relay) wantedBy(route postgres.Route) func(key string) bool {
	return func(key string) bool {
		if slices.Contains(r.Omit, message.EventType(key)) {
			return false
		}
		return slices.ContainsFunc(route.Patterns, func(pattern string) bool { return wire.MatchTopic(pattern, key) })
	}
}

// filterByKey keeps the events whose routing key is wanted. It asks once for each run of equal keys.
func filterByKey[E any](events []E, isWanted func(key string) bool, keyOf func(E) string) []E {
	kept := make([]E, 0, len(events))
	lastKey := ""
	keep := false
	for _, e := range events {
		key := keyOf(e)
		if key != lastKey {
			lastKey = key
			keep = isWanted(key)
		}
		if keep {
			kept = append(kept, e)
		}
	}
	return kept
}
