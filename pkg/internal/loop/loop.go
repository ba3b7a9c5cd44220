// Package loop runs the background jobs: each is one pass, done again and again.
package loop

import (
	"context"
	"time"

	"go.uber.org/zap"
)

// Notifier wakes a loop before its time. Notifications that come together count as one.
type Notifier chan struct{}

// NewNotifier makes a Notifier that remembers one notification.
func NewNotifier() Notifier { return make(Notifier, 1) }

// Notify never blocks.
func (n Notifier) Notify() {
	select {
	case n <- struct{}{}:
	default:
	}
}

// Job is a pass and how often to run it.
type Job struct {
	Name  string
	Every time.Duration
	Wake  Notifier // optional
	// Pass reports whether it left work that should be taken up at once.
	Pass func(context.Context) (more bool, err error)
}

// retryAfter is the longest wait after a pass that failed.
const retryAfter = 2 * time.Second

// Run does passes until ctx ends, the first at once.
func (j Job) Run(ctx context.Context, log *zap.Logger) {
	failures := FailureLog{Log: log, What: j.Name}
	for ctx.Err() == nil {
		more, err := j.Pass(ctx)
		if ctx.Err() != nil {
			return
		}
		failures.Report(err)
		switch {
		case err != nil:
			Sleep(ctx, min(j.Every, retryAfter), nil)
		case !more:
			Sleep(ctx, j.Every, j.Wake)
		}
	}
}

// Sleep waits for a time, a notification or the end of ctx, and reports whether ctx
// is still live.
func Sleep(ctx context.Context, d time.Duration, wake Notifier) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-wake:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// FailureLog logs a lasting failure when it starts, twice a minute, and when it ends.
type FailureLog struct {
	Log    *zap.Logger
	What   string
	logged time.Time
}

// Report takes the result of each try.
func (t *FailureLog) Report(err error) {
	switch {
	case err != nil && time.Since(t.logged) > 30*time.Second:
		t.Log.Warn(t.What+" failed and will be tried again", zap.Error(err))
		t.logged = time.Now()
	case err == nil && !t.logged.IsZero():
		t.Log.Info(t.What + " works again")
		t.logged = time.Time{}
	}
}
