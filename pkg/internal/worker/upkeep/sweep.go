package upkeep

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/engine"
	"github.com/lapse/lapse/pkg/internal/order"
)

// deferredRetry is how soon an event is tried again while its order is locked or failing.
const deferredRetry = 250 * time.Millisecond

// Sweeper tries waiting events again. Every change to an order applies them
// already, but an action and the create that it waits for can commit side by side
// without seeing each other, and a locked order may have no change coming.
type Sweeper struct {
	DB          *postgres.DB
	Engine      *engine.Engine
	ParkFor     time.Duration
	MaxAttempts int
}

// Parked is one pass over the actions that came before their turn. The expired
// ones become dead letters.
func (s *Sweeper) Parked(ctx context.Context) (more bool, err error) {
	ids, err := s.DB.Upstream.LeaseParked(ctx, s.ParkFor, engine.MaxBatch)
	if err != nil {
		return false, err
	}
	return len(ids) == engine.MaxBatch, s.applyWaiting(ctx, ids, func(_ string, cause error) error { return cause })
}

// Deferred is one pass over the inputs whose order could not be changed.
func (s *Sweeper) Deferred(ctx context.Context) (more bool, err error) {
	ids, err := s.DB.Upstream.LeaseDeferred(ctx, engine.MaxBatch, deferredRetry)
	if err != nil {
		return false, err
	}
	return false, s.applyWaiting(ctx, ids, func(id string, cause error) error {
		return s.DB.Upstream.FailDeferred(ctx, id, cause, s.MaxAttempts)
	})
}

// Leftovers is one pass over the orders that an earlier release has left waiting, or
// that wait for a party that has been retired. It has the rules work out their steps.
func (s *Sweeper) Leftovers(ctx context.Context) (more bool, err error) {
	for after := ""; ; {
		page, readErr := s.DB.Steps.Leftovers(ctx, after, engine.MaxBatch)
		if len(page) == 0 {
			return false, readErr
		}
		inputs := make([]order.Input, len(page))
		for i, o := range page {
			inputs[i] = order.Input{OrderID: o.ID, Source: order.FromScan, Op: order.Review{OutOfTries: o.OutOfTries}}
			after = o.ID
		}
		for _, result := range s.Engine.Apply(ctx, inputs) {
			// Only an outage ends the pass. An order with bad data, or whose flow this process lacks, is passed over.
			if order.CodeOf(result.Err) == order.Unavailable && !errors.Is(result.Err, engine.ErrBusy) {
				return false, result.Err
			}
		}
	}
}

// applyWaiting calls failed for each order whose own data is at fault.
func (s *Sweeper) applyWaiting(
	ctx context.Context, ids []string, failed func(id string, cause error) error,
) (err error) {
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	for i, result := range s.Engine.ApplyWaiting(ctx, ids) {
		switch code := order.CodeOf(result.Err); {
		case result.Err == nil || code == order.NotFound || errors.Is(result.Err, engine.ErrBusy):
		case code == order.Internal:
			err = cmp.Or(err, failed(ids[i], result.Err))
		default:
			err = cmp.Or(err, result.Err)
		}
	}
	return err
}
