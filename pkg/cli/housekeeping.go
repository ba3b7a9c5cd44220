package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/engine"
	"github.com/lapse/lapse/pkg/internal/loop"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/scalar"
	"github.com/lapse/lapse/pkg/internal/wire"
	"github.com/lapse/lapse/pkg/internal/worker/upkeep"
)

// startupGrace keeps a service that has just started from reconciling: it may have
// a backlog to work off, which would be reported, and slowed by the check.
const startupGrace = 10 * time.Minute

// housekeeping is the work that needs only the database, for a single pass.
func (a *app) housekeeping(e *engine.Engine) []loop.Job { return a.chores(e, time.Time{}) }

// housekeeping is the same for a process that keeps running.
func (s *service) housekeeping(e *engine.Engine) []loop.Job {
	return s.chores(e, time.Now().Add(startupGrace))
}

func (a *app) chores(e *engine.Engine, reconcileFrom time.Time) []loop.Job {
	cfg := a.cfg
	purger := &upkeep.Purger{
		DB:         a.db,
		Keep:       cfg.Retention,
		MaxHoldoff: cfg.Upstream.MaxHoldoff,
		BatchSize:  cfg.Scan.BatchSize,
		Log:        a.log,
	}
	sweeper := a.newSweeper(e)
	jobs := []loop.Job{
		{Name: "retrying parked events", Every: time.Second, Pass: sweeper.Parked},
		{Name: "retrying deferred events", Every: time.Second, Pass: sweeper.Deferred},
		{Name: "taking over waiting orders", Every: 2 * time.Second, Pass: sweeper.Leftovers},
		{Name: "purging", Every: cfg.Scan.Interval, Pass: purger.Pass},
	}
	if len(cfg.Payment.Providers) > 0 {
		jobs = append(jobs, loop.Job{
			Name:  "looking for the orders of kept notices",
			Every: 500 * time.Millisecond,
			Pass:  a.notices(e).Pass,
		})
	}
	if cfg.Reconcile.Interval == scalar.Never {
		return jobs
	}
	schedule := &upkeep.Reconciler{
		DB: a.db, Interval: cfg.Reconcile.Interval.Std(), NotBefore: reconcileFrom, Log: a.log,
		Check: func(ctx context.Context, since time.Time) (*api.Reconciliation, error) {
			return a.checkPromises(ctx, e, since)
		},
	}
	return append(jobs, loop.Job{Name: "reconciling", Every: min(schedule.Interval, time.Minute), Pass: schedule.Pass})
}

func (a *app) newSweeper(e *engine.Engine) *upkeep.Sweeper {
	return &upkeep.Sweeper{DB: a.db, Engine: e, ParkFor: a.cfg.Upstream.ParkFor, MaxAttempts: a.cfg.Retry.MaxAttempts}
}

// promises allows for all the waiting that the settings ask for, and five minutes more.
func (a *app) promises(flows *order.Flows, since time.Time) postgres.Promises {
	p := postgres.Promises{
		Flows:      flows,
		Grace:      5*time.Minute + a.cfg.Scan.Interval + a.cfg.Scan.Grace,
		MaxHoldoff: a.cfg.Upstream.MaxHoldoff,
	}
	p.Since = since
	p.Matches = wire.MatchTopic
	if p.MaxHoldoff != scalar.Never {
		p.Grace += p.MaxHoldoff.Std()
	}
	return p
}

func (p *program) housekeepingCommands() []*cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "reconcile", Short: "Check the promises against the data; exit 1 on a finding", Args: cobra.NoArgs,
		RunE: p.withApp(func(ctx context.Context, a *app) error { return reconcileNow(ctx, a, asJSON) }),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")
	return []*cobra.Command{cmd}
}

func reconcileNow(ctx context.Context, a *app, asJSON bool) error {
	flows, err := a.borrowFlows(ctx)
	if err != nil {
		return err
	}
	if err := a.openWatches(flows); err != nil {
		return err
	}
	bar := a.startProgress("reconcile")
	report, err := a.checkPromises(ctx, a.newEngine(flows, nil), time.Time{})
	bar.finish()
	if err != nil {
		return err
	}
	if !asJSON {
		upkeep.PrintReport(a.Stdout, report)
	} else if err := json.NewEncoder(a.Stdout).Encode(report); err != nil {
		return err
	}
	if err := a.db.Reconciliations.Save(ctx, report); err != nil {
		return fmt.Errorf("storing the report: %w", err)
	}
	if len(report.Findings) > 0 {
		return errors.New("the data breaks a promise")
	}
	return nil
}
