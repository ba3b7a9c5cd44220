package postgres

import (
	"context"
	"database/sql"
	"time"

	"github.com/lib/pq"

	"github.com/lapse/lapse/pkg/internal/order"
)

// Attention is what an operator should know wherever they look.
type Attention struct {
	Now         time.Time
	Paused      order.Pause
	DeadLetters int
	RefundsDue  int
	Approvals   int // pending
}

// Attention is a small part of Stats, cheap enough for every page.
func (db *DB) Attention(ctx context.Context) (a Attention, err error) {
	err = db.pool.QueryRowContext(ctx, `SELECT `+clockReading+`, paused_flows, `+
		capped(`dead_letters WHERE state = 'open'`, "id")+`, `+capped(`refunds WHERE resolved_at IS NULL`, "id")+`, `+
		capped(`approvals WHERE state = 'pending'`, "id")+` FROM control`).
		Scan(stamp{&a.Now}, (*pq.StringArray)(&a.Paused), &a.DeadLetters, &a.RefundsDue, &a.Approvals)
	if err == nil {
		db.sawClock(a.Now)
	}
	return a, err
}

// Minute sums up the timeouts of one minute.
type Minute struct {
	Start       time.Time
	Timeouts    int
	ByScan      int
	Median, P99 time.Duration // of lateness
}

// Minutes lists those minutes of a span that had timeouts. The server gives up
// after three seconds.
func (db *DB) Minutes(ctx context.Context, from, until time.Time) (minutes []Minute, err error) {
	// A BRIN index is read only by a bitmap scan, which the usual BEGIN turns off.
	const begin = `BEGIN READ ONLY; SET LOCAL statement_timeout = '3s'; SET LOCAL jit = off;
		SET LOCAL enable_seqscan = off; SET LOCAL max_parallel_workers_per_gather = 0`
	err = db.inTx(ctx, begin, func(tx *Tx) error {
		return each(ctx, tx.conn, func(rows *sql.Rows) error {
			var (
				m    Minute
				late pq.Int64Array
			)
			if err := rows.Scan(stamp{&m.Start}, &m.Timeouts, &m.ByScan, &late); err != nil {
				return err
			}
			m.Median, m.P99 = time.Duration(late[0])*time.Microsecond, time.Duration(late[1])*time.Microsecond
			minutes = append(minutes, m)
			return nil
		}, `SELECT date_trunc('minute', at), count(*), count(*) FILTER (WHERE source = 'scan'),
				percentile_disc('{0.5,0.99}'::float8[]) WITHIN GROUP (ORDER BY (date_part('epoch', at - deadline) * 1e6)::bigint)
			FROM history WHERE at >= $1 AND at < $2 AND deadline IS NOT NULL GROUP BY 1`, from, until)
	})
	return minutes, err
}

// NextDue lists the orders with the nearest deadlines. Only wake_at has an index,
// and it may be a reminder's, so they are picked from the next 2,000 to wake.
func (db *DB) NextDue(ctx context.Context, limit int) ([]*order.Order, error) {
	return readOrders(ctx, db.pool, `SELECT * FROM (
			SELECT `+orderColumns+` FROM orders WHERE wake_at > $2 ORDER BY wake_at LIMIT 2000) waking
		WHERE deadline > $2 ORDER BY deadline, id LIMIT $1`, limit, db.Now())
}
