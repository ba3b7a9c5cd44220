// Package localpg runs a private PostgreSQL, from the programs that are installed,
// for as long as this process lives.
package localpg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// Server is a running server. It listens only on a socket in its own folder.
type Server struct {
	URL string

	guard      *exec.Cmd
	guardStdin io.Closer
}

// guardScript stops the server and deletes its folder once its standard input closes. That happens
// however this process ends, even if it is killed.
const guardScript = `trap '' INT TERM HUP; read -r _; "$1" stop --silent --mode fast --pgdata "$2/data"; rm -rf -- "$2"`

// Start makes a server in a temporary folder.
func Start(ctx context.Context) (*Server, error) {
	pgCtl, err := findPgCtl()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("/tmp", "lapse-dev-") // a socket's path must be short
	if err != nil {
		return nil, err
	}
	account, err := chownIfRoot(dir)
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	command := func(ctx context.Context, name string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, name, args...)
		cmd.Dir = "/"
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C"}
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: account, Setpgid: true}
		return cmd
	}
	s := &Server{
		URL:   "postgres:///postgres?user=lapse&port=5432&sslmode=disable&host=" + dir,
		guard: command(context.WithoutCancel(ctx), "sh", "-c", guardScript, "sh", pgCtl, dir),
	}
	s.guardStdin, err = s.guard.StdinPipe()
	if err == nil {
		err = s.guard.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	for _, args := range [][]string{
		{"initdb", "--options", "--username lapse --auth trust --encoding UTF8 --locale C --no-sync"},
		{"start", "--wait", "--log", filepath.Join(dir, "log"), "--options", "-h '' -k " + dir + " -c fsync=off"},
	} {
		// The command ignores cancellation, so that the guard never meets a half-started server.
		output, err := command(context.WithoutCancel(ctx), pgCtl,
			append(args, "--silent", "--pgdata", filepath.Join(dir, "data"))...).CombinedOutput()
		if err != nil {
			log, _ := os.ReadFile(filepath.Join(dir, "log")) // there is none before the start
			return nil, errors.Join(fmt.Errorf("%s %s: %w\n%s%s", pgCtl, args[0], err, output, log), s.Close())
		}
	}
	return s, nil
}

// Close stops the server and deletes its data.
func (s *Server) Close() error { return errors.Join(s.guardStdin.Close(), s.guard.Wait()) }

// findPgCtl finds pg_ctl, which packages often keep off the PATH.
func findPgCtl() (string, error) {
	if path, err := exec.LookPath("pg_ctl"); err == nil {
		return path, nil
	}
	for _, dirs := range []string{
		"/usr/lib/postgresql/*", "/usr/pgsql-*", "/opt/homebrew/opt/postgresql*", "/usr/local/opt/postgresql*",
		"/Applications/Postgres.app/Contents/Versions/*",
	} {
		if found, _ := filepath.Glob(dirs + "/bin/pg_ctl"); found != nil {
			return found[len(found)-1], nil
		}
	}
	return "", errors.New("PostgreSQL's server programs were not found. " +
		"Install them with `sudo apt-get install postgresql` or `brew install postgresql@18`, " +
		"or put the folder that holds pg_ctl on the PATH, or name a running server in LAPSE_DATABASE_URL")
}

// chownIfRoot gives the folder to the user "nobody" if this process runs as root, since PostgreSQL
// refuses to run as root. It returns the account to run the server as, or nil for our own.
func chownIfRoot(dir string) (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, fmt.Errorf("PostgreSQL refuses to run as root: %w", err)
	}
	uid, badUser := strconv.Atoi(nobody.Uid)
	gid, badGroup := strconv.Atoi(nobody.Gid)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, cmp.Or(badUser, badGroup, os.Chown(dir, uid, gid))
}
