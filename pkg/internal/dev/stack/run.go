package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/lapse/lapse/pkg/internal/dev/testenv"
)

const tryIt = `
Lapse is at %[1]s, and the consumer's health and metrics at %[2]s.
%[3]s
Try an order that is cancelled unless it is paid within ten seconds:

  curl -s %[1]s/v1/orders -H 'Content-Type: application/json' -d '{"id":"%[4]s","flow":"purchase","timeout":"10s"}'
  curl -s %[1]s/v1/orders/%[4]s

Press Ctrl-C to stop.

`

func runCommand() *cobra.Command {
	var addr string
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run Lapse on private servers until interrupted, keeping their data between runs",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return run(cmd.Context(), addr) },
	}
	cmd.Flags().StringVar(&addr, "addr", "127.0.0.1:8080", "where the API listens")
	return cmd
}

func run(ctx context.Context, addr string) (err error) {
	// Checked first: another program's /readyz there would pass for ours.
	var lc net.ListenConfig
	listener, err := lc.Listen(ctx, "tcp", addr)
	if err != nil {
		return fmt.Errorf("%w; choose another address with: make run ARGS='--addr 127.0.0.1:PORT'", err)
	}
	_ = listener.Close()

	dir, err := dataDir()
	if err != nil {
		return err
	}
	unlock, err := lockDir(dir)
	if err != nil {
		return err
	}
	defer onExit(&err, unlock)

	backends, err := startBackends(ctx,
		testenv.PostgresOptions{Dir: filepath.Join(dir, "postgres")},
		testenv.RabbitOptions{Dir: filepath.Join(dir, "rabbitmq")})
	if err != nil {
		return err
	}
	defer onExit(&err, backends.stop)

	l, err := startLapse(ctx, map[string]string{
		envDatabaseURL: backends.addrs[envDatabaseURL],
		envBrokerURL:   backends.addrs[envBrokerURL],
		envHTTPAddr:    addr,
	}, os.Stderr)
	if err != nil {
		return err
	}
	defer onExit(&err, l.stop)

	fmt.Printf(tryIt, l.api.URL(), l.consumer.URL(), describePrivate(backends, dir), testenv.UniqueName("try-"))
	select {
	case <-ctx.Done():
		return nil
	case <-l.api.Done():
		return errors.New("lapse-api exited")
	case <-l.consumer.Done():
		return errors.New("lapse-consumer exited")
	}
}

// describePrivate leaves out the servers that were given, whose URLs may hold passwords.
func describePrivate(backends *servers, dir string) string {
	var text string
	if os.Getenv(envDatabaseURL)+os.Getenv(testenv.EnvDatabaseURL) == "" {
		text += fmt.Sprintf("  %s='%s'\n", envDatabaseURL, backends.addrs[envDatabaseURL])
	}
	if os.Getenv(envBrokerURL)+os.Getenv(testenv.EnvBrokerURL)+os.Getenv(testenv.EnvPluginBrokerURL) == "" {
		text += fmt.Sprintf("  %s='%s'\n", envBrokerURL, backends.addrs[envBrokerURL])
	}
	if text == "" {
		return ""
	}
	return fmt.Sprintf("Its private servers keep their data in %s:\n%s", dir, text)
}

// dataDir is .local/data in the checkout or, when root's PostgreSQL could not reach
// that, a folder of this checkout's own under /var/lib.
func dataDir() (string, error) {
	root, err := testenv.Root()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, ".local", "data")
	if !testenv.PostgresCanReach(dir) {
		sum := sha256.Sum256([]byte(root))
		dir = fmt.Sprintf("/var/lib/lapse-run-%x", sum[:4])
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	// A strict umask would shut PostgreSQL out again.
	return dir, os.Chmod(dir, 0o755)
}

// lockDir keeps a second run away from the data: RabbitMQ would not notice the first.
func lockDir(dir string) (unlock func() error, err error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = f.Close()
		return nil, fmt.Errorf("another `make run` is using %s: %w", dir, err)
	}
	return f.Close, nil
}
