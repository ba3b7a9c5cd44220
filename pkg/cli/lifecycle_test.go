package cli

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"github.com/lapse/lapse/pkg/internal/config"
)

func appStoppingWithin(timeout time.Duration) *app {
	return &app{
		program: &program{},
		log:     zap.NewNop(),
		cfg:     &config.Config{Shutdown: config.Shutdown{Timeout: timeout}},
	}
}

func TestFailedPartStopsTheStagesInReverse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stopped []int
		failure := errors.New("failure")
		err := appStoppingWithin(time.Minute).serve(t.Context(), func(_ context.Context, l *lifecycle) error {
			for i := range 3 {
				l.newStage().run(func(ctx context.Context) {
					<-ctx.Done()
					time.Sleep(time.Duration(i) * time.Second) // stopped together, they would end in the other order
					stopped = append(stopped, i)
				})
			}
			l.newStage().require(func(context.Context) error { return failure })
			return nil
		})
		if !errors.Is(err, failure) || !slices.Equal(stopped, []int{2, 1, 0}) {
			t.Errorf("got %v after stopping %v", err, stopped)
		}
	})
}

func TestStuckPartHoldsUpAStopOnlyUntilTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, signal := context.WithCancel(t.Context())
		stuck := make(chan struct{})
		start := time.Now()
		defer close(stuck)
		var below *stage
		err := appStoppingWithin(10*time.Second).serve(ctx, func(_ context.Context, l *lifecycle) error {
			below = l.newStage()
			l.newStage().run(func(context.Context) { <-stuck })
			signal()
			return nil
		})
		if err != nil || time.Since(start) != 10*time.Second || below.ctx.Err() == nil {
			t.Errorf("got %v after %s, with the stage below at %v", err, time.Since(start), below.ctx.Err())
		}
	})
}
