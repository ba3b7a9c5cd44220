package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lapse/lapse/pkg/internal/installation"
	"github.com/lapse/lapse/pkg/internal/operator"
)

func (p *program) retireCommand() *cobra.Command {
	return group("retire", "Remove a part from the installation, after saying what it is still owed",
		p.retire(installation.PartSubscription, " NAME", "Stop keeping events for a subscription"),
		p.retire(installation.PartWatch, " NAME", "Stop watching a table"),
		p.retire(installation.PartProvider, " NAME", "Stop asking a payment provider before a timeout"),
		p.retire(installation.PartPaymentCheck, "", "Stop asking payment.url before a timeout"),
		p.retire(operator.Upstream, "", "Stop holding timeouts behind the upstream queue, until its next event"),
		p.retire(installation.PartBroker, "", "Do without RabbitMQ"),
		p.retire(installation.PartRedis, "", "Do without wake-ups through Redis"))
}

func (p *program) retire(kind installation.PartKind, argument, short string) *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{Use: string(kind) + argument, Short: short, Args: cobra.ExactArgs(len(strings.Fields(argument)))}
	addDryRun(cmd, &dryRun)
	return p.operate(cmd, func(ctx context.Context, e *invocation) error {
		if count := e.upstreamBacklog(); count != nil && (kind == installation.PartBroker || kind == operator.Upstream) {
			if waiting, err := count(ctx); err == nil && waiting > 0 {
				return fmt.Errorf("the upstream queue still holds %d messages, perhaps payments; let a consumer read them, or purge the queue", waiting)
			}
		}
		r, err := e.ops.Retire(ctx, e.actor, installation.PartID{Kind: kind, Name: strings.Join(e.args, "")}, dryRun)
		if err != nil {
			return err
		} else if e.asJSON {
			return printJSON(e.out, r)
		}
		fmt.Fprintln(e.out, cmp.Or(strings.Join(r.Owed, "\n"), "Nothing is owed to it."))
		if r.Attended {
			fmt.Fprintln(e.out, "A process had it in its settings moments ago. Take it out of them, or the next start adds it again.")
		}
		if dryRun {
			fmt.Fprintln(e.out, "Dry run, nothing changed.")
		} else {
			fmt.Fprintf(e.out, "Retired %s.\n", r.PartID)
		}
		return nil
	})
}
