package postgres

import (
	"context"
	"database/sql/driver"
	"errors"
	"net"
	"strings"

	"github.com/lib/pq"
	"github.com/lib/pq/pqerror"
)

// keepPlan starts a statement that is worth preparing: for a small batch, parsing
// and planning cost more than running. A plan made while a table was empty is
// still used when it is full, so mark only a statement that has one possible plan
// under InBatch's settings.
const keepPlan = "/* keep plan */ "

// maxPlans bounds the server's memory for one connection. A write has a
// different text for each combination of tables.
const maxPlans = 32

// errStalePlan is an Outage, so the batch is tried again on a new connection.
var errStalePlan = errors.New("the schema changed under a prepared statement")

type preparedStatement interface {
	driver.StmtQueryContext
	driver.Stmt
}

// query runs a statement, through its kept plan if it can have one.
func (c *conn) query(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	statement, err := c.prepared(ctx, query)
	if err != nil {
		return nil, err
	} else if statement == nil {
		return c.pqConn.QueryContext(ctx, query, args)
	}
	rows, err := statement.QueryContext(ctx, args)
	if e := pq.As(err, pqerror.FeatureNotSupported); e != nil && e.Routine == "RevalidateCachedQuery" {
		return nil, errStalePlan
	}
	return rows, err
}

func (c *conn) prepared(ctx context.Context, query string) (preparedStatement, error) {
	if !strings.HasPrefix(query, keepPlan) {
		return nil, nil
	}
	if c.plans == nil {
		var err error
		c.direct, err = c.isDirect(ctx)
		if err != nil {
			return nil, err
		}
		c.plans = map[string]preparedStatement{}
	}
	if kept := c.plans[query]; kept != nil || !c.direct || len(c.plans) == maxPlans {
		return kept, nil
	}
	statement, err := c.Prepare(query)
	kept, ok := statement.(preparedStatement)
	if ok {
		c.plans[query] = kept
	}
	return kept, err
}

// isDirect reports whether the server is at the other end of our own socket. If
// it is not, a pooler may hand the session, and what was prepared in it, to
// another client.
func (c *conn) isDirect(ctx context.Context) (bool, error) {
	local, isTCP := c.socket.LocalAddr().(*net.TCPAddr)
	remote, _ := c.socket.RemoteAddr().(*net.TCPAddr)
	if !isTCP {
		return false, nil
	}
	result, err := c.pqConn.ExecContext(ctx,
		`SELECT WHERE host(inet_client_addr()) = $1 AND inet_client_port() = $2 AND inet_server_port() = $3`,
		[]driver.NamedValue{
			{Ordinal: 1, Value: local.IP.String()},
			{Ordinal: 2, Value: int64(local.Port)},
			{Ordinal: 3, Value: int64(remote.Port)},
		})
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows == 1, err
}
