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

// deadLetterLease asks for a batch of rows that are to become dead letters.
func deadLetterLease(subscription string) postgres.Lease {
	return postgres.Lease{Subscription: subscription, For: 15 * time.Second, Events: 500, Bytes: 4 << 20}
}

// deadLetterRetired makes dead letters of one batch of the events that retired subscriptions did not get.
func (r *Relay) deadLetterRetired(ctx context.Context) (more bool, err error) {
	if !r.anyRetired.Load() {
		return false, nil
	}
	// The outbox is read afresh, since a subscription may have been added again after the last poll.
	outbox, err := r.DB.Outbox.State(ctx)
	if err != nil {
		return false, err
	}
	for _, state := range outbox.Lines {
		if state.Installed || state.First.IsZero() {
			continue
		}
		// Rows that wait for a retry cannot be leased until they are due.
		err := r.DB.InTx(ctx, func(tx *postgres.Tx) error {
			_, err := tx.RetryNow(ctx, state.Name)
			return err
		})
		if err != nil {
			return false, err
		}
		found, err := r.deadLetterUnknown(ctx, state.Name, "the subscription was retired")
		if found || err != nil {
			return found, err
		}
	}
	return false, nil
}

// tidy deletes old receipts, and then makes dead letters of abandoned rows.
func (r *Relay) tidy(ctx context.Context) (more bool, err error) {
	purged, err := r.DB.Retention.PurgeReceipts(ctx, purgeAtOnce)
	if purged == purgeAtOnce || err != nil {
		return true, err
	}
	names, err := r.DB.Outbox.Abandoned(ctx, abandonedAfter)
	if err != nil || len(names) == 0 {
		return false, err
	}
	return r.deadLetterUnknown(ctx, names[0], "the subscription is no longer configured")
}

// deadLetterUnknown makes dead letters of one batch of a subscription that the installation does not have.
func (r *Relay) deadLetterUnknown(ctx context.Context, name, why string) (found bool, err error) {
	rows, err := r.DB.Outbox.Lease(ctx, deadLetterLease(name))
	if err != nil || len(rows) == 0 {
		return false, err
	}
	return true, r.deadLetterRows(ctx, postgres.Route{Name: name}, rows, api.ReasonUnknownSubscription, why)
}

// deadLetterExpired makes dead letters of one batch of the events whose time ran out
// while their subscriber was down, and so was not sent them.
func (s *sender) deadLetterExpired(ctx context.Context) error {
	rows, err := s.DB.Outbox.LeaseExpired(ctx, deadLetterLease(s.Name), s.RetryFor)
	if err != nil {
		return err
	}
	s.mu.Lock()
	why := "the subscriber was down until retry_for ran out: " + s.lastError
	s.mayHaveExpired = len(rows) > 0
	s.mu.Unlock()
	if len(rows) == 0 {
		return nil
	}
	return s.deadLetterRows(ctx, s.Route, rows, api.ReasonDeliveryFailed, why)
}

// deadLetterRows makes dead letters of leased events without trying them.
func (r *Relay) deadLetterRows(
	ctx context.Context, route postgres.Route, rows []*postgres.Leased, reason, why string,
) error {
	outcomes := make([]postgres.Outcome, len(rows))
	events := 0
	for i, row := range rows {
		outcomes[i] = postgres.Outcome{RowID: row.ID, Again: untriedRows(route, row, len(row.Read))}
		for _, e := range row.Read {
			addDeadLetter(&outcomes[i], row, e, row.Attempts, reason, why)
		}
		events += len(row.Read)
	}
	if err := r.DB.Outbox.RecordOutcomes(ctx, route.Name, outcomes, postgres.Health{}); err != nil {
		return err
	}
	r.Metrics.Deliveries.WithLabelValues(route.Name, dead).Add(float64(events))
	r.Log.Error("events became dead letters",
		zap.String("subscription", route.Name), zap.Int("events", events), zap.String("error", why))
	return nil
}

// letterHeaders are the headers that a dead letter of a delivery keeps.
type letterHeaders struct {
	TraceParent string `json:"traceparent,omitempty"`
}

func addDeadLetter(to *postgres.Outcome, row *postgres.Leased, e postgres.Event, attempts int, reason, cause string) {
	headers, _ := json.Marshal(letterHeaders{TraceParent: e.TraceParent}) // a string always encodes
	to.Done = append(to.Done, e.ID)
	to.Dead = append(to.Dead, api.DeadLetter{
		Kind:         api.KindDelivery,
		Reason:       reason,
		Error:        cause,
		Attempts:     attempts,
		ReceivedAt:   row.CreatedAt,
		OrderID:      e.OrderID,
		Seq:          e.Seq,
		EventID:      e.ID.String(),
		Subscription: row.Subscription,
		RoutingKey:   e.Key,
		Headers:      headers,
		Body:         e.Body,
	})
}
