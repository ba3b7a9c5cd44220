package cli

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/lapse/lapse/pkg/internal/api"
)

func (p *program) auditCommand() *cobra.Command {
	var pages paging
	cmd := &cobra.Command{Use: "audit", Short: "List what operators did, newest first", Args: cobra.NoArgs}
	pages.addFlags(cmd, 50)
	return p.operatorCommand(cmd, func(ctx context.Context, e *invocation) error {
		return listing[api.AuditEntry]{
			paging: pages,
			id:     func(a api.AuditEntry) int64 { return a.ID },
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
