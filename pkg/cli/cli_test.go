package cli

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/dev/testenv"
)

func TestCommandsSayWhatHappened(t *testing.T) {
	t.Parallel()
	database := "LAPSE_DATABASE_URL=" + testenv.Database(t)
	flows := t.TempDir()
	if err := os.WriteFile(filepath.Join(flows, "bad.yaml"), []byte("name: bad\ninitail: A\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	taken, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()

	// In this order: the database has no tables until migrate.
	for _, c := range []struct {
		program func(context.Context, Process) int
		args    string
		environ []string
		status  int
		says    string
	}{
		{API, "version", nil, 0, "lapse-api "},
		{API, "", nil, 1, "database.url: is required"},
		{API, "migrat", nil, 1, `unknown command "migrat"`},
		{API, "config chek", nil, 1, `unknown command "chek"`},
		{API, "config check", []string{database, "LAPSE_SCAN_INTERVAL=1800"}, 1, "scan.interval"},
		{API, "config check", []string{database, "LAPSE_SCAN_INTERVL=1s"}, 0, "LAPSE_SCAN_INTERVL"},
		{API, "config check", []string{database, "LAPSE_FLOWS_DIR=" + flows}, 1, "bad.yaml:2"},
		{Consumer, "config check --config " + filepath.Join(flows, "none.yaml"), nil, 1, "none.yaml"},
		{Consumer, "--once", nil, 1, "--once needs --cron"},
		{Consumer, "--cron --dry-run", nil, 1, "--dry-run needs both"},
		{Consumer, "healthcheck", []string{database, "LAPSE_MONITOR_ADDR=off"}, 1, "monitor.addr is off"},
		{Consumer, "--cron", []string{database, "LAPSE_MONITOR_ADDR=" + taken.Addr().String()}, 1, "monitor.addr: "},
		{
			Consumer,
			"--cron",
			[]string{database, "LAPSE_MONITOR_ADDR=off", "LAPSE_DATABASE_MIGRATE=false"},
			1,
			"run `lapse-consumer migrate`",
		},
		{Consumer, "migrate", []string{database}, 0, "The schema is up to date"},
		{API, "migrate", []string{database}, 0, "migrations applied now: 0."},
		{
			API,
			"",
			[]string{database, "LAPSE_CLOCK_MODE=test", "LAPSE_HTTP_ADDR=127.0.0.1:0"},
			1,
			"clock.mode: is test, but this schema was created with real",
		},
		{Consumer, "clock advance 30m", []string{database}, 1, "has the real clock"},
		{Consumer, "retire subscription", []string{database}, 1, "accepts 1 arg"},
		{Consumer, "retire subscription none", []string{database}, 1, "the installation has no subscription none"},
	} {
		var output strings.Builder
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		environ := slices.Concat(c.environ, []string{"LAPSE_DATABASE_TIMEOUT=20s"})
		status := c.program(ctx, Process{
			Args:    strings.Fields(c.args),
			Environ: environ,
			Stdout:  &output,
			Stderr:  &output,
		})
		cancel()
		if status != c.status || !strings.Contains(output.String(), c.says) {
			t.Errorf("%q with %v: exited with %d, want %d and %q in:\n%s",
				c.args, c.environ, status, c.status, c.says, &output)
		}
	}
}
