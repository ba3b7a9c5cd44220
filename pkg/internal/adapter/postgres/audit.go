package postgres

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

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

// AuditFilter selects entries of the audit log. A zero field selects all.
type AuditFilter struct {
	Actor        string   // in any letter case
	Actions      []string // each with its result
	Text         string   // a part of the detail, in any letter case
	Since, Until time.Time
}

// AuditLog lists a page of entries, newest first. before is 0 for the first page.
func (db *DB) AuditLog(ctx context.Context, before int64, limit int) ([]record.AuditEntry, error) {
	return db.SearchAudit(ctx, AuditFilter{}, before, limit)
}

// SearchAudit is AuditLog for the entries that a filter selects.
func (db *DB) SearchAudit(ctx context.Context, f AuditFilter, before int64, limit int) (entries []record.AuditEntry, err error) {
	quoted, _ := json.Marshal(f.Text) // escaped as the detail is; a string always encodes
	var where conditions
	where.addIf(before != 0, "id < ?", before)
	where.addIf(f.Actor != "", "lower(actor) = lower(?)", f.Actor)
	where.addIf(len(f.Actions) > 0, "replace(action, '-result', '') = ANY(?::text[])", stringArray(f.Actions))
	where.addIf(f.Text != "", "strpos(lower(detail::text), lower(?)) > 0", string(quoted[1:len(quoted)-1]))
	where.addIf(!f.Since.IsZero(), "at >= ?", f.Since)
	where.addIf(!f.Until.IsZero(), "at < ?", f.Until)
	err = each(ctx, db.pool, func(rows *sql.Rows) error {
		var e record.AuditEntry
		err := rows.Scan(&e.ID, stamp{&e.At}, &e.Actor, &e.Action, (*[]byte)(&e.Detail))
		entries = append(entries, e)
		return err
	}, rebind(`SELECT id, at, actor, action, detail FROM audit WHERE `+where.sql()+` ORDER BY id DESC LIMIT ?`), append(where.args, limit)...)
	return entries, doing("reading the audit log", err)
}
