package postgres

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/lib/pq"
	"github.com/lib/pq/pqerror"
)

// connector opens lib/pq connections whose sockets obey the caller's context.
// By itself lib/pq waits for ever on a server that has stopped answering.
type connector struct {
	hosts   []pq.Config
	timeout time.Duration
	schema  string // quoted, or "" for the connection's own
	// first is the host to try first. It moves on from one that fails, or a silent
	// host would use up the time of every caller that needs a new connection.
	first atomic.Int64
	// generation rises when a connection finds the server gone or read-only. Its
	// idle siblings are then dropped unused, instead of failing one by one.
	generation atomic.Int64
	diskFull   atomic.Bool // a write has failed for lack of space
}

func newConnector(o Options) (*connector, error) {
	config, err := pq.NewConfig(spreadHosts(o.URL))
	_, quotesURL := errors.AsType[*url.Error](err)
	if quotesURL || err != nil && !strings.HasPrefix(err.Error(), "pq: ") {
		// Such an error repeats the text, password and all.
		return nil, errors.New("database.url: not a valid postgres:// URL or key=value list; percent-encode " +
			"special characters in the password")
	} else if err != nil {
		return nil, fmt.Errorf("database.url: %w", err)
	}
	// One round trip for each statement, and no prepared statement that PgBouncer could lose.
	config.BinaryParameters = true
	if config.SSLMode == "" {
		config.SSLMode = pq.SSLModePrefer // as psql does
		if config.SSLRootCert != "" {
			config.SSLMode = pq.SSLModeVerifyCA // require would not verify if the file is missing
		}
	}
	if config.TargetSessionAttrs == "" && len(config.Multi) > 0 {
		config.TargetSessionAttrs = pq.TargetSessionAttrsReadWrite
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = o.Timeout / 2 // leaves time to try a second host
	}
	if config.ApplicationName == "" {
		config.ApplicationName = o.Name
	}
	others := config.Multi
	config.Multi = nil
	c := &connector{hosts: []pq.Config{config}, timeout: o.Timeout}
	if o.Schema != "" {
		c.schema = pq.QuoteIdentifier(o.Schema)
	}
	for _, other := range others {
		config.Host = other.Host
		config.Hostaddr = other.Hostaddr
		config.Port = other.Port
		c.hosts = append(c.hosts, config)
	}
	return c, nil
}

// spreadHosts moves "a:1,b:2" from a URL's authority into its query, the only
// place where lib/pq understands several hosts with ports.
func spreadHosts(dsn string) string {
	scheme, rest, isURL := strings.Cut(dsn, "://")
	end := strings.IndexAny(rest+"/", "/?")
	start := strings.LastIndex(rest[:end], "@") + 1
	if !isURL || !strings.Contains(rest[start:end], ",") {
		return dsn
	}
	var hosts, ports []string
	for address := range strings.SplitSeq(rest[start:end], ",") {
		host, port, err := net.SplitHostPort(address)
		if err != nil {
			host = strings.Trim(address, "[]")
			port = "5432"
		}
		hosts = append(hosts, host)
		ports = append(ports, port)
	}
	path, query, _ := strings.Cut(rest[end:], "?")
	moved := url.Values{"host": {strings.Join(hosts, ",")}, "port": {strings.Join(ports, ",")}}
	return scheme + "://" + rest[:start] + path + "?" + moved.Encode() + "&" + query
}

func (c *connector) Driver() driver.Driver { return pq.Driver{} }

func (c *connector) Connect(ctx context.Context) (driver.Conn, error) {
	var failures []error
	count := int64(len(c.hosts))
	first := c.first.Load()
	for n := range count {
		i := (first + n) % count
		opened, err := c.connectTo(ctx, c.hosts[i])
		if err == nil || count == 1 {
			return opened, err
		}
		failures = append(failures, fmt.Errorf("%s:%d: %w", c.hosts[i].Host, c.hosts[i].Port, err))
		if !errors.Is(ctx.Err(), context.Canceled) {
			c.first.CompareAndSwap(i, (i+1)%count)
		}
		if ctx.Err() != nil {
			break
		}
	}
	return nil, errors.Join(failures...)
}

func (c *connector) connectTo(ctx context.Context, host pq.Config) (driver.Conn, error) {
	inner, err := pq.NewConnectorConfig(host)
	if err != nil {
		return nil, err
	}
	d := &dialer{caller: ctx, keep: func() bool { return true }}
	inner.Dialer(d)
	generation := c.generation.Load()
	opened, err := inner.Connect(ctx)
	if !d.keep() {
		return nil, ctx.Err()
	} else if err != nil {
		return nil, err
	}
	full, ok := opened.(pqConn)
	if !ok {
		return nil, errors.Join(errors.New("the PostgreSQL driver lacks context support"), opened.Close())
	}
	made := &conn{pqConn: full, socket: d.last, connector: c, generation: generation}
	if c.schema == "" {
		return made, nil
	}
	return made.inSchema(ctx)
}

// dialer remembers the socket that a connection ends up with, and closes it if
// the caller gives up during the handshake.
type dialer struct {
	net.Dialer
	caller context.Context
	last   net.Conn
	keep   func() bool
}

func (d *dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if d.last != nil {
		// With sslmode=prefer, lib/pq dials again and leaves its first socket open.
		d.keep()
		_ = d.last.Close()
		d.last = nil
		d.keep = func() bool { return true }
	}
	opened, err := d.Dialer.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	d.last = socket{opened}
	d.keep = context.AfterFunc(d.caller, func() { _ = opened.Close() })
	return d.last, nil
}

func (d *dialer) DialTimeout(network, address string, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return d.DialContext(ctx, network, address)
}

// socket always has a deadline: lib/pq clears it before it has finished connecting.
type socket struct{ net.Conn }

func (s socket) SetDeadline(t time.Time) error {
	if t.IsZero() {
		return nil
	}
	return s.Conn.SetDeadline(t)
}

type pqConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ExecerContext
	driver.QueryerContext
	driver.NamedValueChecker
	driver.Validator
}

type conn struct {
	pqConn
	socket     net.Conn
	connector  *connector
	generation int64
	abandoned  atomic.Bool

	direct bool
	plans  map[string]preparedStatement // nil until direct is known
	citus  *bool                        // nil until it is known
}

// guarded runs one call under the context's deadline, which stays on the socket
// while the rows are read.
func guarded[T any](ctx context.Context, c *conn, call func(context.Context) (T, error)) (T, error) {
	deadline, ok := ctx.Deadline()
	if !ok {
		deadline = time.Now().Add(c.connector.timeout)
	}
	_ = c.socket.SetDeadline(deadline) // fails only on a closed socket, as the call then does
	stop := context.AfterFunc(ctx, func() { _ = c.socket.Close() })
	// lib/pq's own way to cancel dials the server again, and may hang too.
	result, err := call(context.WithoutCancel(ctx))
	if !stop() {
		c.abandoned.Store(true)
	}
	if err != nil && serverGone(err) && !errors.Is(ctx.Err(), context.Canceled) {
		c.connector.generation.Add(1)
	}
	if pq.As(err, pqerror.DiskFull) != nil {
		c.connector.diskFull.Store(true)
	}
	return result, err
}

func (c *conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	return guarded(ctx, c, func(ctx context.Context) (driver.Result, error) {
		query, err := c.forCitus(ctx, query)
		if err != nil {
			return nil, err
		}
		return c.pqConn.ExecContext(ctx, query, args)
	})
}

func (c *conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	return guarded(ctx, c, func(ctx context.Context) (driver.Rows, error) { return c.query(ctx, query, args) })
}

func (c *conn) BeginTx(ctx context.Context, o driver.TxOptions) (driver.Tx, error) {
	return guarded(ctx, c, func(ctx context.Context) (driver.Tx, error) { return c.pqConn.BeginTx(ctx, o) })
}

func (c *conn) Close() error {
	_ = c.socket.SetDeadline(time.Now().Add(time.Second))
	return c.pqConn.Close()
}

func (c *conn) IsValid() bool {
	return !c.abandoned.Load() && c.generation == c.connector.generation.Load() && c.pqConn.IsValid()
}

func (c *conn) ResetSession(context.Context) error {
	if !c.IsValid() {
		return driver.ErrBadConn
	}
	return nil
}
