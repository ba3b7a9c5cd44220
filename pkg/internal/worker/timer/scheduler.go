package timer

import (
	"context"
	"time"

	"github.com/lapse/lapse/pkg/internal/loop"
	"github.com/lapse/lapse/pkg/internal/order"
)

const (
	// burstSlice is how long a burst may keep the scheduler from its messages.
	burstSlice = 2 * time.Second
	// claimSlack lets a pass also take what has fallen due since it looked.
	claimSlack = 100 * time.Millisecond
	// idleCheck is the longest that a consumer with messages goes without looking.
	idleCheck = time.Second
	// pollEvery is how often a consumer that no message wakes looks for new timers.
	pollEvery = 250 * time.Millisecond
)

// scheduler fires all that is due, and sleeps until the earliest timer.
type scheduler struct {
	*Firer
	// stuck grows while due timers cannot be claimed: locked, failing or held off.
	stuck time.Duration
}

// look is what the scheduler saw before it fired.
type look struct {
	now    time.Time
	next   time.Time // the earliest timer, or zero
	wakeAt time.Time // when to look again
}

func (s *scheduler) step(ctx context.Context) (look, error) {
	wakes, control, err := s.DB.Timers.NextWake(ctx, s.Engine.Scope())
	if err != nil {
		return look{wakeAt: s.backOff()}, err
	}
	l := look{now: control.Now, next: wakes.Next, wakeAt: control.Now.Add(idleCheck)}
	if !l.next.IsZero() && !l.next.After(l.now) {
		p := pass{Firer: s.Firer, source: order.FromTimer, dueBy: l.now, slack: claimSlack, stopAt: time.Now().Add(burstSlice)}
		switch result, err := p.run(ctx, control); {
		case err != nil:
			return look{wakeAt: s.backOff()}, err
		case result.Claimed > len(result.Failed):
			s.stuck, l.wakeAt = 0, l.now
		default:
			l.wakeAt = s.backOff()
		}
	} else {
		s.stuck = 0
	}
	// A timer that is stuck delays no other.
	if !wakes.Upcoming.IsZero() && wakes.Upcoming.Before(l.wakeAt) {
		l.wakeAt = wakes.Upcoming
	}
	return l, nil
}

func (s *scheduler) backOff() time.Time {
	s.stuck = min(max(2*s.stuck, 2*time.Millisecond), idleCheck/2)
	return s.DB.Now().Add(s.stuck)
}

// Poll fires timers on time with no message to say when, until ctx ends. It asks
// the database nothing while needed says that messages can be relied on.
func (f *Firer) Poll(ctx context.Context, needed func() bool) {
	s, failures := scheduler{Firer: f}, loop.FailureLog{Log: f.Log, What: "firing timers"}
	for wait := time.Duration(0); loop.Sleep(ctx, wait, nil); {
		if wait = pollEvery; !needed() {
			continue
		}
		l, err := s.step(ctx)
		if ctx.Err() == nil {
			failures.Report(err)
		}
		wait = min(wait, l.wakeAt.Sub(f.DB.Now()))
	}
}
