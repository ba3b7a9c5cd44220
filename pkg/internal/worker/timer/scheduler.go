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
	// claimSlack lets a pass also take what has fallen due since the scheduler read the time.
	claimSlack = 100 * time.Millisecond
	// idleCheck is the longest that a consumer with messages goes without reading the timers.
	idleCheck = time.Second
	// pollEvery is how often a consumer that no message wakes looks for new timers.
	pollEvery = 250 * time.Millisecond
)

// scheduler fires all that is due, and says how long to sleep until the earliest timer.
type scheduler struct {
	*Firer
	// retryWait grows while due timers cannot be claimed, because they are locked, failing or behind the watermark.
	retryWait time.Duration
}

// stepResult is what the scheduler saw before it fired, and when it should run again.
type stepResult struct {
	now time.Time
	// earliest is the time of the earliest timer, or zero for none.
	earliest time.Time
	againAt  time.Time
}

// isDue reports whether a time has come by a moment. A zero time never comes.
func isDue(at, by time.Time) bool { return !at.IsZero() && !at.After(by) }

func (s *scheduler) step(ctx context.Context) (stepResult, error) {
	wakes, control, err := s.DB.Timers.NextWake(ctx, s.Engine.Scope())
	if err != nil {
		return stepResult{againAt: s.backOff()}, err
	}
	now := control.Now
	result := stepResult{now: now, earliest: wakes.Next, againAt: now.Add(idleCheck)}
	if isDue(wakes.Next, now) {
		p := pass{
			Firer:  s.Firer,
			source: order.FromTimer,
			dueBy:  now,
			slack:  claimSlack,
			stopAt: time.Now().Add(burstSlice),
		}
		fired, err := p.run(ctx, control)
		switch {
		case err != nil:
			return stepResult{againAt: s.backOff()}, err
		case fired.Claimed > len(fired.Failed):
			s.retryWait = 0
			result.againAt = now
		default:
			result.againAt = s.backOff()
		}
	} else {
		s.retryWait = 0
	}
	// A timer that cannot be claimed must not delay one that falls due during the back-off.
	if !wakes.Upcoming.IsZero() && wakes.Upcoming.Before(result.againAt) {
		result.againAt = wakes.Upcoming
	}
	return result, nil
}

func (s *scheduler) backOff() time.Time {
	s.retryWait = min(max(2*s.retryWait, 2*time.Millisecond), idleCheck/2)
	return s.DB.Now().Add(s.retryWait)
}

// Poll fires timers on time with no message to say when, until ctx ends. It asks
// the database nothing while needed returns false, which means that messages can be relied on.
func (f *Firer) Poll(ctx context.Context, needed func() bool) {
	s := scheduler{Firer: f}
	failures := loop.FailureLog{Log: f.Log, What: "firing timers"}
	var wait time.Duration
	for loop.Sleep(ctx, wait, nil) {
		wait = pollEvery
		if !needed() {
			continue
		}
		result, err := s.step(ctx)
		if ctx.Err() == nil {
			failures.Report(err)
		}
		wait = min(wait, result.againAt.Sub(f.DB.Now()))
	}
}
