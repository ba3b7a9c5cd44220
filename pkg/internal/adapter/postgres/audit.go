package postgres

import (
	"context"
	"database/sql"
	"encoding/json"

	"github.com/lapse/lapse/pkg/internal/record"
)

// Audit records an operator's action in the transaction that carries it out.
func Audit[Detail any](ctx context.Context, tx *Tx, actor, action string, detail Detail) error {
	text, err := json.Marshal(detail)
	if err != nil {
		return err
	}
	_, err = tx.conn.ExecContext(ctx, `INSERT INTO audit (actor, action, detail, at) VALUES ($1, $2, $3, $4)`,
		storable(actor), action, string(text), tx.Now())
	return err
}

// AuditLog lists a page of entries, newest first. before is 0 for the first page.
func (db *DB) AuditLog(ctx context.Context, before int64, limit int) (entries []record.AuditEntry, err error) {
	err = each(ctx, db.pool, func(rows *sql.Rows) error {
		var e record.AuditEntry
		err := rows.Scan(&e.ID, stamp{&e.At}, &e.Actor, &e.Action, (*[]byte)(&e.Detail))
		entries = append(entries, e)
		return err
	}, `SELECT id, at, actor, action, detail FROM audit WHERE $1::bigint = 0 OR id < $1 ORDER BY id DESC LIMIT $2`, before, limit)
	return entries, err
}
