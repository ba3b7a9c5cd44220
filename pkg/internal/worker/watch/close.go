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
	closeLanes = 3
	// rowsPerTry are leased at once.
	rowsPerTry = 200
	// rowsPerTransaction share a transaction of the shop's.
	rowsPerTransaction = 25
	tryTimeout         = 8 * time.Second
)

func (w *Worker) party() expiry.Party { return expiry.Party{Kind: expiry.Watch, Name: w.Name} }

// closeQueue is the queue of rows whose mirrors are in the phase closing.
func (w *Worker) closeQueue() *work.Queue {
	q := &work.Queue{
		DB:     w.DB,
		Engine: w.Engine,
		Log:    w.Log,
		Party:  w.party(),
		Lanes:  closeLanes,
		Batch:  rowsPerTry,
		Limit:  tryTimeout,
		Poll:   50 * time.Millisecond,
		// A pause stops no cancel that someone asked for, and a mirror goes on following its row.
		DuringPause: true,
		// A process closes nothing unless its mode is that of the process that reads the table.
		Ready: func(ctx context.Context) (bool, error) { return w.DB.Watches.HasMode(ctx, w.Name, w.Live()) },
		Try:   w.tryClosing,
	}
	if w.closesByRequest() {
		q.Batch = 1
		q.Limit += requestTimeout
	}
	return q
}

func (w *Worker) closesByRequest() bool { return w.Live() && w.Close.Request.URL != "" }

func rowKey(task postgres.Task) string { return task.Order.State.Mirror.Key }

// tryClosing closes the rows that are due, and gives what each row then says.
func (w *Worker) tryClosing(ctx context.Context, tasks []postgres.Task) []order.Input {
	// A close that has begun is finished, even in a shutdown.
	deadline, _ := ctx.Deadline()
	ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), deadline)
	defer cancel()

	byTable := map[string][]postgres.Task{}
	for _, task := range tasks {
		name := task.Order.State.Mirror.Table
		byTable[name] = append(byTable[name], task)
	}
	tables, loadErr := w.loadTables(ctx)
	var results []order.Input
	for name, tasks := range byTable {
		t := findTable(tables, name)
		if t == nil {
			// Another process may have the table. If none does, the one that reads the rows stops the timer.
			cause := cmp.Or(loadErr, fmt.Errorf("this process's settings do not name the table %s", name))
			for _, task := range tasks {
				results = append(results, watchInput(task.Order.ID, closeFailed(tryOf(task), order.ShopAway, cause)))
			}
			continue
		}
		outcomes := w.closeRows(ctx, t, tasks)
		for _, task := range tasks {
			results = append(results, watchInput(task.Order.ID, w.resultOf(ctx, t, task, outcomes[rowKey(task)])))
		}
	}
	w.reportOutage(outageAmong(results))
	return results
}

// outageAmong gives the last failure to reach the shop, or nil if there was none.
func outageAmong(results []order.Input) (outage error) {
	for _, result := range results {
		failed, isFailure := result.Op.(order.CloseFailed)
		if isFailure && failed.Cause == order.ShopAway {
			outage = errors.New(failed.Error)
		}
	}
	return outage
}

// isDue is the re-check of a row just before it is closed.
func (w *Worker) isDue(t *table, task postgres.Task, row shopdb.Row) bool {
	reading, _ := t.readState(row.Key, &row)
	if !w.Live() || reading.Row != order.RowOpen || t.orderID(row) != task.Order.ID {
		return false
	}
	return task.Order.MayCloseRow(w.flow, order.RowCheck{
		Now:       w.DB.Now(),
		Paused:    task.Paused,
		Digest:    reading.Digest,
		Unapplied: task.Unapplied,
	})
}

// closeRows gives the outcome of each task, by its row's key.
func (w *Worker) closeRows(ctx context.Context, t *table, tasks []postgres.Task) map[string]shopdb.Outcome {
	taskOf := make(map[string]postgres.Task, len(tasks))
	var firstTries, repeats []string
	for _, task := range tasks {
		taskOf[rowKey(task)] = task
		if task.Rank == expiry.Repeat {
			repeats = append(repeats, rowKey(task))
		} else {
			firstTries = append(firstTries, rowKey(task))
		}
	}
	isDue := func(row shopdb.Row) bool { return w.isDue(t, taskOf[row.Key], row) }
	outcomes := make(map[string]shopdb.Outcome, len(tasks))

	if !w.Live() || w.closesByRequest() {
		// In shadow mode no row is due, so the rows are only read.
		rows, err := t.Read(ctx, slices.Concat(firstTries, repeats))
		for key := range taskOf {
			row := rows[key]
			if row != nil && isDue(*row) {
				outcomes[key] = w.closeByRequest(ctx, t, *row)
			} else {
				outcomes[key] = shopdb.Outcome{Row: row, Err: err}
			}
		}
		return outcomes
	}

	for keys := range slices.Chunk(firstTries, rowsPerTransaction) {
		w.oneBatch.Lock()
		maps.Copy(outcomes, t.Close(ctx, shopdb.Closing{Keys: keys, At: w.DB.Now(), Due: isDue}))
		w.oneBatch.Unlock()
	}
	// Each repeat goes alone, so that another wait for a lock delays no other row.
	for _, key := range repeats {
		maps.Copy(outcomes, t.Close(ctx, shopdb.Closing{Keys: []string{key}, At: w.DB.Now(), Due: isDue}))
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
	if outcome.Err != nil {
		return w.failureOf(task, try, outcome.Err)
	}
	reading, _, err := t.readWithDetails(ctx, rowKey(task), t.rowOfOrder(outcome.Row, task.Order.ID))
	if err != nil {
		return w.failureOf(task, try, err)
	}
	reading.Try = &try
	return reading
}

// failureOf sorts the error of a try, and logs it if it is the row's own fault.
func (w *Worker) failureOf(task postgres.Task, try order.CloseTry, err error) order.CloseFailed {
	trouble := shopdb.TroubleOf(err)
	if trouble == shopdb.Busy {
		return closeFailed(try, order.RowLocked, err)
	}
	if trouble == shopdb.Outage && !errors.Is(err, errRequestRefused) {
		return closeFailed(try, order.ShopAway, err)
	}
	w.Log.Warn("a row could not be closed",
		zap.String("order_id", task.Order.ID), zap.Int("attempt", try.Closing.Failures+1), zap.Error(err))
	return closeFailed(try, order.CloseRefused, err)
}

func closeFailed(try order.CloseTry, cause order.CloseCause, err error) order.CloseFailed {
	return order.CloseFailed{Try: try, Cause: cause, Error: err.Error()}
}
