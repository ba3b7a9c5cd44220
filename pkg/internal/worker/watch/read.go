package watch

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lapse/lapse/pkg/internal/adapter/shopdb"
	"github.com/lapse/lapse/pkg/internal/loop"
)

// A pass that kept the shop's server busy for a time rests this many times as long, so
// that all of them together take under 5% of a core.
const (
	fullRest = 40
	leftRest = 80
	// lateCommit is how long after its key or time was chosen a quick pass still finds a row.
	lateCommit = 5 * time.Second
)

// read keeps the mirrors up with the rows, for as long as this process has the lease.
func (w *Worker) read(ctx context.Context) {
	var (
		group   sync.WaitGroup
		failure atomic.Pointer[error] // of the last full pass
		quick   = quickPasses{Worker: w, marks: map[string][]*string{}}
	)
	defer group.Wait()
	group.Go(func() {
		w.repeat(ctx, "reading the open rows", func(ctx context.Context) (time.Time, error) {
			next, err := w.fullPass(ctx)
			failure.Store(&err)
			return next, err
		})
	})
	group.Go(func() { w.repeat(ctx, "reading closed rows again", w.leftPass) })
	loop.Job{Name: "looking for new rows", Every: w.Interval, Pass: func(ctx context.Context) (bool, error) {
		err := quick.pass(ctx)
		shown := cmp.Or(err, *cmp.Or(failure.Load(), new(error)))
		if err != nil {
			w.forget()
		}
		return false, cmp.Or(err, w.DB.Watches.MarkPass(ctx, w.Name, shown))
	}}.Run(ctx, w.Log)
}

// repeat runs a pass when it asks to be, by the installation's clock, so that one follows each jump of a test clock.
func (w *Worker) repeat(ctx context.Context, name string, pass func(context.Context) (next time.Time, err error)) {
	var next time.Time
	failures := loop.FailureLog{Log: w.Log, What: name}
	for more := true; more; more = loop.Sleep(ctx, 50*time.Millisecond, nil) {
		if w.DB.Now().Before(next) {
			continue
		}
		var err error
		if next, err = pass(ctx); ctx.Err() != nil {
			return
		} else if failures.Report(err); err != nil {
			next = w.DB.Now().Add(max(w.Interval, time.Second))
			w.forget()
		}
	}
}

// rested counts from the start of a pass, so that the time of a test clock's jump counts too.
func (p *pass) rested(began time.Time, times time.Duration) time.Time {
	return p.StartedAt.Add(time.Since(began) + max(p.Interval, times*p.spent))
}

func (w *Worker) fullPass(ctx context.Context) (next time.Time, err error) {
	began := time.Now()
	p, err := w.newPass(ctx)
	if err == nil {
		err = p.everyOpen(ctx)
	}
	if err != nil {
		return next, err
	}
	p.FreshUntil = p.rested(began, fullRest)
	return p.FreshUntil, w.DB.Watches.MarkFullPass(ctx, w.Name, p.FullPass)
}

func (w *Worker) leftPass(ctx context.Context) (next time.Time, err error) {
	began := time.Now()
	p, err := w.newPass(ctx)
	if err == nil {
		err = p.everyLeft(ctx)
	}
	return p.rested(began, leftRest), err
}

// quickPasses find new rows between full passes: by their time where an index allows
// it, and otherwise by a key that counts up.
type quickPasses struct {
	*Worker
	marks map[string][]*string // each table's highest key at the last few passes
}

func (q *quickPasses) pass(ctx context.Context) error {
	p, err := q.newPass(ctx)
	for _, t := range p.tables {
		switch {
		case err != nil:
		case t.findsByTime():
			err = q.byTime(ctx, p, t)
		case t.findsByKey():
			err = q.byKey(ctx, p, t)
		}
	}
	return err
}

func (t *table) findsByTime() bool {
	return t.Since != nil && t.Since.Kind != shopdb.Text && t.HasIndex(t.Status, t.Since)
}

func (t *table) findsByKey() bool { return t.Key.Kind == shopdb.Integer && t.HasIndex(t.Key) }

func (q *quickPasses) byTime(ctx context.Context, p *pass, t *table) error {
	for _, status := range t.openValues {
		rows, err := t.Page(ctx, shopdb.Page{Status: status, Since: p.StartedAt.Add(-q.Interval - lateCommit), Limit: 10 * pageSize})
		if err == nil && len(rows) > 0 {
			err = p.meet(ctx, t, rows)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (q *quickPasses) byKey(ctx context.Context, p *pass, t *table) error {
	last, err := t.Last(ctx)
	if err != nil {
		return err
	}
	var mark *string
	if len(last) > 0 {
		mark = &last[0].Key
	}
	marks := q.marks[t.Name]
	marks = append(marks, mark)
	q.marks[t.Name] = marks[max(len(marks)-1-int(lateCommit/q.Interval), 0):]
	return t.eachOpenPage(ctx, marks[0], &p.spent, func(rows []shopdb.Row) error { return p.meet(ctx, t, rows) })
}
