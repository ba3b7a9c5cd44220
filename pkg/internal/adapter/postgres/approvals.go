package postgres

import (
	"context"
	"database/sql"
	"encoding/json"

	"github.com/jmoiron/sqlx"

	"github.com/lapse/lapse/pkg/internal/record"
)

const approvalColumns = `id, action, request, matched, requested_by, requested_at, state, coalesce(decided_by, ''), decided_at, result,
	preview, failure`

func readApprovals(ctx context.Context, q sqlx.QueryerContext, query string, args ...any) (approvals []record.Approval, err error) {
	err = each(ctx, q, func(rows *sql.Rows) error {
		var a record.Approval
		err := rows.Scan(&a.ID, &a.Action, (*[]byte)(&a.Request), &a.Matched, &a.RequestedBy, stamp{&a.RequestedAt},
			&a.State, &a.DecidedBy, stamp{&a.DecidedAt}, (*[]byte)(&a.Result), &a.Preview, &a.Failure)
		approvals = append(approvals, a)
		return err
	}, query, args...)
	return approvals, err
}

func (tx *Tx) approval(ctx context.Context, query string, args ...any) (*record.Approval, error) {
	approvals, err := readApprovals(ctx, tx.conn, query, args...)
	if err != nil || len(approvals) == 0 {
		return nil, err
	}
	return &approvals[0], nil
}

// Approvals lists a page of approvals in a state, or in any for "", oldest first.
func (db *DB) Approvals(ctx context.Context, state string, after int64, limit int) ([]record.Approval, error) {
	return readApprovals(ctx, db.pool, `SELECT `+approvalColumns+` FROM approvals
		WHERE id > $1 AND $2::text IN ('', state) ORDER BY id LIMIT $3`, after, state, limit)
}

// AddApproval stores a pending request.
func (tx *Tx) AddApproval(ctx context.Context, a record.Approval) (*record.Approval, error) {
	return tx.approval(ctx, `INSERT INTO approvals (action, request, matched, requested_by, requested_at, preview) VALUES ($1, $2, $3, $4, $5, $6)
		RETURNING `+approvalColumns, a.Action, string(a.Request), a.Matched, storable(a.RequestedBy), tx.Now(), a.Preview)
}

// SameApproval finds the approval of a preview, or a pending one for the same
// action on the same items. Until the commit, nobody else can add one.
func (tx *Tx) SameApproval(ctx context.Context, p record.Preview) (*record.Approval, error) {
	if _, err := tx.conn.ExecContext(ctx, `LOCK TABLE approvals IN SHARE ROW EXCLUSIVE MODE`); err != nil {
		return nil, err
	}
	return tx.approval(ctx, `SELECT `+approvalColumns+` FROM approvals a
		WHERE preview = $1 OR state = 'pending' AND action = $2 AND preview <> '' AND $3 > 0
			AND (request::jsonb - '{preview,until,since,dry_run}'::text[]) = ($4::jsonb - '{preview,until,since,dry_run}'::text[])
			AND (SELECT count(*) FROM preview_items WHERE preview = a.preview) = $3
			AND NOT EXISTS (SELECT id, version FROM preview_items WHERE preview = $1
				EXCEPT SELECT id, version FROM preview_items WHERE preview = a.preview)
		ORDER BY id LIMIT 1`, p.ID, p.Action, p.Items, string(p.Request))
}

// PendingApprovalsOf lists the requests that wait and would change an order.
func (db *DB) PendingApprovalsOf(ctx context.Context, orderID string) ([]record.Approval, error) {
	return readApprovals(ctx, db.pool, `SELECT `+approvalColumns+` FROM approvals a WHERE state = 'pending' AND action <> 'discard'
		AND EXISTS (SELECT FROM preview_items WHERE preview = a.preview AND id = $1) ORDER BY id LIMIT 100`, orderID)
}

// LockApproval locks and reads an approval. It returns nil if there is none.
func (tx *Tx) LockApproval(ctx context.Context, id int64) (*record.Approval, error) {
	return tx.approval(ctx, `SELECT `+approvalColumns+` FROM approvals WHERE id = $1 FOR UPDATE`, id)
}

// DecideApproval approves or rejects one that LockApproval found pending.
func (tx *Tx) DecideApproval(ctx context.Context, id int64, state, by string) (*record.Approval, error) {
	return tx.approval(ctx, `UPDATE approvals SET state = $2, decided_by = $3, decided_at = $4 WHERE id = $1
		RETURNING `+approvalColumns, id, state, storable(by), tx.Now())
}

// SetApprovalResult stores what came of an approved request.
func (db *DB) SetApprovalResult(ctx context.Context, id int64, result json.RawMessage, failure string) error {
	_, err := db.pool.ExecContext(ctx, `UPDATE approvals SET result = $2, failure = $3 WHERE id = $1`, id, string(result), storable(failure))
	return err
}

// SetApprovalsRequired tells every process whether corrections need approval.
func (db *DB) SetApprovalsRequired(ctx context.Context, on bool) error {
	_, err := db.pool.ExecContext(ctx, `UPDATE control SET approvals_required = $1`, on)
	return err
}

// ApprovalsRequired gives what SetApprovalsRequired last stored.
func (db *DB) ApprovalsRequired(ctx context.Context) (on bool, err error) {
	err = db.pool.GetContext(ctx, &on, `SELECT approvals_required FROM control`)
	return on, err
}
