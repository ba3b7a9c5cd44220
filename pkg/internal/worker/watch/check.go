package watch

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/lapse/lapse/pkg/internal/adapter/shopdb"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/scalar"
)

// Checker is `watch check`. It prints a line for each thing that it tries.
type Checker struct {
	Out io.Writer
	// World gives the time, the flows and the policies by which deadlines are worked out.
	World order.World
	// Failed says that a watch would not work as it is.
	Failed bool
}

// verdict begins each line of a check.
type verdict string

const (
	good    verdict = "ok"
	warning verdict = "warn"
	failure verdict = "FAIL"
)

func (c *Checker) print(v verdict, format string, args ...any) {
	if v == failure {
		c.Failed = true
	}
	indented := strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", "\n        ")
	fmt.Fprintf(c.Out, "  %-4s  %s\n", v, indented)
}

// Check tries all that a watch would do, and changes no row.
func (c *Checker) Check(ctx context.Context, w *Watch) {
	fmt.Fprintf(c.Out, "Watch %s, in %s mode\n", w.Name, w.Mode)
	if _, err := w.Shop.ReadOnly(ctx); err != nil {
		c.print(failure, "url: cannot connect: %v", err)
		return
	}
	for _, name := range w.Tables {
		if err := c.checkTable(ctx, w, name); err != nil {
			c.print(failure, "%v", err)
		}
	}
}

func (c *Checker) checkTable(ctx context.Context, w *Watch, name string) error {
	t, err := w.openTable(ctx, name)
	if err != nil {
		return err
	}
	last, err := t.Last(ctx)
	if err != nil {
		return err
	}
	c.print(good, "%s can be read, and has every column that is named", t.Name)
	c.checkClose(ctx, t, last)
	c.checkIndexes(t)
	lastIsNewest := last != nil && t.Key.Kind == shopdb.Integer
	if lastIsNewest && t.Since != nil && t.Since.Kind == shopdb.WallTime {
		c.checkZone(t, *last)
	}
	return cmp.Or(c.checkStatuses(ctx, t), c.checkOpenRows(ctx, t))
}

// checkClose is given any row as a sample, or nil if the table is empty.
func (c *Checker) checkClose(ctx context.Context, t *table, sample *shopdb.Row) {
	problems := t.ExplainClose(ctx, sample)
	if err := t.CheckSafeToClose(ctx); err != nil {
		problems = []error{err}
	}
	for _, problem := range problems {
		if t.watch.Live() {
			c.print(failure, "%v", problem)
		} else {
			c.print(warning, "before going live, mend %v", problem)
		}
	}
	if len(problems) > 0 {
		return
	}
	settings := t.watch.Close
	switch {
	case settings.Request.URL != "":
		c.print(warning, "close.request was not called. "+
			"Make sure that it refuses an order that is paid; several shops' do not")
	case len(settings.Set) == 0:
		c.print(warning, "close: is not given, and going live needs it")
	case len(settings.Then) == 0:
		c.print(warning, "close.set would run, but with no close.then nothing gives back stock or coupons, "+
			"unless a subscriber does")
	default:
		c.print(good, "close.set and %d then statements would run, with this user's rights", len(settings.Then))
	}
}

func (c *Checker) checkIndexes(t *table) {
	if !t.HasIndex(t.Status, t.Key) {
		c.print(warning, "with no index on the status, finding the open rows reads the whole table. Add:\n%s",
			t.IndexAdvice(t.Status, t.Key))
	}
	// A row that opens later than it is added, as a ride does, does not have one of the highest keys.
	opensWhenAdded := slices.Equal(t.watch.openStatuses, []string{t.watch.flow.Initial})
	findsNewRows := t.findsNewRowsByTime() || t.findsNewRowsByKey() && opensWhenAdded
	if !findsNewRows && t.Since != nil && t.Since.Kind != shopdb.Text {
		c.print(warning, "a row that has just opened cannot be found by its key, "+
			"and waits for the next full pass. Add:\n%s", t.IndexAdvice(t.Status, t.Since))
	}
}

// checkZone goes by the newest row, which in a shop that is trading is minutes old.
func (c *Checker) checkZone(t *table, newest shopdb.Row) {
	zone := t.watch.Zone
	since, err := scalar.ParseTime(newest.Text(t.Since), zone)
	if err != nil {
		return
	}
	age := c.World.Now.Sub(since)
	switch {
	case age < -5*time.Minute:
		c.print(warning, "time_zone looks wrong: read in %s, the newest row's %s is %s in the future, "+
			"so rows would close late", zone, t.Since.Name, scalar.Duration(-age.Round(time.Minute)))
	case age <= 25*time.Minute:
		c.print(good, "time_zone %s fits the newest row", zone)
	case age < 26*time.Hour: // no two zones are further apart
		c.print(warning, "time_zone may be wrong: read in %s, the newest row is %s old. "+
			"If the shop has had an order since, rows would close early", zone, scalar.Duration(age.Round(time.Minute)))
	}
}

func (c *Checker) checkStatuses(ctx context.Context, t *table) error {
	inUse, err := t.watch.Shop.StatusesInUse(ctx, t.Table, t.Status)
	for _, status := range inUse {
		if _, ok := t.statusOf[status.Value]; !ok {
			c.print(warning, "statuses: %q is not listed (%d recent rows); a row that takes it has its timer stopped",
				status.Value, status.Rows)
		}
	}
	return err
}

// openRowCounts is what going live would make of a table's open rows.
type openRowCounts struct {
	open    int
	ignored int

	overdue        int
	oldestDeadline time.Time

	unreadable      int
	firstUnreadable string // the key
	firstProblem    error
}

func (c *Checker) checkOpenRows(ctx context.Context, t *table) error {
	var counts openRowCounts
	_, err := t.eachOpenPage(ctx, nil, func(rows []shopdb.Row) error {
		for _, row := range rows {
			if err := c.countOpenRow(ctx, t, row, &counts); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if counts.unreadable > 0 {
		v := warning
		if counts.unreadable == counts.open {
			v = failure
		}
		c.print(v, "%d open rows cannot be read, and would get no timer; row %q: %v",
			counts.unreadable, counts.firstUnreadable, counts.firstProblem)
	}
	if counts.ignored > 0 {
		c.print(good, "%d open rows are from before ignore_before, and are left alone", counts.ignored)
	}
	if counts.overdue == 0 {
		c.print(good, "%d rows are open, and going live would close 0 at once", counts.open)
	} else {
		c.print(warning, "%d rows are open, and going live would close %d at once, the oldest due since %s; "+
			"ignore_before leaves old ones alone",
			counts.open, counts.overdue, counts.oldestDeadline.Format(time.DateOnly))
	}
	return nil
}

// countOpenRow works out a row's deadline as the watch would, on a mirror that is not stored.
func (c *Checker) countOpenRow(ctx context.Context, t *table, row shopdb.Row, counts *openRowCounts) error {
	reading, problem, err := t.readWithDetails(ctx, row.Key, &row)
	if err != nil {
		return err
	}
	mirror := &order.Case{ID: t.orderID(row)}
	if problem == nil {
		problem = c.World.Apply(mirror, order.Input{OrderID: mirror.ID, Op: reading}).Err
	}
	counts.open++
	o := mirror.Order
	switch {
	case problem != nil:
		counts.unreadable++
		if counts.firstProblem == nil {
			counts.firstUnreadable = strings.ToValidUTF8(row.Key, "?")
			counts.firstProblem = problem
		}
	case o == nil:
		counts.ignored++
	case !o.Deadline.IsZero() && !o.Deadline.After(c.World.Now):
		counts.overdue++
		if counts.oldestDeadline.IsZero() || o.Deadline.Before(counts.oldestDeadline) {
			counts.oldestDeadline = o.Deadline
		}
	}
	return nil
}
