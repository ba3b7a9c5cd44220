package testenv

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"
)

const pgBouncerConf = `[databases]
* = %s

[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
pool_mode = transaction
max_client_conn = 400
ignore_startup_parameters = extra_float_digits
`

// PgBouncer is a private connection pooler in transaction mode.
type PgBouncer struct {
	dir    *workdir
	url    string
	server *child
}

// StartPgBouncer starts a pooler in front of the server in databaseURL.
func StartPgBouncer(ctx context.Context, databaseURL string) (*PgBouncer, error) {
	program, err := pgBouncerProgram.Path(ctx)
	if err != nil {
		return nil, err
	}
	dir, err := openWorkdir("", "pgbouncer")
	if err != nil {
		return nil, fmt.Errorf("start PgBouncer: %w", err)
	}
	b := &PgBouncer{dir: dir}
	if err := b.start(ctx, program, databaseURL); err != nil {
		return nil, errors.Join(fmt.Errorf("start PgBouncer: %w", err), b.Close())
	}
	return b, nil
}

func (b *PgBouncer) start(ctx context.Context, program, databaseURL string) error {
	u, target, err := parseServerURL(databaseURL)
	if err != nil {
		return err
	}
	host, targetPort, err := net.SplitHostPort(target)
	if err != nil {
		return err
	}
	quote := func(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }
	backend := fmt.Sprintf("host=%s port=%s user=%s", host, targetPort, quote(u.User.Username()))
	if password, _ := u.User.Password(); password != "" {
		backend += " password=" + quote(password)
	}
	port := freePort()
	u.Host = loopback(port)
	b.url = u.String()

	account, err := b.dir.handOver()
	if err != nil {
		return err
	}
	conf := b.dir.file("pgbouncer.ini")
	if err := os.WriteFile(conf, fmt.Appendf(nil, pgBouncerConf, backend, port), 0o644); err != nil {
		return err
	}
	cmd := command(program, conf)
	cmd.Dir = b.dir.path
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: account}
	b.server, err = spawnLogged(cmd, b.dir.file("pgbouncer.log"), "KILL")
	if err != nil {
		return err
	}
	return b.server.await(ctx, listening(port))
}

// URL is the URL given to StartPgBouncer, through the pooler.
func (b *PgBouncer) URL() string { return b.url }

// Close stops the pooler.
func (b *PgBouncer) Close() error { return errors.Join(b.server.end(syscall.SIGKILL), b.dir.close()) }
