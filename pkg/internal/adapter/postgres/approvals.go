package postgres

import (
	"context"
	"database/sql"
	"encoding/json"

	"github.com/jmoiron/sqlx"

	"github.com/lapse/lapse/pkg/internal/record"
)

const approvalColumns = `id, action, request, matched, requested_by, requested_at, state, coalesce(decided_by, ''), decided_at, result`

func readApprovals(ctx context.Context, q sqlx.QueryerContext, query string, args ...any) (approvals []record.Approval, err error) {
	err = each(ctx, q, func(rows *sql.Rows) error {
		var a record.Approval
		err := rows.Scan(&a.ID, &a.Action, (*[]byte)(&a.Request), &a.Matched, &a.RequestedBy, stamp{&a.RequestedAt},
			&a.State, &a.DecidedBy, stamp{&a.DecidedAt}, (*[]byte)(&a.Result))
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
	return tx.approval(ctx, `INSERT INTO approvals (action, request, matched, requested_by, requested_at) VALUES ($1, $2, $3, $4, $5)
		RETURNING `+approvalColumns, a.Action, string(a.Request), a.Matched, storable(a.RequestedBy), tx.Now())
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
func (db *DB) SetApprovalResult(ctx context.Context, id int64, result json.RawMessage) error {
	_, err := db.pool.ExecContext(ctx, `UPDATE approvals SET result = $2 WHERE id = $1`, id, string(result))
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
