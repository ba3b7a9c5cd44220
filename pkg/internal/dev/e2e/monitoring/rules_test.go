// Package monitoring checks the alert rules, the dashboard and their pages against
// each other and against running binaries.
package monitoring

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
)

const top = "../../../../../"

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(top + path)
	rig.Must(t, err)
	return string(text)
}

func promtool(t *testing.T, args ...string) {
	t.Helper()
	path, err := testenv.Promtool.Path(t.Context())
	rig.Must(t, err)
	if out, err := exec.CommandContext(t.Context(), path, args...).CombinedOutput(); err != nil {
		t.Errorf("promtool %v: %v\n%s", args, err, out)
	}
}

// matches gives the first group of each match.
func matches(pattern, text string) (found []string) {
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, m[1])
	}
	return found
}

func sameSet(t *testing.T, what string, got, want []string) {
	t.Helper()
	set := func(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }
	if diff := cmp.Diff(set(want), set(got)); diff != "" || len(want) == 0 {
		t.Errorf("%s, -missing +extra:\n%s", what, diff)
	}
}

type rule struct {
	Alert, Expr string
	Annotations struct {
		RunbookURL string `yaml:"runbook_url"`
	}
}

func rules(t *testing.T) (all []rule) {
	var file struct{ Groups []struct{ Rules []rule } }
	rig.Must(t, yaml.Unmarshal([]byte(read(t, "deploy/prometheus/alerts.yml")), &file))
	for _, group := range file.Groups {
		all = append(all, group.Rules...)
	}
	return all
}

func alertNames(t *testing.T) (names []string) {
	for _, r := range rules(t) {
		names = append(names, r.Alert)
	}
	return names
}

func TestEachAlertFiresAndKeepsQuietWhenItShould(t *testing.T) {
	t.Parallel()
	promtool(t, "check", "config", filepath.Join(top, "deploy/prometheus/prometheus.yml"))
	promtool(t, "test", "rules", filepath.Join(top, "deploy/prometheus/alerts_test.yml"))

	var file struct {
		Tests []struct {
			Checks []struct {
				AlertName string
				Expected  []yaml.Node `yaml:"exp_alerts"`
			} `yaml:"alert_rule_test"`
		}
	}
	rig.Must(t, yaml.Unmarshal([]byte(read(t, "deploy/prometheus/alerts_test.yml")), &file))
	var firing, quiet []string
	for _, test := range file.Tests {
		for _, check := range test.Checks {
			if len(check.Expected) > 0 {
				firing = append(firing, check.AlertName)
			} else {
				quiet = append(quiet, check.AlertName)
			}
		}
	}
	sameSet(t, "alerts seen to fire", firing, alertNames(t))
	sameSet(t, "alerts seen to keep quiet", quiet, alertNames(t))
}

func TestEachAlertLinksToItsRunbookEntry(t *testing.T) {
	t.Parallel()
	sameSet(t, "entries in the runbook", matches(`(?m)^### (Lapse\w+)$`, read(t, "docs/runbook.md")), alertNames(t))
	for _, r := range rules(t) {
		if !strings.HasSuffix(r.Annotations.RunbookURL, "/docs/runbook.md#"+strings.ToLower(r.Alert)) {
			t.Errorf("%s links to %q", r.Alert, r.Annotations.RunbookURL)
		}
	}
}
