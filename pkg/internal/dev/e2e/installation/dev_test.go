package installation

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
)

func TestTheManualsTestOfAnApplicationPasses(t *testing.T) {
	t.Parallel()
	root, err := testenv.Root()
	rig.Must(t, err)
	page, err := os.ReadFile(filepath.Join(root, "docs", "testing.md"))
	rig.Must(t, err)
	_, source, _ := strings.Cut(string(page), "```go\n")
	source, _, _ = strings.Cut(source, "```")
	dir := t.TempDir()
	rig.Must(t, os.WriteFile(filepath.Join(dir, "shop_test.go"), []byte(source), 0o600))

	binaries, err := testenv.Binaries()
	rig.Must(t, err)
	postgres, err := testenv.PostgresDir(t.Context())
	rig.Must(t, err)
	cmd := exec.CommandContext(t.Context(), "go", "test", "-v", "-vet=off", "shop_test.go")
	cmd.Dir = dir
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "LAPSE_") }),
		"PATH="+strings.Join([]string{binaries, postgres, os.Getenv("PATH")}, string(filepath.ListSeparator)))
	if output, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS") {
		t.Errorf("%v\n%s", err, output)
	}
}
