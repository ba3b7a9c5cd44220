package postgres

import (
	"context"
	"time"

	"github.com/lapse/lapse/pkg/internal/order"
)

// LeaseChecks takes orders whose payment check is due, for a while.
func (db *DB) LeaseChecks(ctx context.Context, flows []string, limit int, lease time.Duration) ([]*order.Order, error) {
	return readOrders(ctx, db.pool, `UPDATE orders SET check_at = $4::timestamptz + $1 * interval '1 microsecond'
		WHERE id = ANY(ARRAY(SELECT id FROM orders WHERE check_at <= $4 AND `+running+`
			ORDER BY check_at LIMIT $3 FOR NO KEY UPDATE SKIP LOCKED))
		RETURNING `+orderColumns, micros(lease), stringArray(flows), limit, db.Now())
}

// PendingChecks counts the orders that wait for a payment verdict, or are held for want of one.
func (tx *Tx) PendingChecks(ctx context.Context) (n int, err error) {
	err = tx.conn.GetContext(ctx, &n, `SELECT (SELECT count(*) FROM orders WHERE check_at IS NOT NULL) +
		(SELECT count(*) FROM orders WHERE `+held+` AND state->'timer'->>'held' = $1)`, string(order.HeldForCheck))
	return n, doing("counting payment checks", err)
}

// RetirePaymentCheck hands the checks under way back to their timers, which ask
// for a check again if the order still needs one.
func (tx *Tx) RetirePaymentCheck(ctx context.Context) error {
	if _, err := tx.conn.ExecContext(ctx, `WITH flagged AS (UPDATE control SET payment_check = false)
		UPDATE orders SET wake_at = $1, check_at = NULL WHERE check_at IS NOT NULL`, tx.Now()); err != nil {
		return doing("handing payment checks back to their timers", err)
	}
	return tx.rearmDue(ctx)
}

// NextCheck is the timer.Agenda of payment checks.
func (db *DB) NextCheck(ctx context.Context) (next time.Time, underWay bool, err error) {
	err = db.pool.QueryRowContext(ctx, `SELECT min(check_at), coalesce(bool_or(state->'timer'->>'failed_checks' IS NULL), false)
		FROM orders WHERE check_at IS NOT NULL AND NOT ARRAY[flow, '*'] && (SELECT paused_flows FROM control)`).Scan(stamp{&next}, &underWay)
	return next, underWay, doing("looking for payment checks", err)
}
