package timer

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/dev/core"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/order"
)

func newFirer(c *core.Core) *Firer {
	return &Firer{
		DB: c.DB, Engine: c.Engine, BatchSize: 4, Retries: core.Retries, Metrics: c.Metrics, Log: zap.NewNop(),
		Await: func(_ context.Context, _ postgres.Control, upTo time.Time) (time.Time, error) { return upTo, nil },
	}
}

func scan(t *testing.T, f *Firer, grace time.Duration) {
	t.Helper()
	_, err := f.Scan(t.Context(), grace)
	rig.Must(t, err)
}

func TestAScanWaitsForTheDeadlineAndThenForItsGrace(t *testing.T) {
	c := core.New(t)
	f := newFirer(c)
	c.Create("paid", "unpaid")
	c.Apply("paid", order.Action{Name: "pay"})
	c.Move(29 * time.Minute)
	scan(t, f, 0)
	c.Move(2 * time.Minute)
	scan(t, f, 5*time.Minute)
	c.Want("paid=PAID unpaid=WAIT_PAY", core.Orders)
	c.Move(5 * time.Minute)
	scan(t, f, 5*time.Minute)
	c.Want("paid=PAID unpaid=CANCELLED", core.Orders)
}

func TestScansSideBySideEndEachOrderOfABacklogOnce(t *testing.T) {
	c := core.New(t)
	const orders = 50
	for i := range orders {
		c.Create(fmt.Sprint("o-", i))
	}
	c.Move(time.Hour)
	var (
		scans    errgroup.Group
		timedOut atomic.Int64
	)
	for range 2 {
		scans.Go(func() error {
			fired, err := newFirer(c).Scan(t.Context(), 0)
			timedOut.Add(int64(fired.TimedOut))
			return err
		})
	}
	rig.Must(t, scans.Wait())
	rig.Equal(t, "timeouts", timedOut.Load(), orders)
	c.Want("CANCELLED/2", `SELECT DISTINCT status || '/' || version FROM orders`)
}

func TestTimersPastTheWatermarkWait(t *testing.T) {
	c := core.New(t)
	c.Create("before")
	c.Move(10 * time.Minute)
	c.Create("after")
	c.Move(25 * time.Minute)
	f := newFirer(c)
	watermark := c.DB.Now()
	f.Await = func(context.Context, postgres.Control, time.Time) (time.Time, error) { return watermark, nil }
	c.Move(10 * time.Minute)
	scan(t, f, 0)
	c.Want("after=WAIT_PAY before=CANCELLED", core.Orders)
}

func TestAFailingTimerBacksOffAloneAndBecomesADeadLetter(t *testing.T) {
	c := core.New(t)
	f := newFirer(c)
	c.Create("bad", "good")
	c.Exec(`ALTER TABLE orders ADD CHECK (id <> 'bad' OR status = 'WAIT_PAY')`)
	// Three tries: at the deadline, 2 minutes on, and 8 more. The scans between them find nothing due.
	for _, minutes := range []time.Duration{30, 1, 1, 7} {
		c.Move(minutes * time.Minute)
		scan(t, f, 0)
		c.Want("bad=WAIT_PAY good=CANCELLED", core.Orders)
		c.Want("", core.DeadLetters)
	}
	c.Move(time.Minute)
	scan(t, f, 0)
	c.Want("timer/timer_failed/bad/3", core.DeadLetters)
}

func TestPollingFiresOnlyOnceMessagesCannotBeReliedOn(t *testing.T) {
	c := core.New(t)
	c.Create("due")
	c.Move(30 * time.Minute)
	c.Create("running")
	var (
		needed atomic.Bool
		asked  atomic.Int64
	)
	c.Go(func(ctx context.Context) {
		newFirer(c).Poll(ctx, func() bool { asked.Add(1); return needed.Load() })
	})
	rig.Eventually(t, "a whole round", func() bool { return asked.Load() > 1 })
	c.Want("due=WAIT_PAY running=WAIT_PAY", core.Orders)
	needed.Store(true)
	rig.Eventually(t, "the timeout", func() bool { return c.Rows(core.Orders) == "due=CANCELLED running=WAIT_PAY" })
}
