package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/operator"
)

func (p *program) resendCommand() *cobra.Command {
	var (
		r    api.ResendRequest
		when periodFlags
	)
	cmd := &cobra.Command{Use: "resend", Short: "Send events again under the same ids", Args: cobra.NoArgs}
	cmd.Flags().StringVar(&r.OrderID, "order", "", "only events of the order with this `id`")
	cmd.Flags().StringVar(&r.Subscription, "subscription", "",
		"only to the subscription with this `name`; the events exchange is \"exchange\"")
	when.addFlags(cmd, "events")
	addDryRun(cmd, &r.DryRun)
	return p.operatorCommand(cmd, func(ctx context.Context, e *invocation) (err error) {
		r.Since, r.Until, err = when.read(ctx, e)
		if err != nil {
			return err
		}
		return e.report("queued", func(progress operator.Progress) (api.Report, error) {
			return e.ops.Resend(ctx, e.actor, r, progress)
		})
	})
}
