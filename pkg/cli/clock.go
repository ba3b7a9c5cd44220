package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/engine"
	"github.com/lapse/lapse/pkg/internal/scalar"
	"github.com/lapse/lapse/pkg/internal/worker/timer"
	"github.com/lapse/lapse/pkg/internal/worker/upstream"
)

func (a *app) newAdvancer(e *engine.Engine) *timer.Advancer {
	sweeper := a.newSweeper(e)
	return &timer.Advancer{
		Firer:  a.newFirer(e, upstream.NewPassiveGate(a.db, a.cfg.Upstream.MaxHoldoff, nil)),
		Chores: []func(context.Context) (bool, error){sweeper.Deferred, sweeper.Parked, sweeper.Leftovers},
		Agendas: []timer.Agenda{
			a.db.Upstream.NextWaiting, a.db.Steps.NextCheck, a.db.Watches.NextWork, a.db.Outbox.NextDelivery,
		},
	}
}

func (p *program) clockCommand() *cobra.Command {
	advance := &cobra.Command{
		Use:   "advance DURATION",
		Short: "Move a test clock, and wait for all that falls due",
		Args:  cobra.ExactArgs(1),
	}
	run := func(ctx context.Context, e *invocation) error {
		by, err := scalar.ParseDuration(e.args[0])
		if err != nil {
			return err
		}
		now, err := e.newAdvancer(e.engine).Advance(ctx, by)
		switch {
		case err != nil:
			return err
		case e.asJSON:
			return printJSON(e.out, api.Clock{Now: now})
		}
		_, err = fmt.Fprintf(e.out, "It is now %s.\n", now.Format(time.RFC3339))
		return err
	}
	return group("clock", "Work with a test clock", p.operatorCommand(advance, run))
}
