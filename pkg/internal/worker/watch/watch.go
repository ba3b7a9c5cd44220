// Package watch mirrors the open rows of a shop's own table as orders, and closes the
// rows whose mirrors time out. The row decides: a mirror only ever follows it.
package watch

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"go.uber.org/zap"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/adapter/shopdb"
	"github.com/lapse/lapse/pkg/internal/config"
	"github.com/lapse/lapse/pkg/internal/engine"
	"github.com/lapse/lapse/pkg/internal/loop"
	"github.com/lapse/lapse/pkg/internal/order"
)

// Watch is one watch's settings, made sense of.
type Watch struct {
	config.Watch
	Shop *shopdb.DB

	flow *order.Flow
	// closesTo is the flow's status that a close gives, and open are those that time out to it.
	closesTo string
	open     []string
	statuses map[string][]string // by the flow's own spelling

	mu     sync.Mutex
	tables []*table
}

// New checks the settings against the flows. It does not connect yet.
func New(settings config.Watch, flows *order.Flows) (w *Watch, err error) {
	w = &Watch{Watch: settings, statuses: map[string][]string{}}
	if w.flow, err = flows.Find(settings.Flow); err != nil {
		return nil, err
	}
	value := settings.ClosingValue()
	for name, values := range settings.Statuses {
		status, known := w.flow.Status(name)
		if !known {
			return nil, fmt.Errorf("statuses.%s: is not a status of the flow %s", name, w.flow.Name)
		}
		w.statuses[status] = append(w.statuses[status], values...)
		if slices.Contains(values, value) || value == "" && status == w.flow.Cancelled {
			w.closesTo = status
		}
	}
	if w.closesTo == "" {
		return nil, fmt.Errorf("statuses: must list the value that a closed row has, %s", cmp.Or(value, "under "+w.flow.Cancelled))
	}
	w.open = w.flow.TimesOutTo(w.closesTo)
	if !slices.ContainsFunc(w.open, func(status string) bool { return len(w.statuses[status]) > 0 }) {
		return nil, fmt.Errorf("statuses: lists none that times out to %s; the flow's are %v", w.closesTo, w.open)
	}
	w.Shop, err = shopdb.Open(settings.URL.Reveal())
	return w, err
}

// inspect reads the tables' columns, once, and again after forget.
func (w *Watch) inspect(ctx context.Context) ([]*table, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.tables != nil {
		return w.tables, nil
	}
	var tables []*table
	for _, name := range w.Tables {
		rows, err := w.Shop.Rows(ctx, w.Watch, name)
		if err == nil && w.Live() {
			err = rows.FitForLive(ctx)
		}
		if err != nil {
			return nil, err
		}
		tables = append(tables, newTable(w, rows))
	}
	w.tables = tables
	return tables, nil
}

// forget is for after a failure, since the tables or the server may have changed.
func (w *Watch) forget() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tables = nil
}

// Worker does a watch's work. One process at a time reads the table, and all close its rows.
type Worker struct {
	*Watch
	DB     *postgres.DB
	Engine *engine.Engine
	// Caller makes the calls of close.request.
	Caller *http.Client
	Log    *zap.Logger

	// oneBatch keeps this process's own transactions from deadlocking on the shop's stock.
	oneBatch      sync.Mutex
	closeFailures struct {
		sync.Mutex
		loop.FailureLog
		last error
	}
}

const readLease = 5 * time.Second

// Run works until ctx ends.
func (w *Worker) Run(ctx context.Context) {
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() { w.closing().Run(ctx) })
	holder := uuid.NewString()
	stop := func() {}
	reading := false
	loop.Job{Name: "taking turns at reading the table", Every: readLease / 5, Pass: func(ctx context.Context) (bool, error) {
		ours, err := w.DB.Watches.Lease(ctx, w.Name, holder, w.Live(), readLease)
		if ours && !reading {
			turn, cancel := context.WithCancel(ctx)
			stop = cancel
			group.Go(func() { w.read(turn) })
		} else if !ours {
			stop()
		}
		reading = ours
		return false, err
	}}.Run(ctx, w.Log)
	stop()
	w.release(ctx, holder)
}

func (w *Worker) release(ctx context.Context, holder string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = w.DB.Watches.Release(ctx, w.Name, holder) // or else the lease runs out
}

// ReadOnce makes a whole pass, for --cron --once. Beside a process that holds the
// lease in another mode, it would flip every mirror, so it leaves the reading to that.
func (w *Worker) ReadOnce(ctx context.Context) error {
	holder := uuid.NewString()
	if ours, err := w.DB.Watches.Lease(ctx, w.Name, holder, w.Live(), readLease); !ours {
		return err
	}
	defer w.release(ctx, holder)
	_, err := w.fullPass(ctx)
	if err == nil {
		_, err = w.leftPass(ctx)
	}
	return cmp.Or(err, w.DB.Watches.MarkPass(ctx, w.Name, err))
}

// CloseOnce closes the rows that are due, for --cron --once.
func (w *Worker) CloseOnce(ctx context.Context) error {
	_, err := w.closing().Drain(ctx)
	w.closeFailures.Lock()
	defer w.closeFailures.Unlock()
	return cmp.Or(err, w.closeFailures.last)
}
