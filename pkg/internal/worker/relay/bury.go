package relay

import (
	"context"
	"encoding/json"
	"time"

	"go.uber.org/zap"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/api"
)

const (
	// abandonedAfter is how long the rows of a subscription that the installation
	// has never had are left for the consumer that wrote them.
	abandonedAfter = time.Hour
	purgeAtOnce    = 5000
)

func leaseToBury(subscription string) postgres.Lease {
	return postgres.Lease{Subscription: subscription, For: 15 * time.Second, Events: 500, Bytes: 4 << 20}
}

// buryRetired makes dead letters of what retired subscriptions were owed.
func (r *Relay) buryRetired(ctx context.Context) (more bool, err error) {
	if names := r.retired.Load(); names == nil || len(*names) == 0 {
		return false, nil
	}
	o, err := r.DB.Outbox.State(ctx) // one may have been added again since
	for _, l := range o.Lines {
		if l.Installed || l.First.IsZero() {
			continue
		}
		if err := r.DB.InTx(ctx, func(tx *postgres.Tx) error {
			_, err := tx.RetryNow(ctx, l.Name)
			return err
		}); err != nil {
			return false, err
		}
		if some, err := r.buryUnknown(ctx, l.Name, "the subscription was retired"); some || err != nil {
			return some, err
		}
	}
	return false, err
}

func (r *Relay) tidy(ctx context.Context) (more bool, err error) {
	if n, err := r.DB.Retention.PurgeReceipts(ctx, purgeAtOnce); n == purgeAtOnce || err != nil {
		return true, err
	}
	names, err := r.DB.Outbox.Abandoned(ctx, abandonedAfter)
	if err != nil || len(names) == 0 {
		return false, err
	}
	return r.buryUnknown(ctx, names[0], "the subscription is no longer configured")
}

func (r *Relay) buryUnknown(ctx context.Context, name, why string) (some bool, err error) {
	parcels, err := r.DB.Outbox.LeaseParcels(ctx, leaseToBury(name))
	if err != nil || len(parcels) == 0 {
		return false, err
	}
	return true, r.buryParcels(ctx, postgres.Route{Name: name}, parcels, api.ReasonUnknownSubscription, why)
}

// buryParcels makes dead letters of leased events without trying them.
func (r *Relay) buryParcels(ctx context.Context, route postgres.Route, parcels []*postgres.Leased, reason, why string) error {
	outcomes, events := make([]postgres.Outcome, len(parcels)), 0
	for i, p := range parcels {
		outcomes[i] = postgres.Outcome{ParcelID: p.ID, Again: untried(route, p, len(p.Read))}
		for _, e := range p.Read {
			addLetter(&outcomes[i], p, e, p.Attempts, reason, why)
		}
		events += len(p.Read)
	}
	if err := r.DB.Outbox.RecordOutcomes(ctx, route.Name, outcomes, postgres.Health{}); err != nil {
		return err
	}
	r.Metrics.Deliveries.WithLabelValues(route.Name, dead).Add(float64(events))
	r.Log.Error("events became dead letters", zap.String("subscription", route.Name), zap.Int("events", events), zap.String("error", why))
	return nil
}

// untried puts a parcel's events from one on back in their place in the outbox.
func untried(route postgres.Route, p *postgres.Leased, from int) []postgres.Parcel {
	return route.Pack(p.Events[from:], postgres.Parcel{CreatedAt: p.CreatedAt, Attempts: p.Attempts, LastError: p.LastError})
}

func addLetter(to *postgres.Outcome, p *postgres.Leased, e postgres.Event, attempts int, reason, cause string) {
	headers, _ := json.Marshal(struct { // a string always encodes
		TraceParent string `json:"traceparent,omitempty"`
	}{e.TraceParent})
	to.Done = append(to.Done, e.ID)
	to.Dead = append(to.Dead, api.DeadLetter{
		Kind: api.KindDelivery, Reason: reason, Error: cause, Attempts: attempts, ReceivedAt: p.CreatedAt,
		OrderID: e.OrderID, Seq: e.Seq, EventID: e.ID.String(), Subscription: p.Subscription, RoutingKey: e.Key, Headers: headers, Body: e.Body,
	})
}
