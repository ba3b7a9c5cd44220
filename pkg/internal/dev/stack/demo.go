package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/lapse/lapse/pkg/internal/dev/testenv"
)

// A target is the Lapse that the demo plays against.
type target struct{ api, key, broker, prefix string }

func demoCommand() *cobra.Command {
	var given target
	cmd := &cobra.Command{
		Use:   "demo [--api URL --broker URL [--key KEY] [--prefix PREFIX]]",
		Short: "Play a few orders and check what becomes of each",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if given.api != "" {
				return play(cmd.Context(), given)
			}
			if cmd.Flags().NFlag() > 0 {
				return errors.New("--key and --prefix describe a running Lapse: give --api and --broker too")
			}
			return demo(cmd.Context())
		},
	}
	cmd.Flags().StringVar(&given.api, "api", "", "base URL of a Lapse that is already running")
	cmd.Flags().StringVar(&given.broker, "broker", "", "URL of its broker")
	cmd.Flags().StringVar(&given.key, "key", "", "an API key that may write orders")
	cmd.Flags().StringVar(&given.prefix, "prefix", "lapse", "its broker.prefix")
	cmd.MarkFlagsRequiredTogether("api", "broker")
	return cmd
}

func demo(ctx context.Context) (err error) {
	backends, err := startBackends(ctx, testenv.PostgresOptions{}, testenv.RabbitOptions{})
	if err != nil {
		return err
	}
	defer onExit(&err, backends.stop)

	database := backends.addrs[envDatabaseURL]
	inUse, err := holdsOtherOrders(ctx, database)
	if err != nil {
		return fmt.Errorf("read the database: %w", err)
	}
	if inUse {
		// The demo's consumer would deliver those orders' events under its own prefix, to nobody.
		fmt.Fprintln(os.Stderr, "That database holds other orders, so the demo makes one of its own beside it.")
		var drop func() error
		database, drop, err = testenv.CreateDatabase(ctx, database)
		if err != nil {
			return err
		}
		defer onExit(&err, drop)
	}

	names := testenv.NewNamespace(backends.addrs[envBrokerURL], "demo")
	defer onExit(&err, names.Delete)

	table, err := openShopTable(ctx, database)
	if err != nil {
		return fmt.Errorf("make the shop's table: %w", err)
	}
	defer onExit(&err, table.drop)

	fmt.Fprintln(os.Stderr, "Starting lapse-api and lapse-consumer.")
	l, err := startLapse(ctx, map[string]string{
		envDatabaseURL: database, envBrokerURL: names.URL, envPrefix: names.Prefix, envWatches: table.watches(),
	}, nil)
	if err != nil {
		return err
	}
	defer onExit(&err, l.stop)

	if err = play(ctx, target{api: l.api.URL(), broker: names.URL, prefix: names.Prefix}); err == nil {
		err = table.play(ctx)
	}
	if err != nil && ctx.Err() == nil {
		fmt.Fprintf(os.Stderr, "\nlapse-api logged:\n%s\nlapse-consumer logged:\n%s\n",
			l.api.Output(), l.consumer.Output())
	}
	return err
}

func holdsOtherOrders(ctx context.Context, url string) (bool, error) {
	db, err := sql.Open("postgres", url)
	if err != nil {
		return false, err
	}
	defer db.Close()
	var found bool
	if err := db.QueryRowContext(ctx, `SELECT to_regclass('orders') IS NOT NULL`).Scan(&found); err != nil || !found {
		return false, err
	}
	err = db.QueryRowContext(ctx, `SELECT EXISTS (SELECT FROM orders WHERE id::text NOT LIKE $1)`,
		demoIDPrefix+"%").Scan(&found)
	return found, err
}
