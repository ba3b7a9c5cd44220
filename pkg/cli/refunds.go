package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/lapse/lapse/pkg/internal/api"
)

func (p *program) refundsCommand() *cobra.Command {
	var (
		filter api.RefundFilter
		pages  paging
	)
	cmd := &cobra.Command{
		Use:   "refunds",
		Short: "List the payments that must go back, oldest first",
		Args:  cobra.NoArgs,
	}
	cmd.Flags().StringVar(&filter.OrderID, "order", "", "only those of the order with this `id`")
	cmd.Flags().BoolVar(&filter.WithResolved, "all", false, "the resolved ones too")
	pages.addFlags(cmd, 0)
	cmd.AddCommand(p.recordCommand("resolve", "Take a refund off the list, once the money has gone back", func(
		ctx context.Context, e *invocation, id int64,
	) error {
		format := "Refund %d is resolved.\n"
		if e.asJSON {
			format = `{"id":%d,"resolved":true}` + "\n"
		}
		err := e.ops.ResolveRefund(ctx, e.actor, id)
		if err == nil {
			fmt.Fprintf(e.out, format, id)
		}
		return err
	}))
	return p.operatorCommand(cmd, func(ctx context.Context, e *invocation) error {
		const heading = "ID AT ORDER REASON PROVIDER REFERENCE AMOUNT CURRENCY RESOLVED_BY"
		return listing[api.Refund]{
			paging: pages,
			id:     func(r api.Refund) int64 { return r.ID },
			read: func(after int64, limit int) ([]api.Refund, error) {
				return e.db.Refunds.List(ctx, filter, after, limit)
			},
			text: table(e, heading, func(r api.Refund) []string {
				var amount string
				if r.Amount != nil {
					amount = strconv.FormatInt(*r.Amount, 10)
				}
				return []string{
					strconv.FormatInt(r.ID, 10), timeText(r.At), r.OrderID, r.Reason, r.Payment.Provider,
					r.Payment.Reference, amount, r.Currency, r.ResolvedBy,
				}
			}),
		}.print(e)
	})
}
