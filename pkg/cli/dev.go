package cli

import (
	"cmp"
	"context"
	"fmt"
	"net"

	"github.com/spf13/cobra"

	"github.com/lapse/lapse/pkg/internal/adapter/localpg"
	"github.com/lapse/lapse/pkg/internal/config"
)

func (p *program) devCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run the API and a consumer together, on a private PostgreSQL unless database.url is set",
		Args:  cobra.NoArgs,
	}
	testClock := cmd.Flags().Bool("test-clock", false, "use a clock that can be advanced")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		p.Environ = append([]string{"LAPSE_LOG_FORMAT=console"}, p.Environ...)
		if *testClock {
			p.Environ = append(p.Environ, "LAPSE_CLOCK_MODE=test")
		}
		cfg, _, err := config.LoadWithoutDatabase(p.configFile, p.Environ)
		if err != nil {
			return err
		}
		if cfg.Database.URL == "" {
			server, err := localpg.Start(cmd.Context())
			if err != nil {
				return err
			}
			defer server.Close()
			p.Environ = append(p.Environ, "LAPSE_DATABASE_URL="+server.URL)
			fmt.Fprintf(p.Stderr, "The data is deleted when this stops. For lapse-consumer's commands:\n"+
				"  export LAPSE_DATABASE_URL='%s'\n", server.URL)
		}
		return p.withApp(serveDev)(cmd, args)
	}
	return cmd
}

// serveDev runs a consumer and the API in one process. The API's port serves the health and metrics of both.
func serveDev(ctx context.Context, a *app) error {
	a.cfg.Monitor.Addr = ""
	return a.serve(ctx, func(ctx context.Context, l *lifecycle) error {
		if _, err := a.checkAPI(); err != nil {
			return err
		}
		if err := (&service{app: a}).startConsumer(ctx, l); err != nil {
			return err
		}
		if err := (&service{app: a}).startAPI(ctx, l); err != nil {
			return err
		}
		fmt.Fprintf(a.Stderr, "The console is at %s\n", a.consoleURL())
		return nil
	})
}

func (a *app) consoleURL() string {
	host, port, _ := net.SplitHostPort(a.cfg.HTTP.Addr) // the settings have been checked
	address := "://" + net.JoinHostPort(cmp.Or(host, "localhost"), port) + "/"
	if a.cfg.HTTP.TLS.CertFile != "" {
		return "https" + address
	}
	return "http" + address
}
