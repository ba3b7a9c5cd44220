// Package guards checks what the built programs let in: callers, connections,
// settings and input.
package guards

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
)

// runAPI runs lapse-api to its end.
func runAPI(r *rig.Rig, env rig.Env, args ...string) (output string, status int) {
	r.T.Helper()
	p := r.Launch(testenv.API, env, args...)
	ctx, cancel := context.WithTimeout(r.T.Context(), rig.Patience)
	defer cancel()
	status, err := p.Wait(ctx)
	rig.Must(r.T, err)
	return p.Output(), status
}

// wantNoStart returns the output of an API that must refuse to start and say why.
func wantNoStart(r *rig.Rig, env rig.Env, why string) string {
	r.T.Helper()
	output, status := runAPI(r, env)
	if status != 1 || !strings.Contains(output, why) {
		r.T.Errorf("exited with %d, want 1 and %q in:\n%s", status, why, output)
	}
	return output
}

func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	rig.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// fromWindows is text as Notepad saves it.
func fromWindows(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
