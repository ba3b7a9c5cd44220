package postgres

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"github.com/google/uuid"
	"github.com/jmoiron/sqlx"
	"github.com/lib/pq/oid"

	"github.com/lapse/lapse/pkg/internal/wakeup"
)

// WakeupStore keeps the wake-ups that are still to be published.
type WakeupStore struct{ db *DB }

func (s *statement) writeWakeups(rows []wakeup.Wakeup) {
	if len(rows) == 0 {
		return
	}
	s.add("armed", `INSERT INTO wakeups (id, publish_at, first_at, last_at, order_ids)
		SELECT unnest(?::uuid[]), unnest(?::timestamptz[]), unnest(?::timestamptz[]), unnest(?::timestamptz[]),
			unnest(?::json[])`,
		uuids(rows, func(w wakeup.Wakeup) uuid.UUID { return w.ID }),
		times(rows, func(w wakeup.Wakeup) time.Time { return w.PublishAt }),
		times(rows, func(w wakeup.Wakeup) time.Time { return w.First }),
		times(rows, func(w wakeup.Wakeup) time.Time { return w.Last }),
		column(oid.T_json, 64, rows, func(a *array, w wakeup.Wakeup) {
			ids, _ := json.Marshal(w.OrderIDs) // strings always encode
			a.bytes(ids)
		}))
}

// Lease takes, for a while, wake-ups that have come within the horizon or
// that their maker failed to publish. The soonest due come first.
func (store WakeupStore) Lease(
	ctx context.Context, limit int, lease time.Duration,
) (leased []wakeup.Wakeup, err error) {
	err = each(ctx, store.db.pool, func(rows *sql.Rows) error {
		var (
			w   wakeup.Wakeup
			ids []byte
		)
		if err := rows.Scan(&w.ID, stamp{&w.First}, stamp{&w.Last}, &ids); err != nil {
			return err
		}
		_ = json.Unmarshal(ids, &w.OrderIDs) // without them it still wakes all that is due
		leased = append(leased, w)
		return nil
	}, `UPDATE wakeups SET publish_at = $3::timestamptz + $1 * interval '1 microsecond'
		WHERE id = ANY(ARRAY(
			SELECT id FROM wakeups WHERE publish_at <= $3 ORDER BY publish_at LIMIT $2 FOR UPDATE SKIP LOCKED))
		RETURNING id, first_at, last_at, order_ids`, micros(lease), limit, store.db.Now())
	return leased, doing("taking wake-ups to publish", err)
}

// Forget removes wake-ups that the broker has confirmed.
func (store WakeupStore) Forget(ctx context.Context, ids []uuid.UUID) error {
	_, err := store.db.pool.ExecContext(ctx, `DELETE FROM wakeups WHERE id = ANY($1::uuid[])`,
		uuids(ids, func(id uuid.UUID) uuid.UUID { return id }))
	return err
}

// Rearm has the timers that wake within a span published again, each when it is
// within the horizon.
func (store WakeupStore) Rearm(ctx context.Context, span, horizon time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	return rearm(ctx, store.db.pool, store.db.Now(), span, horizon)
}

// rearmDue publishes what is due, with a margin for what falls due before the commit.
func (tx *Tx) rearmDue(ctx context.Context) error {
	const margin = 10 * time.Second
	now, err := tx.Clock(ctx)
	if err != nil {
		return err
	}
	return rearm(ctx, tx.conn, now, margin, margin)
}

// hasCarrier is true if one of the installation's parts carries wake-ups, as in installation.PartID.IsCarrier.
const hasCarrier = `EXISTS (SELECT FROM parts WHERE name = '' AND kind <> 'payment-check')`

func rearm(ctx context.Context, e sqlx.ExecerContext, now time.Time, span, horizon time.Duration) error {
	_, err := e.ExecContext(ctx, insertFrom(`wakeups (id, publish_at, first_at, last_at, order_ids)`,
		`SELECT md5($5::text || second || chunk)::uuid, greatest($1, min(wake_at) - $3 * interval '1 microsecond'),
			min(wake_at), max(wake_at), json_agg(id)
		FROM (
			SELECT id, wake_at, date_trunc('second', greatest(wake_at, $1::timestamptz)) AS second,
				(row_number() OVER (ORDER BY wake_at) - 1) / $4 AS chunk
			FROM orders WHERE wake_at <= $2 AND `+hasCarrier+`) timers
		GROUP BY second, chunk`, `DO NOTHING`),
		now, now.Add(span), micros(horizon), wakeup.MaxOrders, uuid.NewString())
	return doing("making wake-ups for the timers", err)
}

// DropWakeups deletes the wake-ups of an installation that has nothing left to send them to.
func (tx *Tx) DropWakeups(ctx context.Context) error {
	_, err := tx.conn.ExecContext(ctx, `DELETE FROM wakeups WHERE NOT `+hasCarrier)
	return doing("deleting wake-ups", err)
}
