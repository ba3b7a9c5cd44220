package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"
)

// group makes a command that only holds others, and fails on a misspelt one.
func group(use, short string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:   use,
		Short: short,
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(children...)
	return cmd
}

func (p *program) migrateCommand() *cobra.Command {
	return &cobra.Command{
		Use: "migrate", Short: "Bring the database's schema up to date", Args: cobra.NoArgs,
		RunE: p.withApp(func(ctx context.Context, a *app) error {
			applied, err := a.db.Migrate(ctx)
			if err == nil {
				fmt.Fprintf(p.Stdout, "The schema is up to date; migrations applied now: %d.\n", applied)
			}
			return err
		}),
	}
}

func (p *program) configCommand() *cobra.Command {
	return group("config", "Work with the settings", &cobra.Command{
		Use:   "check",
		Short: "Check the settings and flow files, and print them with secrets masked",
		Args:  cobra.NoArgs,
		RunE: p.withApp(func(_ context.Context, a *app) error {
			files, err := readFlowDir(a.cfg.Flows.Dir)
			if err != nil {
				return err
			}
			flows, err := loadFlows(files)
			if err != nil {
				return err
			}
			if _, err := a.cfg.Broker.TLSConfig(); err != nil {
				return err
			}
			if p.isAPI() {
				if _, err := a.checkAPI(); err != nil {
					return err
				}
			}
			a.cfg.Describe(p.Stdout)
			for _, f := range flows.All() {
				fmt.Fprintf(p.Stdout, "# flow %s: %s\n", f.Name, f.File)
			}
			return nil
		}),
	})
}

func (p *program) isAPI() bool { return p.name == "lapse-api" }

// healthCommand lets an image with no shell or curl check on itself.
func (p *program) healthCommand() *cobra.Command {
	return &cobra.Command{
		Use: "healthcheck", Short: "Exit 0 if the server that these settings describe is ready", Args: cobra.NoArgs,
		RunE: p.withApp(func(ctx context.Context, a *app) error {
			scheme := "http"
			addr := a.cfg.Monitor.Addr
			if p.isAPI() {
				addr = a.cfg.HTTP.Addr
				if a.cfg.HTTP.TLS.CertFile != "" {
					scheme = "https"
				}
			}
			host, port, err := net.SplitHostPort(addr)
			if err != nil {
				return errors.New("monitor.addr is off, so there is nothing to ask")
			}
			if host == "" || net.ParseIP(host).IsUnspecified() {
				host = "127.0.0.1"
			}
			request, err := http.NewRequestWithContext(ctx, http.MethodGet,
				scheme+"://"+net.JoinHostPort(host, port)+"/readyz", http.NoBody)
			if err != nil {
				return err
			}
			// The certificate is for the public name, and nothing secret is sent.
			client := http.Client{Timeout: 4 * time.Second, Transport: &http.Transport{
				TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true,
			}}
			response, err := client.Do(request)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			if response.StatusCode != http.StatusOK {
				return fmt.Errorf("/readyz answered %s", response.Status)
			}
			return nil
		}),
	}
}
