package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/operator"
)

func (p *program) pauseCommand() *cobra.Command {
	return p.pauseOrResume("pause", "Stop timeouts and reminders on every instance; actions go on",
		(*operator.Service).Pause)
}

func (p *program) resumeCommand() *cobra.Command {
	return p.pauseOrResume("resume", "Start timeouts and reminders again", (*operator.Service).Resume)
}

func (p *program) pauseOrResume(
	name, short string, change func(*operator.Service, context.Context, string, string) (api.Paused, error),
) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs}
	flow := cmd.Flags().String("flow", "", "only the flow with this `name`")
	return p.operatorCommand(cmd, func(ctx context.Context, e *invocation) error {
		paused, err := change(e.ops, ctx, e.actor, *flow)
		switch {
		case err != nil:
			return err
		case e.asJSON:
			return printJSON(e.out, paused)
		case paused.All:
			fmt.Fprintln(e.out, "Paused: every flow.")
		case len(paused.Flows) > 0:
			fmt.Fprintf(e.out, "Paused: %s.\n", strings.Join(paused.Flows, ", "))
		default:
			fmt.Fprintln(e.out, "No flow is paused.")
		}
		return nil
	})
}
