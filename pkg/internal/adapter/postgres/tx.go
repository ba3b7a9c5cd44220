package postgres

import (
	"context"
	"database/sql/driver"
	"errors"
	"time"

	"github.com/jmoiron/sqlx"
)

// Tx is a transaction.
type Tx struct {
	conn *sqlx.Conn
	db   *DB
	// ctids has the ctid of each locked order, which the lock keeps from changing.
	ctids map[string]string
	bytes int // see countBytes
}

// ErrRollback, returned from a transaction's body, undoes it without failing.
var ErrRollback = errors.New("rolled back")

// A process that stalls in a transaction must not keep orders locked for long.
// The statements here all go through an index whatever the tables' sizes, and
// the planner is told so: a burst outruns ANALYZE, and with stale statistics it
// would sort every due order to claim each thousand.
const begin = `BEGIN ISOLATION LEVEL READ COMMITTED;
	SET LOCAL lock_timeout = '2s'; SET LOCAL idle_in_transaction_session_timeout = '15s';
	SET LOCAL jit = off; SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off;
	SET LOCAL enable_sort = off; SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off`

// InTx runs body in a transaction, and commits if it returns nil.
func (db *DB) InTx(ctx context.Context, body func(*Tx) error) error {
	return db.inTx(ctx, begin, body)
}

// InBatch is InTx for changing orders, with one plan for batches of every size. It
// waits for a lock about as long as another batch holds one, and no longer, since
// all its members wait with it.
func (db *DB) InBatch(ctx context.Context, body func(*Tx) error) error {
	const beginBatch = begin + "; SET LOCAL plan_cache_mode = force_generic_plan; SET LOCAL lock_timeout = '250ms'"
	return db.inTx(ctx, beginBatch, body)
}

// inTx sends its own BEGIN, so that the settings share that round trip.
func (db *DB) inTx(ctx context.Context, begin string, body func(*Tx) error) (err error) {
	wait, cancel := context.WithTimeout(ctx, db.timeout)
	conn, err := db.pool.Connx(wait)
	cancel()
	if err != nil {
		return err
	}
	committed := false
	defer func() {
		if !committed {
			rollback(ctx, conn)
		}
		_ = conn.Close() // only hands it back to the pool
	}()
	if _, err = conn.ExecContext(ctx, begin); err != nil {
		return err
	}
	if err = body(&Tx{conn: conn, db: db}); errors.Is(err, ErrRollback) {
		return nil
	} else if err != nil {
		return err
	}
	_, err = conn.ExecContext(ctx, "COMMIT")
	committed = err == nil
	return err
}

// rollback ends the transaction, or else the connection.
func rollback(ctx context.Context, conn *sqlx.Conn) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if _, err := conn.ExecContext(ctx, "ROLLBACK"); err != nil {
		_ = conn.Raw(func(any) error { return driver.ErrBadConn })
	}
}
