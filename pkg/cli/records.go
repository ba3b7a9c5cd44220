package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/operator"
)

// onSerial makes a command whose one argument is the number of a record.
func (p *program) onSerial(name, short string, run func(context.Context, *invocation, int64) error) *cobra.Command {
	return p.operate(&cobra.Command{
		Use:   name + " ID",
		Short: short,
		Args:  cobra.ExactArgs(1),
	}, func(ctx context.Context, e *invocation) error {
		ids, err := e.serials()
		if err != nil {
			return err
		}
		return run(ctx, e, ids[0])
	})
}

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
	cmd.AddCommand(p.onSerial("resolve", "Take a refund off the list, once the money has gone back", func(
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
	return p.operate(cmd, func(ctx context.Context, e *invocation) error {
		return listing[api.Refund]{
			paging: pages, id: func(r api.Refund) int64 { return r.ID },
			read: func(after int64, limit int) ([]api.Refund, error) {
				return e.db.Refunds.List(ctx, filter, after, limit)
			},
			text: table(e, "ID AT ORDER REASON PROVIDER REFERENCE AMOUNT CURRENCY RESOLVED_BY", func(r api.Refund) []string {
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

func (p *program) approvalsCommand() *cobra.Command {
	var pages paging
	list := &cobra.Command{Use: "list", Short: "List requests, oldest first", Args: cobra.NoArgs}
	state := list.Flags().String("state",
		api.ApprovalPending, "only requests in this `state`: pending, approved, rejected or any")
	pages.addFlags(list, 0)
	return group("approvals", "Work with requests that wait for a second operator",
		p.operate(list, func(ctx context.Context, e *invocation) error {
			return listing[api.Approval]{
				paging: pages, id: func(a api.Approval) int64 { return a.ID },
				read: func(after int64, limit int) ([]api.Approval, error) {
					return e.ops.Approvals(ctx, *state, after, limit)
				},
				text: table(e, "ID REQUESTED BY ACTION MATCHED STATE DECIDED_BY REQUEST", func(a api.Approval) []string {
					return []string{
						strconv.FormatInt(a.ID, 10), timeText(a.RequestedAt), a.RequestedBy, a.Action,
						strconv.Itoa(a.Matched), a.State, a.DecidedBy, string(a.Request),
					}
				}),
			}.print(e)
		}),
		p.onSerial("approve", "Run another operator's request", func(
			ctx context.Context, e *invocation, id int64,
		) error {
			return e.report("done", func(progress operator.Progress) (api.Report, error) {
				return e.ops.Approve(ctx, e.actor, id, progress)
			})
		}),
		p.onSerial("reject", "Drop a request", func(ctx context.Context, e *invocation, id int64) error {
			rejected, err := e.ops.Reject(ctx, e.actor, id)
			switch {
			case err != nil:
				return err
			case e.asJSON:
				return printJSON(e.out, rejected)
			}
			fmt.Fprintf(e.out, "Request %d is rejected.\n", id)
			return nil
		}))
}

func (p *program) auditCommand() *cobra.Command {
	var pages paging
	cmd := &cobra.Command{Use: "audit", Short: "List what operators did, newest first", Args: cobra.NoArgs}
	pages.addFlags(cmd, 50)
	return p.operate(cmd, func(ctx context.Context, e *invocation) error {
		return listing[api.AuditEntry]{
			paging: pages, id: func(a api.AuditEntry) int64 { return a.ID },
			read: func(before int64, limit int) ([]api.AuditEntry, error) {
				return e.db.Audit.List(ctx, before, limit)
			},
			text: table(e, "ID AT ACTOR ACTION DETAIL", func(a api.AuditEntry) []string {
				return []string{
					strconv.FormatInt(a.ID, 10), timeText(a.At), a.Actor, a.Action, clip(string(a.Detail), 160),
				}
			}),
		}.print(e)
	})
}
