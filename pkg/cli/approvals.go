package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/operator"
)

func (p *program) approvalsCommand() *cobra.Command {
	var pages paging
	list := &cobra.Command{Use: "list", Short: "List requests, oldest first", Args: cobra.NoArgs}
	state := list.Flags().String("state", api.ApprovalPending,
		"only requests in this `state`: pending, approved, rejected or any")
	pages.addFlags(list, 0)
	return group("approvals", "Work with requests that wait for a second operator",
		p.operatorCommand(list, func(ctx context.Context, e *invocation) error {
			const heading = "ID REQUESTED BY ACTION MATCHED STATE DECIDED_BY REQUEST"
			return listing[api.Approval]{
				paging: pages,
				id:     func(a api.Approval) int64 { return a.ID },
				read: func(after int64, limit int) ([]api.Approval, error) {
					return e.ops.Approvals(ctx, *state, after, limit)
				},
				text: table(e, heading, func(a api.Approval) []string {
					return []string{
						strconv.FormatInt(a.ID, 10), timeText(a.RequestedAt), a.RequestedBy, a.Action,
						strconv.Itoa(a.Matched), a.State, a.DecidedBy, string(a.Request),
					}
				}),
			}.print(e)
		}),
		p.recordCommand("approve", "Run another operator's request", func(
			ctx context.Context, e *invocation, id int64,
		) error {
			return e.report("done", func(progress operator.Progress) (api.Report, error) {
				return e.ops.Approve(ctx, e.actor, id, progress)
			})
		}),
		p.recordCommand("reject", "Drop a request", func(ctx context.Context, e *invocation, id int64) error {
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
