package postgres

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"strings"
	"sync"
)

// inSchema makes every statement on a new connection find its tables in
// database.schema alone, so that none can reach an application's own "orders".
func (c *conn) inSchema(ctx context.Context) (driver.Conn, error) {
	direct, err := guarded(ctx, c, c.isDirect)
	if err == nil && !direct {
		return &pooledConn{conn: c, setPath: "SET LOCAL search_path = " + c.connector.schema}, nil
	} else if err == nil {
		_, err = c.ExecContext(ctx, "SET search_path = "+c.connector.schema, nil)
	}
	if err != nil {
		return nil, errors.Join(doing("choosing database.schema", err), c.Close())
	}
	return c, nil
}

// pooledConn may reach the server through a pooler, which keeps a setting for one
// transaction only. So each transaction sets the schema, and a statement that is
// not in one is given its own.
type pooledConn struct {
	*conn
	setPath string
	inTx    bool
}

func (c *pooledConn) exec(ctx context.Context, statement string) error {
	_, err := c.conn.ExecContext(ctx, statement, nil)
	return err
}

// end finishes a statement's own transaction. A commit after an error is a rollback.
func (c *pooledConn) end(ctx context.Context, cause error) error {
	err := c.exec(ctx, "COMMIT")
	if err != nil {
		c.abandoned.Store(true)
	}
	return cmp.Or(cause, err)
}

func (c *pooledConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	switch {
	case strings.HasPrefix(query, "BEGIN"):
		c.inTx = true
		query = query + "; " + c.setPath
	case query == "COMMIT" || query == "ROLLBACK":
		c.inTx = false
	case !c.inTx:
		if err := c.exec(ctx, "BEGIN; "+c.setPath); err != nil {
			return nil, c.end(ctx, err)
		}
		result, err := c.conn.ExecContext(ctx, query, args)
		return result, c.end(ctx, err)
	}
	return c.conn.ExecContext(ctx, query, args)
}

func (c *pooledConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if c.inTx {
		return c.conn.QueryContext(ctx, query, args)
	}
	if err := c.exec(ctx, "BEGIN; "+c.setPath); err != nil {
		return nil, c.end(ctx, err)
	}
	rows, err := c.conn.QueryContext(ctx, query, args)
	if err != nil {
		return nil, c.end(ctx, err)
	}
	return &committingRows{rows, sync.OnceValue(func() error { return c.end(ctx, rows.Close()) })}, nil
}

// committingRows ends its statement's transaction after the last row, so that a
// failed commit is an error of the query.
type committingRows struct {
	driver.Rows
	commit func() error
}

func (r *committingRows) Next(into []driver.Value) error {
	err := r.Rows.Next(into)
	if errors.Is(err, io.EOF) {
		return cmp.Or(r.commit(), err)
	}
	return err
}

func (r *committingRows) Close() error { return r.commit() }

func (c *pooledConn) BeginTx(ctx context.Context, o driver.TxOptions) (driver.Tx, error) {
	tx, err := c.conn.BeginTx(ctx, o)
	if err != nil {
		return nil, err
	}
	if err := c.exec(ctx, c.setPath); err != nil {
		return nil, errors.Join(err, tx.Rollback())
	}
	c.inTx = true
	return pooledTx{tx, c}, nil
}

type pooledTx struct {
	driver.Tx
	conn *pooledConn
}

func (tx pooledTx) Commit() error {
	tx.conn.inTx = false
	return tx.Tx.Commit()
}

func (tx pooledTx) Rollback() error {
	tx.conn.inTx = false
	return tx.Tx.Rollback()
}
