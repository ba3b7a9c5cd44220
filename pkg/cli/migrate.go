package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
)

func (p *program) migrateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "migrate",
		Short: "Bring the database's schema up to date",
		Args:  cobra.NoArgs,
		RunE: p.withApp(func(ctx context.Context, a *app) error {
			applied, err := a.db.Migrate(ctx)
			if err == nil {
				fmt.Fprintf(p.Stdout, "The schema is up to date; migrations applied now: %d.\n", applied)
			}
			return err
		}),
	}
}
