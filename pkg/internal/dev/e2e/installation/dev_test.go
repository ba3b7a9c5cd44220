package installation

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
)

func TestTheManualsOwnTestRunsOnDev(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../../../../docs/testing.md")
	rig.Must(t, err)
	_, example, _ := strings.Cut(string(page), "```go\n")
	example, _, _ = strings.Cut(example, "```")
	dir := t.TempDir()
	rig.Must(t, errors.Join(
		os.WriteFile(filepath.Join(dir, "shop_test.go"), []byte(example), 0o600),
		os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module shop\n\ngo 1.24\n"), 0o600)))

	postgres, err := testenv.PostgreSQL.Path(t.Context())
	rig.Must(t, err)
	bin, err := testenv.Binaries()
	rig.Must(t, err)
	cmd := exec.CommandContext(t.Context(), "go", "test", "-v", "-vet=off", ".")
	cmd.Dir = dir
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "LAPSE_") }),
		"PATH="+strings.Join([]string{bin, filepath.Dir(postgres), os.Getenv("PATH")}, string(os.PathListSeparator)))
	if out, err := cmd.CombinedOutput(); err != nil ||
		!bytes.Contains(out, []byte("--- PASS: TestAnUnpaidOrderIsCancelled")) {
		t.Fatalf("%v:\n%s", err, out)
	}
}
