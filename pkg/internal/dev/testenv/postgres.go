package testenv

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	_ "github.com/lib/pq" // the database/sql driver
)

// PostgresOptions configures a private PostgreSQL.
type PostgresOptions struct {
	// Dir keeps the data between runs. If empty, a temporary folder is used until Close.
	Dir string
	// Settings are server settings by name, such as "fsync": "off".
	Settings map[string]string
}

// Postgres is a private PostgreSQL server. Its methods that start and stop it must not run concurrently.
type Postgres struct {
	program  string
	dir      *workdir
	account  *syscall.Credential
	port     int
	settings map[string]string
	server   *child
}

// StartPostgres starts a server on loopback and waits until it answers.
func StartPostgres(ctx context.Context, opts PostgresOptions) (*Postgres, error) {
	return startPostgres(ctx, opts, func(p *Postgres) *exec.Cmd {
		return p.tool("initdb", "--pgdata", p.data(), "--username", "lapse", "--auth", "trust",
			"--encoding", "UTF8", "--locale", "C", "--no-sync")
	})
}

// startPostgres runs the command from fill first if there is no data yet.
func startPostgres(ctx context.Context, opts PostgresOptions, fill func(*Postgres) *exec.Cmd) (*Postgres, error) {
	program, err := PostgreSQL.Path(ctx)
	if err != nil {
		return nil, err
	}
	dir, err := openWorkdir(opts.Dir, "postgres")
	if err != nil {
		return nil, fmt.Errorf("start PostgreSQL: %w", err)
	}
	p := &Postgres{program: program, dir: dir, port: freePort(), settings: opts.Settings}
	p.account, err = dir.handOver()
	if _, absent := os.Stat(dir.file("data/PG_VERSION")); err == nil && absent != nil {
		_, err = output(ctx, fill(p))
	}
	if err == nil {
		err = p.Start(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start PostgreSQL: %w", err), p.Close())
	}
	return p, nil
}

// URL names the server's "postgres" database, as its superuser.
func (p *Postgres) URL() string { return "postgres://lapse@" + p.Addr() + "/postgres?sslmode=disable" }

// Addr is the server's host:port.
func (p *Postgres) Addr() string { return loopback(p.port) }

// Exec runs one statement in the "postgres" database, such as an ALTER SYSTEM.
func (p *Postgres) Exec(ctx context.Context, statement string) error {
	return execSQL(ctx, p.URL(), statement)
}

// Start starts a stopped or crashed server again, on the same port and data.
func (p *Postgres) Start(ctx context.Context) error {
	if p.server.running() {
		return nil
	}
	// No Unix socket: a long path to it is fatal.
	args := []string{"-D", p.data(), "-h", "127.0.0.1", "-p", strconv.Itoa(p.port), "-k", ""}
	for name, value := range p.settings {
		args = append(args, "-c", name+"="+value)
	}
	server, err := spawnLogged(p.tool("postgres", args...), p.dir.file("postgres.log"), "QUIT")
	if err != nil {
		return err
	}
	p.server = server
	if err := server.await(ctx, func(ctx context.Context) error { return p.Exec(ctx, "SELECT 1") }); err != nil {
		return errors.Join(err, p.Crash())
	}
	return nil
}

// Stop disconnects the clients and shuts down cleanly.
func (p *Postgres) Stop() error { return p.server.end(syscall.SIGINT) }

// Crash stops the server at once with no checkpoint, so the next start goes through recovery.
func (p *Postgres) Crash() error { return p.server.end(syscall.SIGQUIT) }

// Close stops the server for good and removes its data if that was temporary.
func (p *Postgres) Close() error {
	if p.dir.sweeper == nil {
		return p.Stop()
	}
	return errors.Join(p.Crash(), p.dir.close())
}

func (p *Postgres) data() string { return p.dir.file("data") }

func (p *Postgres) tool(name string, args ...string) *exec.Cmd {
	cmd := command(sibling(p.program, name), args...)
	cmd.Dir = p.dir.path
	cmd.Env = append(environWithout("PG"), "LC_ALL=C", "HOME="+p.dir.path)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: p.account}
	return cmd
}

func execSQL(ctx context.Context, url, statement string) error {
	db, err := sql.Open("postgres", url)
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.ExecContext(ctx, statement)
	return err
}

// PostgresDir returns the folder of PostgreSQL's programs, installing them first if need be.
func PostgresDir(ctx context.Context) (string, error) {
	program, err := PostgreSQL.Path(ctx)
	return sibling(program, "."), err
}
