package loop_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/lapse/lapse/pkg/internal/loop"
)

var errDown = errors.New("down")

type outcome struct {
	more, ring bool
	err        error
}

func TestJobTimesItsNextPassByTheLast(t *testing.T) {
	const every = time.Minute
	for name, c := range map[string]struct {
		first outcome
		want  time.Duration
	}{
		"nothing left":           {outcome{}, every},
		"work left":              {outcome{more: true}, 0},
		"rung during the pass":   {outcome{ring: true}, 0},
		"failed":                 {outcome{err: errDown}, 2 * time.Second},
		"failed, and not rushed": {outcome{more: true, ring: true, err: errDown}, 2 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, stop := context.WithCancel(t.Context())
				defer stop()
				var passes []time.Duration
				start := time.Now()
				bell := loop.NewNotifier()
				loop.Job{Every: every, Wake: bell, Pass: func(context.Context) (bool, error) {
					passes = append(passes, time.Since(start))
					if len(passes) == 2 {
						stop()
					}
					if c.first.ring {
						bell.Notify()
					}
					return c.first.more, c.first.err
				}}.Run(ctx, zap.NewNop())
				if want := []time.Duration{0, c.want}; !slices.Equal(passes, want) {
					t.Errorf("passes at %v, want %v", passes, want)
				}
			})
		})
	}
}

func TestRingsThatComeTogetherWakeOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		bell := loop.NewNotifier()
		bell.Notify()
		bell.Notify()
		for _, want := range []time.Duration{0, time.Hour} {
			if !loop.Sleep(t.Context(), time.Hour, bell) || time.Since(start) != want {
				t.Errorf("woke after %v, want %v", time.Since(start), want)
			}
		}
	})
}

func TestSleepEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if start := time.Now(); loop.Sleep(ctx, time.Hour, nil) || time.Since(start) != time.Second {
			t.Errorf("slept for %v, or took the context for live", time.Since(start))
		}
	})
}

func TestLastingTroubleIsLoggedTwiceAMinuteAndAtItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		core, logs := observer.New(zap.InfoLevel)
		failures := loop.FailureLog{Log: zap.New(core), What: "the scan"}
		failures.Report(nil)
		for range 60 {
			failures.Report(errDown)
			time.Sleep(time.Second)
		}
		failures.Report(nil)
		failures.Report(nil)
		failures.Report(errDown)
		var got []string
		for _, line := range logs.All() {
			got = append(got, line.Message)
		}
		const failed = "the scan failed and will be tried again"
		if want := []string{failed, failed, "the scan works again", failed}; !slices.Equal(got, want) {
			t.Errorf("logged %q, want %q", got, want)
		}
	})
}

func TestPoolRunsNoMoreThanItsSize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		pool := loop.NewPool(2)
		for range 5 {
			pool.Go(func() { time.Sleep(time.Second) })
		}
		pool.Wait()
		if took := time.Since(start); took != 3*time.Second {
			t.Errorf("five calls of a second took %v in two slots", took)
		}
		if pool.Free() != 2 || len(pool.Wake) != 1 {
			t.Errorf("afterwards %d slots are free and %d rings wait", pool.Free(), len(pool.Wake))
		}
	})
}

func TestPrioritySlowsOtherWorkButNeverStopsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var priority loop.Priority
		waited := func() time.Duration {
			start := time.Now()
			priority.Yield(t.Context())
			return time.Since(start)
		}
		if d := waited(); d != 0 {
			t.Errorf("waited %v with no claim", d)
		}
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		priority.Claim()
		go func() {
			for loop.Sleep(ctx, 10*time.Millisecond, nil) {
				priority.Claim()
			}
		}()
		if d := waited(); d == 0 || d > 2*time.Second {
			t.Errorf("waited %v in a backlog", d)
		}
		time.Sleep(time.Minute)
		if d := waited(); d != 0 {
			t.Errorf("waited %v in a backlog that never ends", d)
		}
	})
}
