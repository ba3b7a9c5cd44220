package postgres

import (
	"context"
	"time"

	"github.com/lapse/lapse/pkg/internal/order"
)

// firstParty is who an order's check waits for: a provider, or ” for the endpoint.
const firstParty = `coalesce(state->'timer'->'asks'->>0, '')`

// LeaseChecks takes orders whose payment check is due and begins with a party, for a while.
func (db *DB) LeaseChecks(ctx context.Context, party string, flows []string, limit int, lease time.Duration) ([]*order.Order, error) {
	return readOrders(ctx, db.pool, `UPDATE orders SET check_at = $4::timestamptz + $1 * interval '1 microsecond'
		WHERE id = ANY(ARRAY(SELECT id FROM orders WHERE check_at <= $4 AND `+running+` AND `+firstParty+` = $5
			ORDER BY check_at LIMIT $3 FOR NO KEY UPDATE SKIP LOCKED))
		RETURNING `+orderColumns, micros(lease), stringArray(flows), limit, db.Now(), party)
}

// asks is true of an order whose check has $1 among its parties.
const asks = `coalesce(state->'timer'->'asks', '[""]')::jsonb @> to_jsonb($1::text)`

// PendingChecks counts the orders that wait for a party's verdict, or are held for want of it.
func (tx *Tx) PendingChecks(ctx context.Context, party string) (n int, err error) {
	err = tx.conn.GetContext(ctx, &n, `SELECT count(*) FROM (SELECT state FROM orders WHERE check_at IS NOT NULL UNION ALL
		SELECT state FROM orders WHERE `+held+` AND check_at IS NULL AND state->'timer'->>'held' = $2) pending WHERE `+asks, party, string(order.HeldForCheck))
	return n, doing("counting payment checks", err)
}

// RetirePaymentCheck hands the checks that a party is in back to their timers, which ask
// for a check again if the order still needs one.
func (tx *Tx) RetirePaymentCheck(ctx context.Context, party string) error {
	if _, err := tx.conn.ExecContext(ctx, `WITH flagged AS (UPDATE control SET payment_check = false WHERE $1 = '')
		UPDATE orders SET check_at = NULL, wake_at = CASE WHEN deadline IS NOT NULL AND state->'timer'->>'held' IS NULL THEN $2::timestamptz END
		WHERE check_at IS NOT NULL AND `+asks, party, tx.Now()); err != nil {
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
