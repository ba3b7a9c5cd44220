package testenv

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// A workdir holds one server's files. A temporary one is removed by close or, failing
// that, shortly after this process ends.
type workdir struct {
	path    string
	sweeper *watchdog
}

// openWorkdir creates dir, or a temporary folder if dir is empty.
func openWorkdir(dir, kind string) (*workdir, error) {
	if dir != "" {
		path, err := filepath.Abs(dir)
		if err != nil {
			return nil, err
		}
		return &workdir{path: path}, os.MkdirAll(path, 0o755)
	}
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	if !PostgresCanReach(parent) {
		parent = "/tmp"
	}
	path, err := os.MkdirTemp(parent, "lapse-"+kind+"-")
	if err != nil {
		return nil, err
	}
	// The pause lets the server's own watchdog stop it first.
	sweeper, err := startWatchdog(`read -r _; sleep 1; rm -rf -- "$1"`, path)
	if err != nil {
		_ = os.Remove(path)
		return nil, err
	}
	return &workdir{path: path, sweeper: sweeper}, nil
}

func (w *workdir) file(name string) string { return filepath.Join(w.path, name) }

func (w *workdir) close() error {
	if w.sweeper == nil {
		return nil
	}
	defer w.sweeper.dismiss()
	return os.RemoveAll(w.path)
}

// handOver gives the folder to the account that a root-refusing server runs under,
// and returns that account: nil unless this process is root.
func (w *workdir) handOver() (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	if !PostgresCanReach(filepath.Dir(w.path)) {
		return nil, fmt.Errorf("the server refuses to run as root, and no other user can reach %s", w.path)
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, fmt.Errorf("the server refuses to run as root: %w", err)
	}
	// macOS numbers this account -2, so the ids are parsed as signed.
	uid, err := strconv.Atoi(nobody.Uid)
	if err != nil {
		return nil, err
	}
	gid, err := strconv.Atoi(nobody.Gid)
	if err != nil {
		return nil, err
	}
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, os.Chown(w.path, uid, gid)
}

// PostgresCanReach reports whether a server started by this process could use files
// under the absolute path dir. Under root it runs as "nobody", who cannot pass
// through a 0700 folder such as root's home.
func PostgresCanReach(dir string) bool {
	if os.Geteuid() != 0 {
		return true
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil && resolved != dir && !PostgresCanReach(resolved) {
		return false
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && info.Mode().Perm()&0o001 == 0 {
			return false
		}
	}
	return true
}
