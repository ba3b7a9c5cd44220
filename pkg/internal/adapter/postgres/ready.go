package postgres

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/lib/pq"
	"github.com/lib/pq/pqerror"
)

// ErrDiskFull says that the server has refused a write for lack of space, and still does.
var ErrDiskFull = errors.New("the database's disk is full")

// Ready fails unless the schema is there and can be written.
func (db *DB) Ready(ctx context.Context) error {
	if _, err := db.pool.ExecContext(ctx, writeNothing); err != nil || !db.connector.diskFull.Load() {
		return doing("checking that the database takes writes", err)
	}
	// Only a write that needs new pages can tell, so this is tried only after one has failed.
	err := db.InTx(ctx, func(tx *Tx) error {
		filler := make([]byte, 256<<10)
		_, _ = rand.Read(filler) // it never fails
		_, err := tx.conn.ExecContext(ctx,
			`INSERT INTO orders (id, flow, status, version, last_seq, created_at, details, state)
			VALUES ($1, '', '', 0, 0, $2, to_json($3::bytea), '{}')`, rand.Text(), db.Now(), filler)
		return cmp.Or(err, ErrRollback)
	})
	if pq.As(err, pqerror.DiskFull) != nil {
		return fmt.Errorf("%w: %w", ErrDiskFull, err)
	} else if Classify(err) == Outage && err != nil {
		return doing("checking for disk space", err)
	}
	db.connector.diskFull.Store(false)
	return nil
}
