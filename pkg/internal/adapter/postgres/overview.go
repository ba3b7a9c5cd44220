package postgres

import (
	"context"
	"database/sql"
	"time"

	"github.com/lib/pq"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/order"
)

// Attention is a small part of Stats, cheap enough for every page.
func (store ReportStore) Attention(ctx context.Context) (a api.Attention, err error) {
	err = store.db.pool.QueryRowContext(ctx, `SELECT `+clockReading+`, paused_flows,
			`+capped(`dead_letters WHERE state = 'open'`, "id")+`,
			`+capped(`refunds WHERE resolved_at IS NULL`, "id")+`,
			`+capped(`approvals WHERE state = 'pending'`, "id")+`,
			`+capped(`orders WHERE `+held, "phase_since")+`,
			test_clock, EXISTS (SELECT FROM parts WHERE kind = 'watch')
		FROM control`).
		Scan(stamp{&a.Now}, (*pq.StringArray)(&a.Paused), &a.DeadLetters, &a.RefundsDue, &a.Approvals, &a.Held,
			&a.TestClock, &a.Watching)
	if err == nil {
		store.db.sawClock(a.Now)
	}
	return a, err
}

// Minutes lists those minutes of a span that had timeouts. The server gives up
// after three seconds.
func (store ReportStore) Minutes(ctx context.Context, from, until time.Time) (minutes []api.Minute, err error) {
	// A BRIN index is read only by a bitmap scan, which the usual BEGIN turns off.
	const begin = `BEGIN READ ONLY; SET LOCAL statement_timeout = '3s'; SET LOCAL jit = off;
		SET LOCAL enable_seqscan = off; SET LOCAL max_parallel_workers_per_gather = 0`
	err = store.db.inTx(ctx, begin, func(tx *Tx) error {
		return each(ctx, tx.conn, func(rows *sql.Rows) error {
			var (
				m    api.Minute
				late pq.Int64Array
			)
			if err := rows.Scan(stamp{&m.Start}, &m.Timeouts, &m.ByScan, &m.Late, &late); err != nil {
				return err
			}
			m.Median = time.Duration(late[0]) * time.Microsecond
			m.P99 = time.Duration(late[1]) * time.Microsecond
			minutes = append(minutes, m)
			return nil
		}, `SELECT date_trunc('minute', at), count(*), count(*) FILTER (WHERE source = 'scan'),
				count(*) FILTER (WHERE at - deadline > $3::bigint * interval '1 microsecond'),
				percentile_disc('{0.5,0.99}'::float8[])
					WITHIN GROUP (ORDER BY (date_part('epoch', at - deadline) * 1e6)::bigint)
			FROM history WHERE at >= $1 AND at < $2 AND deadline IS NOT NULL GROUP BY 1`,
			from, until, micros(api.OnTime))
	})
	return minutes, err
}

// NextDue lists the orders with the nearest deadlines. Only wake_at has an index,
// and it may be a reminder's, so they are picked from the next 2,000 to wake.
func (store OrderStore) NextDue(ctx context.Context, limit int) ([]*order.Order, error) {
	return readOrders(ctx, store.db.pool, `SELECT * FROM (
			SELECT `+orderColumns+` FROM orders WHERE wake_at > $2 ORDER BY wake_at LIMIT 2000) waking
		WHERE deadline > $2 ORDER BY deadline, id LIMIT $1`, limit, store.db.Now())
}

// OldestDeadline gives the earliest deadline that has passed and left its order
// where it was, or zero. An order's wake_at moves with each retry; its deadline does not.
func (store OrderStore) OldestDeadline(ctx context.Context, now time.Time) (oldest time.Time, err error) {
	err = store.db.pool.QueryRowContext(ctx, `SELECT least(
			(SELECT min(deadline)
				FROM (SELECT deadline FROM orders WHERE wake_at <= $1 ORDER BY wake_at LIMIT 100000) due
				WHERE deadline <= $1),
			(SELECT deadline FROM orders WHERE deadline <= $1 AND (wake_at IS NULL OR wake_at > deadline)
				ORDER BY deadline LIMIT 1))`, now).
		Scan(stamp{&oldest})
	return oldest, doing("finding the oldest overdue order", err)
}
