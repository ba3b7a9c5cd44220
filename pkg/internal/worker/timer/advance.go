package timer

import (
	"context"
	"slices"
	"time"

	"github.com/lapse/lapse/pkg/internal/loop"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/scalar"
)

// Agenda tells of one kind of work that a test clock must not jump over: when it
// is next due, or zero for never, and whether some is under way.
type Agenda func(context.Context) (next time.Time, underWay bool, err error)

// advancePatience is how long Advance waits at one moment for the consumers.
const advancePatience = 30 * time.Second

// Advancer moves a test clock.
type Advancer struct {
	*Firer
	// Chores are passes that this process makes itself at each moment.
	Chores []func(context.Context) (more bool, err error)
	// Agendas are the work beside the timers.
	Agendas []Agenda
}

// Advance moves the clock on, stopping at each moment that has work until that
// is done, and gives the new time.
func (a *Advancer) Advance(ctx context.Context, span scalar.Duration) (time.Time, error) {
	if span == scalar.Never {
		return time.Time{}, order.Invalidf("by", "cannot be never")
	}
	for by, movedAt := span.Std().Round(time.Microsecond), time.Now(); ; {
		now, next, err := a.work(ctx)
		switch {
		case err != nil:
			return now, err
		case !next.IsZero() && !next.After(now):
			if time.Since(movedAt) > advancePatience {
				return now, order.Errorf(order.Unavailable, "the clock stopped at %s with %s to go: what is due there was not done within %s",
					now.Format(time.RFC3339), scalar.Duration(by), advancePatience)
			}
			loop.Sleep(ctx, 10*time.Millisecond, nil)
			continue
		case by == 0:
			return now, nil
		}
		step := by
		if !next.IsZero() {
			step = min(by, next.Sub(now))
		}
		if err := a.DB.MoveClock(ctx, step); err != nil {
			return now, err
		}
		by, movedAt = by-step, time.Now()
	}
}

// work does what this process can of the work that is due, and finds the next.
func (a *Advancer) work(ctx context.Context) (now, next time.Time, err error) {
	wakes, c, err := a.DB.Timers.NextWake(ctx, a.Engine.Scope())
	if now, next = c.Now, wakes.Next; err != nil {
		return now, next, err
	} else if !c.TestClock {
		return now, next, order.Errorf(order.Conflict, "this installation has the real clock; one that moves needs a new schema, created with clock.mode test")
	}
	if !next.IsZero() && !next.After(now) {
		_, err := (&pass{Firer: a.Firer, source: order.FromTimer, dueBy: now}).run(ctx, c)
		return now, next, err
	}
	for _, chore := range a.Chores {
		if _, err := chore(ctx); err != nil {
			return now, next, err
		}
	}
	// The timers again, last: work that ends while it is asked about may start one.
	timers := func(ctx context.Context) (time.Time, bool, error) {
		wakes, _, err := a.DB.Timers.NextWake(ctx, a.Engine.Scope())
		return wakes.Next, false, err
	}
	for _, agenda := range append(slices.Clip(a.Agendas), timers) {
		at, underWay, err := agenda(ctx)
		if err != nil || underWay {
			return now, now, err
		} else if !at.IsZero() && (next.IsZero() || at.Before(next)) {
			next = at
		}
	}
	return now, next, nil
}
