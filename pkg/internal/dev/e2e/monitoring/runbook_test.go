package monitoring

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
)

func TestTheRunbooksCommandsRun(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.StartAPI()
	r.Create(`{"id":"late","flow":"purchase","timeout":"1ms"}`)
	r.MustRun(rig.Env{"LAPSE_SCAN_GRACE": "0s"}, "--cron", "--once")
	r.Refused(http.StatusConflict, "late_payment", http.MethodPost, "/v1/orders/late/pay", "")

	runbook := read(t, "docs/runbook.md")
	commands := append(matches(`(?m)^lapse-consumer ([^#\n]+)`, runbook),
		matches("`lapse-consumer ([^`]+)`", runbook)...)
	paths := matches(`(?m)^curl .*:8080([^'\s]+)`, runbook)
	if len(commands) == 0 || len(paths) == 0 {
		t.Fatal("found no commands")
	}
	var done []string
	for _, command := range commands {
		command = strings.TrimSpace(command)
		if !slices.Contains(done, command) {
			done = append(done, command)
			t.Logf("%s\n%s", command, r.MustRun(nil, strings.Fields(strings.ReplaceAll(command, " ID", " 1"))...))
		}
	}
	for _, path := range paths {
		if reply := r.Do(http.MethodGet, path, ""); reply.Status != http.StatusOK {
			t.Errorf("%s: %d %s", path, reply.Status, reply.Body)
		}
	}
}
