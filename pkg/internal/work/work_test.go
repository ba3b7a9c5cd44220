package work

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/dev/core"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/installation"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/order/expiry"
	"github.com/lapse/lapse/pkg/internal/order/ledger"
)

// install gives a queue of one lane at a provider, and no Try yet.
func install(t *testing.T) (*core.Core, *Queue) {
	c := core.New(t, installation.Part{PartID: installation.PartID{Kind: installation.PartProvider, Name: "bank"}})
	return c, &Queue{
		DB:     c.DB,
		Engine: c.Engine,
		Log:    zap.NewNop(),
		Party:  expiry.Party{Kind: expiry.Provider, Name: "bank"},
		Lanes:  1,
		Batch:  1,
		Limit:  time.Hour,
		Poll:   10 * time.Millisecond,
		Ready:  func(context.Context) (bool, error) { return true, nil },
	}
}

// startAsking makes orders that have passed their deadlines, and wait for the provider.
func startAsking(c *core.Core, ids ...string) {
	for _, id := range ids {
		payment := &ledger.Payment{Provider: "bank", Reference: id}
		c.Apply(id, order.Create{Flow: "purchase", Details: order.Details{Payment: payment}})
	}
	c.Move(30 * time.Minute)
	c.Fire()
}

func answer(tasks []postgres.Task, verdict ledger.Verdict) []order.Input {
	task := tasks[0]
	op := order.Answer{Step: task.Step, Verdict: verdict}
	return []order.Input{{OrderID: task.Order.ID, Source: order.FromTimer, Op: op}}
}

func drain(t *testing.T, q *Queue) int {
	t.Helper()
	tried, err := q.Drain(t.Context())
	rig.Must(t, err)
	return tried
}

func TestATryThatUsesItsWholeTimeIsRecorded(t *testing.T) {
	c, q := install(t)
	startAsking(c, "o")
	q.Limit = time.Millisecond
	q.Try = func(ctx context.Context, tasks []postgres.Task) []order.Input {
		<-ctx.Done()
		return answer(tasks, ledger.IsPaid)
	}
	rig.Equal(t, "tries", drain(t, q), 1)
	c.Want("o=PAID", core.Orders)
}

func TestATryThatEndsInAShutdownIsRecorded(t *testing.T) {
	c, q := install(t)
	startAsking(c, "o")
	ctx, shutDown := context.WithCancel(t.Context())
	q.Try = func(ctx context.Context, tasks []postgres.Task) []order.Input {
		shutDown()
		<-ctx.Done()
		return answer(tasks, ledger.IsPaid)
	}
	q.Run(ctx)
	c.Want("o=PAID", core.Orders)
}

func TestAnInterruptedTryIsMadeAgainWhenItsLeaseRunsOut(t *testing.T) {
	c, q := install(t)
	startAsking(c, "o")
	var (
		interrupted []bool
		verdict     ledger.Verdict
	)
	q.Try = func(_ context.Context, tasks []postgres.Task) []order.Input {
		interrupted = append(interrupted, tasks[0].Interrupted)
		if verdict == "" {
			return nil
		}
		return answer(tasks, verdict)
	}
	drain(t, q)
	c.Apply("o", order.Update{Labels: map[string]string{"note": "a change that leaves the step as it is"}})
	c.Move(q.Limit - time.Minute)
	rig.Equal(t, "tries during the lease", drain(t, q), 0)

	for _, verdict = range []ledger.Verdict{ledger.NoVerdict, ledger.IsClosed} {
		c.Move(2 * time.Minute)
		drain(t, q)
	}
	rig.Equal(t, "which tries followed an interrupted one", interrupted, []bool{false, true, false})
	c.Want("o=CANCELLED", core.Orders)
	c.Want("", `SELECT order_id FROM steps`)
}

func TestAVerdictDoesNotCountForAnAttemptThatWasNamedAgainDuringItsTry(t *testing.T) {
	c, q := install(t)
	startAsking(c, "o")
	tries := 0
	q.Try = func(ctx context.Context, tasks []postgres.Task) []order.Input {
		tries++
		if tries > 1 {
			return answer(tasks, ledger.IsPaid)
		}
		again := order.Update{Payment: &ledger.Payment{Provider: "bank", Reference: "o", Aliases: []string{"retry"}}}
		if err := c.Engine.Apply(ctx, []order.Input{{OrderID: "o", Op: again}})[0].Err; err != nil {
			t.Error(err)
		}
		return answer(tasks, ledger.IsClosed)
	}
	drain(t, q)
	c.Want("o=PAID", core.Orders)
}

func TestSlowRepeatsLeaveALaneForAFirstTry(t *testing.T) {
	c, q := install(t)
	q.Lanes = 4
	for i := range q.Lanes {
		startAsking(c, fmt.Sprint("failing-", i))
	}
	q.Try = func(_ context.Context, tasks []postgres.Task) []order.Input { return answer(tasks, ledger.NoVerdict) }
	drain(t, q)
	c.Move(time.Minute)

	var hanging atomic.Int64
	q.Try = func(ctx context.Context, tasks []postgres.Task) []order.Input {
		if tasks[0].Order.ID == "healthy" {
			return answer(tasks, ledger.IsPaid)
		}
		hanging.Add(1)
		<-ctx.Done()
		return nil
	}
	c.Go(q.Run)
	rig.Eventually(t, "the repeats to begin", func() bool { return hanging.Load() > 0 })
	startAsking(c, "healthy")
	rig.Eventually(t, "the first try", func() bool {
		return c.Rows(`SELECT id FROM orders WHERE status = 'PAID'`) == "healthy"
	})
	rig.Equal(t, "lanes busy with repeats", hanging.Load(), 2)
}

func TestAPauseOrAPartyThatIsNotReadyLeavesStepsUnleased(t *testing.T) {
	c, q := install(t)
	startAsking(c, "o")
	q.Try = func(_ context.Context, tasks []postgres.Task) []order.Input { return answer(tasks, ledger.IsPaid) }
	c.Exec(`UPDATE control SET paused_flows = '{purchase}'`)
	rig.Equal(t, "tries during a pause", drain(t, q), 0)

	ready := false
	q.DuringPause = true
	q.Ready = func(context.Context) (bool, error) { return ready, nil }
	rig.Equal(t, "tries before it is ready", drain(t, q), 0)
	ready = true
	rig.Equal(t, "tries afterwards", drain(t, q), 1)
}

func TestACancelStartsNoSecondTryAtARowThatIsBeingClosed(t *testing.T) {
	c, _ := install(t)
	c.Apply("row", order.Follow{
		Watch: "shop", Flow: "purchase", Status: "WAIT_PAY", ClosesTo: "CANCELLED", Live: true, Row: order.RowOpen,
	})
	lease := func() int {
		tasks, err := c.DB.Steps.Lease(t.Context(), postgres.StepClaim{
			Party:       expiry.Party{Kind: expiry.Watch, Name: "shop"},
			Flows:       []string{"purchase"},
			Limit:       1,
			RepeatLimit: 1,
			Lease:       time.Hour,
		})
		rig.Must(t, err)
		return len(tasks)
	}
	c.Move(30 * time.Minute)
	c.Fire()
	rig.Equal(t, "tries for the timeout", lease(), 1)
	c.Move(time.Minute)
	c.Apply("row", order.Action{Name: "cancel"})
	rig.Equal(t, "tries while that one is under way", lease(), 0)
	c.Move(time.Hour)
	rig.Equal(t, "tries once its lease has run out", lease(), 1)
}
