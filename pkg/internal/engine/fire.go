package engine

import (
	"context"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/order"
)

// Fired is what became of one claim of due timers.
type Fired struct {
	Claimed  int
	TimedOut int // the rest were reminded, extended, sent for a check or failed
	Failed   []Failure
	More     bool // the claim was cut short, by its limit or by the orders' size
}

// Failure is an order whose timer could not be handled.
type Failure struct {
	OrderID string
	Err     error
}

// Fire claims due timers and does what each has due.
func (e *Engine) Fire(ctx context.Context, claim postgres.Claim, source order.Source) (Fired, error) {
	var (
		r         = run{Engine: e}
		b         = r.newBatch(nil)
		jobs      []*job
		fired     Fired
		requestID = newID().String()
	)
	err := e.db.InBatch(ctx, func(tx *postgres.Tx) error {
		locked, err := tx.ClaimDue(ctx, claim)
		jobs = make([]*job, len(locked.Orders))
		for i, o := range locked.Orders {
			jobs[i] = &job{in: order.Input{Op: order.Wake{}, OrderID: o.ID, RequestID: requestID, Source: source}}
		}
		fired = Fired{Claimed: len(jobs), More: len(jobs) == claim.Limit || len(locked.Unread) > 0}
		b = r.newBatch(jobs)
		if err != nil || len(jobs) == 0 {
			return err
		}
		return b.process(ctx, tx, postgres.Locked{Orders: locked.Orders})
	})
	switch {
	case err == nil:
		b.committed()
		r.do(ctx, b.left)
	case len(jobs) == 0:
		return Fired{}, err
	default:
		// The claim failed as a whole. Lock the same orders by id, so that those at fault can be split
		// off.
		r.skipLocked = postgres.Classify(err) == postgres.Busy
		r.do(ctx, jobs)
	}
	fired.TimedOut = r.timedOut
	if r.outage != nil {
		return fired, r.outage
	}
	for _, j := range jobs {
		if j.result.Err != nil {
			fired.Failed = append(fired.Failed, Failure{j.in.OrderID, j.result.Err})
		}
	}
	return fired, nil
}
