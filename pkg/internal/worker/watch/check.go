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

// Checkup is what `watch check` has to say, a line at a time.
type Checkup struct {
	Out io.Writer
	// World gives the time, the flows and the policies by which deadlines are worked out.
	World  order.World
	Failed bool
}

func (c *Checkup) say(mark, format string, args ...any) {
	c.Failed = c.Failed || mark == "FAIL"
	fmt.Fprintf(c.Out, "  %-4s  %s\n", mark, strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", "\n        "))
}

// Check tries all that a watch would do, and changes no row.
func (c *Checkup) Check(ctx context.Context, w *Watch) {
	fmt.Fprintf(c.Out, "Watch %s, in %s mode\n", w.Name, w.Mode)
	if _, err := w.Shop.ReadOnly(ctx); err != nil {
		c.say("FAIL", "url: cannot connect: %v", err)
		return
	}
	for _, name := range w.Tables {
		rows, err := w.Shop.Rows(ctx, w.Watch, name)
		if err == nil {
			err = c.table(ctx, newTable(w, rows))
		}
		if err != nil {
			c.say("FAIL", "%v", err)
		}
	}
}

func (c *Checkup) table(ctx context.Context, t *table) error {
	last, err := t.Last(ctx)
	if err != nil {
		return err
	}
	c.say("ok", "%s can be read, and has every column that is named", t.Name)
	c.closing(ctx, t, append(last, shopdb.Row{})[0])
	c.indexes(t)
	if len(last) > 0 && t.Since != nil && t.Since.Kind == shopdb.WallTime && t.Key.Kind == shopdb.Integer {
		c.zone(t, last[0])
	}
	inUse, err := t.w.Shop.StatusesInUse(ctx, t.Table, t.Status)
	for _, s := range inUse {
		if _, listed := t.statusOf[s.Value]; !listed {
			c.say("warn", "statuses: %q is not listed (%d recent rows); a row that takes it has its timer stopped", s.Value, s.Rows)
		}
	}
	return cmp.Or(err, c.openRows(ctx, t))
}

func (c *Checkup) closing(ctx context.Context, t *table, sample shopdb.Row) {
	mark, before := "FAIL", ""
	if !t.w.Live() {
		mark, before = "warn", "before going live, mend "
	}
	problems := t.Rehearse(ctx, sample)
	if err := t.FitForLive(ctx); err != nil {
		problems = []error{err}
	}
	for _, problem := range problems {
		c.say(mark, "%s%v", before, problem)
	}
	switch {
	case problems != nil:
	case t.w.Close.Request.URL != "":
		c.say("warn", "close.request was not called. Make sure that it refuses an order that is paid; several shops' do not")
	case len(t.w.Close.Set) == 0:
		c.say("warn", "close: is not given, and going live needs it")
	case len(t.w.Close.Then) == 0:
		c.say("warn", "close.set would run, but with no close.then nothing gives back stock or coupons, unless a subscriber does")
	default:
		c.say("ok", "close.set and %d then statements would run, with this user's rights", len(t.w.Close.Then))
	}
}

func (c *Checkup) indexes(t *table) {
	if !t.HasIndex(t.Status, t.Key) {
		c.say("warn", "with no index on the status, finding the open rows reads the whole table. Add:\n%s", t.IndexAdvice(t.Status, t.Key))
	}
	opensWhenMade := slices.Equal(t.w.open, []string{t.w.flow.Initial})
	if t.Since != nil && t.Since.Kind != shopdb.Text && !t.findsByTime() && (!t.findsByKey() || !opensWhenMade) {
		c.say("warn", "a row that has just opened cannot be found by its key, and waits for the next full pass. Add:\n%s", t.IndexAdvice(t.Status, t.Since))
	}
}

// zone goes by the newest row, which in a shop that is trading is minutes old.
func (c *Checkup) zone(t *table, newest shopdb.Row) {
	since, err := scalar.ParseTime(newest.Text(t.Since), t.w.Zone)
	switch age := c.World.Now.Sub(since); {
	case err != nil:
	case age < -5*time.Minute:
		c.say("warn", "time_zone looks wrong: read in %s, the newest row's %s is %s in the future, so rows would close late",
			t.w.Zone, t.Since.Name, scalar.Duration(-age.Round(time.Minute)))
	case age > 25*time.Minute && age < 26*time.Hour:
		c.say("warn", "time_zone may be wrong: read in %s, the newest row is %s old. If the shop has had an order since, rows would close early",
			t.w.Zone, scalar.Duration(age.Round(time.Minute)))
	case age <= 25*time.Minute:
		c.say("ok", "time_zone %s fits the newest row", t.w.Zone)
	}
}

// openRows works out each open row's deadline as the watch would.
func (c *Checkup) openRows(ctx context.Context, t *table) error {
	var (
		open, ignored, overdue int
		oldest                 time.Time
		problems               pass
	)
	err := t.eachOpenPage(ctx, nil, new(time.Duration), func(rows []shopdb.Row) error {
		for _, row := range rows {
			f, problem, err := t.reading(ctx, row.Key, &row)
			if err != nil {
				return err
			}
			mirror := &order.Case{ID: t.orderID(row)}
			if problem == nil {
				problem = c.World.Apply(mirror, order.Input{OrderID: mirror.ID, Op: f}).Err
			}
			switch o := mirror.Order; {
			case problem != nil:
				problems.report(t, row.Key, problem)
			case o == nil:
				ignored++
			case !o.Deadline.IsZero() && !o.Deadline.After(c.World.Now):
				if overdue++; oldest.IsZero() || o.Deadline.Before(oldest) {
					oldest = o.Deadline
				}
			}
			open++
		}
		return nil
	})
	if err != nil {
		return err
	}
	if problems.Unreadable > 0 {
		mark := "warn"
		if problems.Unreadable == open {
			mark = "FAIL"
		}
		c.say(mark, "%d open rows cannot be read, and would get no timer; row %q: %s", problems.Unreadable, problems.Problems[0].Key, problems.Problems[0].Error)
	}
	if ignored > 0 {
		c.say("ok", "%d open rows are from before ignore_before, and are left alone", ignored)
	}
	if overdue == 0 {
		c.say("ok", "%d rows are open, and going live would close 0 at once", open)
	} else {
		c.say("warn", "%d rows are open, and going live would close %d at once, the oldest due since %s; ignore_before leaves old ones alone",
			open, overdue, oldest.Format(time.DateOnly))
	}
	return nil
}
