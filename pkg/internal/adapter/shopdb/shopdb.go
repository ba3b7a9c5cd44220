// Package shopdb reads and closes the rows of a shop's own table, in MySQL, MariaDB
// or PostgreSQL. It adds nothing to that database, and a row's value reaches SQL only
// as a bound parameter.
package shopdb

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/lib/pq"
)

const (
	maxConnections = 4
	dialTimeout    = 5 * time.Second
	// replyTimeout allows for reading a large table that has no index on its status.
	replyTimeout = 2 * time.Minute
)

// DB is a shop's database.
type DB struct {
	pool  *sql.DB
	mysql bool
}

// Open does not connect yet.
func Open(address string) (*DB, error) {
	db := &DB{mysql: !strings.HasPrefix(address, "postgres")}
	connect := postgresConnector
	if db.mysql {
		connect = mysqlConnector
	}
	connector, err := connect(address)
	if err != nil {
		return nil, fmt.Errorf("url: %w", err)
	}
	db.pool = sql.OpenDB(connector)
	db.pool.SetMaxOpenConns(maxConnections)
	db.pool.SetMaxIdleConns(maxConnections)
	db.pool.SetConnMaxIdleTime(5 * time.Second)
	db.pool.SetConnMaxLifetime(time.Minute) // so that a failover is followed
	return db, nil
}

// Close closes the connections.
func (db *DB) Close() { _ = db.pool.Close() }

func postgresConnector(address string) (driver.Connector, error) {
	settings, err := pq.NewConfig(address)
	if err != nil {
		// The driver's own error may quote the password.
		return nil, errors.New("has a parameter that PostgreSQL's driver does not take")
	}
	// A statement and its values then go in one round trip. Between two, a pooler may
	// give the connection to the shop, whose own statement would get Lapse's values.
	settings.BinaryParameters = true
	connector, err := pq.NewConnectorConfig(settings)
	if err != nil {
		return nil, err
	}
	connector.Dialer(dialer{})
	return connector, nil
}

// dialer bounds each wait for a reply, which lib/pq does not do for a server that has gone silent.
type dialer struct{}

func (d dialer) Dial(network, address string) (net.Conn, error) {
	return d.DialTimeout(network, address, dialTimeout)
}

func (dialer) DialTimeout(network, address string, timeout time.Duration) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: timeout}).DialContext(context.Background(), network, address)
	return boundedConn{conn}, err
}

type boundedConn struct{ net.Conn }

func (c boundedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(replyTimeout)) // it fails only where the write will
	return c.Conn.Write(p)
}

func mysqlConnector(address string) (driver.Connector, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, errors.New("is not a URL")
	}
	c, query := mysql.NewConfig(), u.Query()
	c.User, c.DBName, c.Net, c.Addr = u.User.Username(), strings.TrimPrefix(u.Path, "/"), "tcp", u.Host
	password, _ := u.User.Password()
	c.Passwd, c.Timeout, c.ReadTimeout, c.Logger = cmp.Or(password, os.Getenv("MYSQL_PWD")), dialTimeout, replyTimeout, &mysql.NopLogger{}
	// Lapse waits a second at most for a lock, and the server frees its locks if it falls silent.
	c.Params = map[string]string{"innodb_lock_wait_timeout": "1", "lock_wait_timeout": "1", "wait_timeout": "10"}
	for name := range query {
		if !slices.Contains([]string{"tls", "ssl-ca", "ssl-cert", "ssl-key", "socket"}, name) {
			return nil, fmt.Errorf("%.40q is not a parameter; they are tls, ssl-ca, ssl-cert, ssl-key and socket", name)
		}
	}
	if query.Has("socket") {
		c.Net, c.Addr = "unix", query.Get("socket")
	}
	if c.TLSConfig = cmp.Or(query.Get("tls"), "preferred"); query.Has("ssl-ca") || query.Has("ssl-cert") {
		if c.TLS, err = clientTLS(query); err != nil {
			return nil, err
		}
	}
	return mysql.NewConnector(c)
}

func clientTLS(query url.Values) (*tls.Config, error) {
	c := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: query.Get("tls") == "skip-verify"}
	if query.Has("ssl-ca") {
		roots, err := os.ReadFile(query.Get("ssl-ca"))
		if c.RootCAs = x509.NewCertPool(); err != nil || !c.RootCAs.AppendCertsFromPEM(roots) {
			return nil, fmt.Errorf("ssl-ca: %w", cmp.Or(err, errors.New("the file has no certificate in PEM form")))
		}
	}
	if query.Has("ssl-cert") {
		pair, err := tls.LoadX509KeyPair(query.Get("ssl-cert"), query.Get("ssl-key"))
		if err != nil {
			return nil, fmt.Errorf("ssl-cert: %w", err)
		}
		c.Certificates = []tls.Certificate{pair}
	}
	return c, nil
}

// Trouble is the kind of a failure.
type Trouble int

// The kinds. Only Refused is the fault of a row, or of the statements run for it.
const (
	Outage Trouble = iota
	Busy
	Refused
)

// TroubleOf sorts an error.
func TroubleOf(err error) Trouble {
	if e, ok := errors.AsType[*pq.Error](err); ok {
		switch code := string(e.Code); {
		case slices.Contains([]string{"55P03", "40P01", "40001", "57014"}, code):
			return Busy
		case !slices.Contains([]string{"08", "25", "28", "3D", "53", "55", "57", "58", "XX"}, code[:2]):
			return Refused
		}
	} else if e, ok := errors.AsType[*mysql.MySQLError](err); ok {
		switch e.Number {
		case 1020, 1205, 1213, 3572: // changed since read, lock timeout, deadlock, NOWAIT
			return Busy
		case 1021, 1040, 1045, 1047, 1053, 1114, 1203, 1226, 1290, 1317, 1792, 1836, 1927, 4031: // full, going down, or read-only
		default:
			return Refused
		}
	} else if errors.Is(err, ErrLocked) {
		return Busy
	} else if errors.Is(err, errRowCount) {
		return Refused
	}
	return Outage
}

// querier is the pool or a transaction.
type querier interface {
	QueryContext(context.Context, string, ...any) (*sql.Rows, error)
}

// readOnly runs a reading in a transaction in which the server refuses every write,
// so that no expression in a watch's settings can change the shop's data.
func readOnly[T any](ctx context.Context, db *DB, read func(querier) (T, error)) (found T, err error) {
	tx, err := db.pool.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return found, err
	}
	defer func() { _ = tx.Rollback() }() // there is nothing to commit
	return read(tx)
}

// texts runs a query, and gives its columns' names and its rows. A NULL is nil.
func texts(ctx context.Context, q querier, query string, args ...any) (names []string, all [][]*string, err error) {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, nil, err
	}
	defer rows.Close()
	if names, err = rows.Columns(); err != nil {
		return nil, nil, err
	}
	into := make([]any, len(names))
	for rows.Next() {
		row := make([]*string, len(names))
		for i := range row {
			into[i] = &row[i]
		}
		if err := rows.Scan(into...); err != nil {
			return nil, nil, err
		}
		all = append(all, row)
	}
	return names, all, rows.Err()
}

// strings is texts for a query of the catalogue, where NULL means the same as "".
func (db *DB) strings(ctx context.Context, query string, args ...any) ([][]string, error) {
	_, rows, err := texts(ctx, db.pool, query, args...)
	all := make([][]string, len(rows))
	for i, row := range rows {
		for _, v := range row {
			all[i] = append(all[i], text(v))
		}
	}
	return all, err
}

func text(v *string) string {
	if v == nil {
		return ""
	}
	return *v
}

func (db *DB) either(mysql, postgres string) string {
	if db.mysql {
		return mysql
	}
	return postgres
}
