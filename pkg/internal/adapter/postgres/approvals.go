package postgres

import (
	"context"
	"database/sql"
	"encoding/json"

	"github.com/jmoiron/sqlx"

	"github.com/lapse/lapse/pkg/internal/api"
)

// ApprovalStore keeps the corrections that need a second operator.
type ApprovalStore struct{ db *DB }

const approvalColumns = `id, action, request, matched, requested_by, requested_at, state,
	coalesce(decided_by, ''), decided_at, result, preview, failure`

func readApprovals(
	ctx context.Context, q sqlx.QueryerContext, query string, args ...any,
) (approvals []api.Approval, err error) {
	err = each(ctx, q, func(rows *sql.Rows) error {
		var a api.Approval
		err := rows.Scan(&a.ID, &a.Action, (*[]byte)(&a.Request), &a.Matched, &a.RequestedBy, stamp{&a.RequestedAt},
			&a.State, &a.DecidedBy, stamp{&a.DecidedAt}, (*[]byte)(&a.Result), &a.Preview, &a.Failure)
		approvals = append(approvals, a)
		return err
	}, query, args...)
	return approvals, err
}

func (tx *Tx) approval(ctx context.Context, query string, args ...any) (*api.Approval, error) {
	approvals, err := readApprovals(ctx, tx.conn, query, args...)
	if err != nil || len(approvals) == 0 {
		return nil, err
	}
	return &approvals[0], nil
}

// List lists a page of approvals in a state, or in any for "", oldest first.
func (store ApprovalStore) List(ctx context.Context, state string, after int64, limit int) ([]api.Approval, error) {
	return readApprovals(ctx, store.db.pool, `SELECT `+approvalColumns+` FROM approvals
		WHERE id > $1 AND $2::text IN ('', state) ORDER BY id LIMIT $3`, after, state, limit)
}

// AddApproval stores a pending request.
func (tx *Tx) AddApproval(ctx context.Context, a api.Approval) (*api.Approval, error) {
	return tx.approval(ctx,
		`INSERT INTO approvals (action, request, matched, requested_by, requested_at, preview)
		VALUES ($1, $2, $3, $4, $5, $6)
		RETURNING `+approvalColumns,
		a.Action, string(a.Request), a.Matched, storable(a.RequestedBy), tx.Now(), a.Preview)
}

// SameApproval finds the approval of a preview, or a pending one for the same
// action on the same items. Until the commit, nobody else can add one.
func (tx *Tx) SameApproval(ctx context.Context, p Preview) (*api.Approval, error) {
	if _, err := tx.conn.ExecContext(ctx, `LOCK TABLE approvals IN SHARE ROW EXCLUSIVE MODE`); err != nil {
		return nil, err
	}
	return tx.approval(ctx, `SELECT `+approvalColumns+` FROM approvals a
		WHERE preview = $1 OR state = 'pending' AND action = $2 AND preview <> '' AND $3 > 0
			AND (request::jsonb - '{preview,until,since,dry_run}'::text[]) =
				($4::jsonb - '{preview,until,since,dry_run}'::text[])
			AND (SELECT count(*) FROM preview_items WHERE preview = a.preview) = $3
			AND NOT EXISTS (SELECT id, version FROM preview_items WHERE preview = $1
				EXCEPT SELECT id, version FROM preview_items WHERE preview = a.preview)
		ORDER BY id LIMIT 1`, p.ID, p.Action, p.Items, string(p.Request))
}

// PendingOf lists the requests that wait and would change an order.
func (store ApprovalStore) PendingOf(ctx context.Context, orderID string) ([]api.Approval, error) {
	return readApprovals(ctx, store.db.pool, `SELECT `+approvalColumns+` FROM approvals a
		WHERE state = 'pending' AND action <> 'discard'
			AND EXISTS (SELECT FROM preview_items WHERE preview = a.preview AND id = $1)
		ORDER BY id LIMIT 100`, orderID)
}

// LockApproval locks and reads an approval. It returns nil if there is none.
func (tx *Tx) LockApproval(ctx context.Context, id int64) (*api.Approval, error) {
	return tx.approval(ctx, `SELECT `+approvalColumns+` FROM approvals WHERE id = $1 FOR UPDATE`, id)
}

// DecideApproval approves or rejects one that LockApproval found pending.
func (tx *Tx) DecideApproval(ctx context.Context, id int64, state, by string) (*api.Approval, error) {
	return tx.approval(ctx, `UPDATE approvals SET state = $2, decided_by = $3, decided_at = $4 WHERE id = $1
		RETURNING `+approvalColumns, id, state, storable(by), tx.Now())
}

// SetResult stores what came of an approved request.
func (store ApprovalStore) SetResult(ctx context.Context, id int64, result json.RawMessage, failure string) error {
	_, err := store.db.pool.ExecContext(ctx, `UPDATE approvals SET result = $2, failure = $3 WHERE id = $1`,
		id, string(result), storable(failure))
	return err
}

// SetRequired tells every process whether corrections need approval.
func (store ApprovalStore) SetRequired(ctx context.Context, on bool) error {
	_, err := store.db.pool.ExecContext(ctx, `UPDATE control SET approvals_required = $1`, on)
	return err
}

// Required gives what SetRequired last stored.
func (store ApprovalStore) Required(ctx context.Context) (on bool, err error) {
	err = store.db.pool.GetContext(ctx, &on, `SELECT approvals_required FROM control`)
	return on, err
}
