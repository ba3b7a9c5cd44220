package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/operator"
	"github.com/lapse/lapse/pkg/internal/scalar"
)

// correctionCommand makes a command that changes the orders that its arguments and flags select. done is the verb
// of its report, as in "12 reopened". periodOf says which time --since and --until select by, such as "created".
func (p *program) correctionCommand(cmd *cobra.Command, done, periodOf string,
	run func(context.Context, *invocation, api.Orders, operator.Progress) (api.Report, error),
) *cobra.Command {
	var (
		r    api.Orders
		when periodFlags
	)
	flags := cmd.Flags()
	flags.StringVar(&r.Flow, "flow", "", "only orders of the flow with this `name`")
	flags.StringVar(&r.Status, "status", "", "only orders in this `status`")
	flags.StringVar(&r.Policy, "policy", "", "only orders whose deadline the policy with this `name` set")
	flags.StringVar(&r.CancelType, "cancel-type",
		"", "only orders cancelled by this `type`: TIMEOUT, CUSTOMER, DRIVER or OPERATOR")
	flags.StringVar(&r.CustomerID, "customer", "", "only orders of the customer with this `id`")
	flags.StringVar(&r.DriverID, "driver", "", "only orders of the driver with this `id`")
	flags.StringVar(&r.Phase, "phase", "", "only orders in this `phase`: running, asking, closing, held or failed")
	flags.BoolVar(&r.Held, "held", false, "only orders that are held for a person")
	flags.BoolVar(&r.All, "all", false, "every order that it fits, when there is no filter")
	when.addFlags(cmd, "orders "+periodOf)
	addPreview(cmd, &r.DryRun, &r.Preview)
	return p.operatorCommand(cmd, func(ctx context.Context, e *invocation) (err error) {
		if len(e.args) > 0 {
			r.IDs = e.args
		}
		r.Since, r.Until, err = when.read(ctx, e)
		if err != nil {
			return err
		}
		return e.report(done, func(progress operator.Progress) (api.Report, error) { return run(ctx, e, r, progress) })
	})
}

func (p *program) retimeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "retime [ORDER...]",
		Short: "Apply the present policies to running timers, and check held orders again",
	}
	return p.correctionCommand(cmd, "retimed", "created", func(
		ctx context.Context, e *invocation, r api.Orders, progress operator.Progress,
	) (api.Report, error) {
		return e.ops.Retime(ctx, e.actor, r, progress)
	})
}

func (p *program) releaseCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "release [ORDER...]", Short: "Let held orders time out in spite of the doubt"}
	return p.correctionCommand(cmd, "released", "created", func(
		ctx context.Context, e *invocation, r api.Orders, progress operator.Progress,
	) (api.Report, error) {
		return e.ops.Release(ctx, e.actor, r, progress)
	})
}

func (p *program) reopenCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "reopen [ORDER...]", Short: "Undo cancels, and retake what they released"}
	timeout := cmd.Flags().String("timeout", "",
		"the new timeout, a `duration` from now or never (default: what the policies give)")
	accept := cmd.Flags().Bool("accept-payment", false,
		"keep money whose refund has not been made yet, and withdraw that refund")
	return p.correctionCommand(cmd, "reopened", "cancelled", func(
		ctx context.Context, e *invocation, r api.Orders, progress operator.Progress,
	) (api.Report, error) {
		request := api.ReopenRequest{Orders: r, AcceptPayment: *accept}
		if *timeout != "" {
			var err error
			request.Timeout, err = scalar.ParseDuration(*timeout)
			if err != nil {
				return api.Report{}, fmt.Errorf("--timeout: %w", err)
			} else if request.Timeout == 0 {
				return api.Report{}, errors.New("--timeout: must be more than zero")
			}
		}
		return e.ops.Reopen(ctx, e.actor, request, progress)
	})
}

func (p *program) cancelCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "cancel [ORDER...]", Short: "Cancel orders as OPERATOR"}
	reason := cmd.Flags().String("reason", "", "the `text` to keep as each order's cancel_reason")
	return p.correctionCommand(cmd, "cancelled", "created", func(
		ctx context.Context, e *invocation, r api.Orders, progress operator.Progress,
	) (api.Report, error) {
		return e.ops.Cancel(ctx, e.actor, api.CancelRequest{Orders: r, Reason: *reason}, progress)
	})
}
