package engine

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/loop"
	"github.com/lapse/lapse/pkg/internal/order"
)

// ErrBusy is behind an Unavailable that concerns one order alone: another
// transaction holds it or its stock, or its statement fails while others work.
var ErrBusy = errors.New("the order is busy")

var errLocked = errors.New("a row is locked")

// run carries jobs through as many transactions as they need, so that one
// order's trouble stays its own.
type run struct {
	*Engine
	preview    *Preview // set in a dry run
	skipLocked bool     // pass over locked orders and stock; set once a lock has timed out
	noWait     bool     // answer busy jobs at once, without trying them again
	retried    bool     // an earlier try may have committed
	outage     error
	timedOut   int

	busy         []*job
	blocked      map[string]error // the orders of busy, and why
	loneFailures int              // jobs in a row that failed even by themselves
}

const (
	maxRaces       = 8
	maxOutageTries = 3
	// outagePatience bounds the retries after an outage. It is long enough to replace a broken
	// connection, not to wait for a server that is gone.
	outagePatience = 2 * time.Second
	// maxLoneFailures is how many jobs in a row may fail in a batch of their own before the fault is
	// treated as an outage.
	maxLoneFailures = 4
	// busyPatience is how long a caller waits for a locked order.
	busyPatience = 2 * time.Second
	busyRetry    = 50 * time.Millisecond
)

// do answers each job, or marks it as busy.
func (r *run) do(ctx context.Context, jobs []*job) {
	for jobs = r.unblocked(jobs); len(jobs) > 0; {
		err := r.outage
		if err == nil {
			var b *batch
			b, err = r.persist(ctx, jobs)
			if err == nil {
				r.loneFailures = 0
				jobs = b.left
				continue
			}
		}
		r.failed(ctx, jobs, err)
		return
	}
}

// unblocked marks a job as busy if an earlier one of its order is, so that they stay in sequence.
func (r *run) unblocked(jobs []*job) (free []*job) {
	if len(r.blocked) == 0 {
		return jobs
	}
	for _, j := range jobs {
		if cause := r.blocked[j.in.OrderID]; cause != nil {
			r.markBusy(j, cause)
		} else {
			free = append(free, j)
		}
	}
	return free
}

func (r *run) markBusy(j *job, cause error) {
	if r.blocked == nil {
		r.blocked = map[string]error{}
	}
	r.busy = append(r.busy, j)
	r.blocked[j.in.OrderID] = cause
	j.result = unavailable("another transaction is holding this order or its stock",
		fmt.Errorf("%w: %w", ErrBusy, cause))
}

// failed deals with a batch that did not commit. While the database itself
// answers, the batch is halved until the member at fault stands alone.
func (r *run) failed(ctx context.Context, jobs []*job, err error) {
	fault := postgres.Classify(err)
	switch {
	case r.outage != nil:
	case fault == postgres.Busy && !r.skipLocked:
		r.skipLocked = true
		r.do(ctx, jobs)
		return
	case fault != postgres.BadData && r.loneFailures >= maxLoneFailures,
		fault == postgres.Outage && r.db.Ready(ctx) != nil:
		r.outage = err
	case len(jobs) > 1:
		r.do(ctx, jobs[:len(jobs)/2])
		r.do(ctx, jobs[len(jobs)/2:])
		return
	case fault != postgres.BadData:
		r.loneFailures++
		r.markBusy(jobs[0], err)
		return
	}
	result := Result{Outcome: order.Rejected, Err: err}
	if r.outage != nil {
		result = unavailable("the database is unavailable", r.outage)
	}
	for _, j := range jobs {
		j.result = result
		j.answer()
	}
}

// waitForBusy answers the jobs that were marked as busy. Events are deferred, and the
// rest are tried again for a little while.
func (r *run) waitForBusy(ctx context.Context) {
	for giveUp := time.Now().Add(busyPatience); len(r.busy) > 0; {
		waiting := r.deferBusy(ctx)
		r.busy = nil
		r.blocked = nil
		r.retried = true
		r.loneFailures = 0
		if len(waiting) == 0 || r.noWait || time.Now().After(giveUp) || !loop.Sleep(ctx, busyRetry, nil) {
			for _, j := range waiting {
				j.answer()
			}
			return
		}
		r.do(ctx, waiting)
	}
}

// deferBusy stores the events among the busy jobs, and gives the others. A
// caller's payment is stored too: the order must not time out between the 503 and
// the caller's next try.
func (r *run) deferBusy(ctx context.Context) (waiting []*job) {
	if r.preview != nil {
		return r.busy
	}
	var inputs []order.Input
	pays := r.Flows().PayActions()
	for _, j := range r.busy {
		// A replayed event is already safe as a dead letter. It is deferred only if the trouble is a
		// locked row.
		stays := j.in.Source == order.FromReplay && !errors.Is(j.result.Err, errLocked)
		if !j.deferred && !stays && (j.in.Origin != nil || slices.Contains(pays, j.in.ActionName())) {
			inputs = append(inputs, j.in)
			j.deferred = true
		}
	}
	err := r.Defer(ctx, inputs)
	for _, j := range r.busy {
		switch {
		case err != nil:
			j.result = unavailable("the database is unavailable", err)
		case j.in.Origin != nil && j.deferred:
			j.result = Result{Outcome: order.Waiting}
		default:
			waiting = append(waiting, j)
			continue
		}
		j.answer()
	}
	return waiting
}

// Defer stores inputs, to be applied with the next change of their orders. ApplyWaiting forces that
// change.
func (e *Engine) Defer(ctx context.Context, inputs []order.Input) error {
	if len(inputs) == 0 {
		return nil
	}
	return e.db.InTx(ctx, func(tx *postgres.Tx) error { return tx.Defer(ctx, inputs) })
}

// hiddenCause gives a caller a plain refusal, and a log its cause.
type hiddenCause struct {
	refusal *order.Error
	cause   error
}

func (h *hiddenCause) Error() string   { return h.refusal.Error() + ": " + h.cause.Error() }
func (h *hiddenCause) Unwrap() []error { return []error{h.refusal, h.cause} }

func unavailable(message string, cause error) Result {
	return Result{Outcome: order.Rejected, Err: &hiddenCause{order.Errorf(order.Unavailable, "%s", message), cause}}
}

// persist commits one batch, trying again after a lost race or a broken connection.
func (r *run) persist(ctx context.Context, jobs []*job) (*batch, error) {
	start := time.Now()
	for races, outages := 0, 0; ; {
		b := r.newBatch(jobs)
		err := r.db.InBatch(ctx, func(tx *postgres.Tx) error {
			lock := tx.LockOrders
			if r.skipLocked {
				lock = tx.LockFreeOrders
			}
			locked, err := lock(ctx, b.ids)
			if err != nil {
				return err
			}
			return b.process(ctx, tx, locked)
		})
		if err == nil {
			b.committed()
			return b, nil
		}
		switch postgres.Classify(err) {
		case postgres.Race:
			races++
			if races >= maxRaces {
				return nil, err
			}
		case postgres.Outage:
			r.retried = true
			outages++
			if outages >= maxOutageTries || time.Since(start) > outagePatience {
				return nil, err
			}
		case postgres.Busy, postgres.BadData:
			return nil, err
		}
		if !loop.Sleep(ctx, rand.N(time.Duration(1+races+20*outages)*2*time.Millisecond), nil) {
			return nil, errors.Join(ctx.Err(), err)
		}
	}
}
