package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/adapter/shopdb"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/order/expiry"
	"github.com/lapse/lapse/pkg/internal/work"
)

const (
	closers = 3
	// rowsPerTry are leased at once, and rowsPerTransaction share a transaction of the shop's.
	rowsPerTry         = 200
	rowsPerTransaction = 25
	closeTime          = 8 * time.Second
	// RequestTimeout bounds a call of close.request.
	RequestTimeout = 10 * time.Second
)

func (w *Worker) party() expiry.Party { return expiry.Party{Kind: expiry.Watch, Name: w.Name} }

// closing is the queue of rows whose mirrors are in the phase closing.
func (w *Worker) closing() *work.Queue {
	q := &work.Queue{
		DB:     w.DB,
		Engine: w.Engine,
		Log:    w.Log,
		Party:  w.party(),
		Lanes:  closers,
		Batch:  rowsPerTry,
		Limit:  closeTime,
		Poll:   50 * time.Millisecond,
		// A pause stops no cancel that someone asked for, and a mirror goes on following its row.
		DuringPause: true,
		// A process closes nothing unless its mode is that of the process that reads the table.
		Ready: func(ctx context.Context) (bool, error) { return w.DB.Watches.HasMode(ctx, w.Name, w.Live()) },
		Try:   w.tryClosing,
	}
	if w.byRequest() {
		q.Batch = 1
		q.Limit += RequestTimeout
	}
	return q
}

func (w *Worker) byRequest() bool { return w.Live() && w.Close.Request.URL != "" }

// tryClosing closes the rows that are due, and gives what each row then says.
func (w *Worker) tryClosing(ctx context.Context, tasks []postgres.Task) (results []order.Input) {
	// A close that has begun is finished, even in a shutdown.
	deadline, _ := ctx.Deadline()
	ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), deadline)
	defer cancel()

	tables, inspectErr := w.inspect(ctx)
	byTable := map[string][]postgres.Task{}
	for _, task := range tasks {
		name := task.Order.State.Mirror.Table
		byTable[name] = append(byTable[name], task)
	}
	var outage error
	for name, tasks := range byTable {
		t := find(tables, name)
		var outcomes map[string]shopdb.Outcome
		if t != nil {
			outcomes = w.closeRows(ctx, t, tasks)
		}
		for _, task := range tasks {
			var op order.Op
			if t != nil {
				op = w.resultOf(ctx, t, task, outcomes[task.Order.State.Mirror.Key])
			} else {
				// Another process may have the table. If none does, the one that reads the rows stops the timer.
				missing := fmt.Errorf("this process's settings do not name the table %s", name)
				op = w.failure(task, tryOf(task), order.ShopAway, cmp.Or(inspectErr, missing))
			}
			if failed, isFailure := op.(order.CloseFailed); isFailure && failed.Cause == order.ShopAway {
				outage = errors.New(failed.Error)
			}
			results = append(results, order.Input{OrderID: task.Order.ID, Source: order.FromWatch, Op: op})
		}
	}
	w.reportOutage(outage)
	return results
}

func (w *Worker) reportOutage(outage error) {
	if outage != nil {
		w.forget()
	}
	w.closeFailures.Lock()
	defer w.closeFailures.Unlock()
	w.closeFailures.Log = w.Log
	w.closeFailures.What = "closing rows"
	w.closeFailures.Report(outage)
	w.closeFailures.last = cmp.Or(outage, w.closeFailures.last)
}

// isDue is the re-check of a row before it is closed. For a timeout, the row must be just
// as it was when its deadline was worked out, and that deadline must have passed.
func (w *Worker) isDue(t *table, task postgres.Task, row shopdb.Row) bool {
	o := task.Order
	reading, _ := t.glance(row.Key, &row)
	if !w.Live() || !o.MayCloseRow(w.flow, task.Unapplied) || reading.Row != order.RowOpen || t.orderID(row) != o.ID {
		return false
	}
	if tryOf(task).Closing.Cancel != nil {
		return true
	}
	return reading.Digest == o.State.Mirror.Digest && !task.Paused && !o.Deadline.After(w.DB.Now())
}

func (w *Worker) closeRows(ctx context.Context, t *table, tasks []postgres.Task) map[string]shopdb.Outcome {
	var (
		byKey          = make(map[string]postgres.Task, len(tasks))
		outcomes       = make(map[string]shopdb.Outcome, len(tasks))
		fresh, repeats []string
	)
	for _, task := range tasks {
		key := task.Order.State.Mirror.Key
		byKey[key] = task
		if task.Rank == expiry.Repeat {
			repeats = append(repeats, key)
		} else {
			fresh = append(fresh, key)
		}
	}
	isDue := func(row shopdb.Row) bool { return w.isDue(t, byKey[row.Key], row) }
	if !w.Live() || w.byRequest() {
		rows, err := t.Read(ctx, append(fresh, repeats...))
		for key := range byKey {
			outcome := shopdb.Outcome{Row: rowAt(rows, key), Err: err}
			if outcome.Row != nil && isDue(*outcome.Row) {
				outcome = w.request(ctx, t, *outcome.Row)
			}
			outcomes[key] = outcome
		}
		return outcomes
	}
	for keys := range slices.Chunk(fresh, rowsPerTransaction) {
		w.oneBatch.Lock()
		maps.Copy(outcomes, t.Close(ctx, shopdb.Closing{Keys: keys, At: w.DB.Now(), Due: isDue}))
		w.oneBatch.Unlock()
	}
	// Each repeat goes alone, so that another wait for a lock holds up no other row.
	for keys := range slices.Chunk(repeats, 1) {
		maps.Copy(outcomes, t.Close(ctx, shopdb.Closing{Keys: keys, At: w.DB.Now(), Due: isDue}))
	}
	return outcomes
}

func tryOf(task postgres.Task) order.CloseTry {
	closing, _ := expiry.ClosingOf(task.Order.Phase)
	return order.CloseTry{Closing: closing, Made: task.Interrupted && task.Order.State.Mirror.Live}
}

// resultOf turns what came of a try into an input for the row's mirror.
func (w *Worker) resultOf(ctx context.Context, t *table, task postgres.Task, outcome shopdb.Outcome) order.Op {
	try := tryOf(task)
	try.Made = try.Made || outcome.Unsure || outcome.Closed
	row, err := outcome.Row, outcome.Err
	if row != nil && t.orderID(*row) != task.Order.ID {
		row = nil // the key is now another order's
	}
	var reading order.Follow
	if err == nil {
		reading, _, err = t.reading(ctx, task.Order.State.Mirror.Key, row)
	}
	switch trouble := shopdb.TroubleOf(err); {
	case err == nil:
		reading.Try = &try
		return reading
	case trouble == shopdb.Busy:
		return w.failure(task, try, order.RowLocked, err)
	case trouble == shopdb.Outage && !errors.Is(err, errRequestRefused):
		return w.failure(task, try, order.ShopAway, err)
	}
	return w.failure(task, try, order.CloseRefused, err)
}

func (w *Worker) failure(task postgres.Task, try order.CloseTry, cause order.CloseCause, err error) order.Op {
	if cause == order.CloseRefused {
		w.Log.Warn("a row could not be closed",
			zap.String("order_id", task.Order.ID), zap.Int("attempt", try.Closing.Failures+1), zap.Error(err))
	}
	return order.CloseFailed{Try: try, Cause: cause, Error: err.Error()}
}
