package postgres

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"time"

	"github.com/lib/pq/oid"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/order"
)

// doubtful picks the dead letters that may hold their order. It is worded as their partial index is.
const doubtful = `state = 'open' AND kind = 'upstream' AND order_id <> '' AND action <> 'create'`

// Deferred is an input that was accepted while its order could not be changed.
type Deferred struct {
	ID    int64
	Input order.Input
}

// Defer keeps inputs until their orders can be changed. It needs no order's lock.
func (tx *Tx) Defer(ctx context.Context, inputs []order.Input) error {
	if len(inputs) == 0 {
		return nil
	}
	now := tx.Now()
	stored := newArray(oid.T_json, len(inputs), 512)
	ids := make([]string, len(inputs))
	sizes := make([]int, len(inputs))
	for i, in := range inputs {
		in.ReceivedAt = cmp.Or(in.ReceivedAt, now)
		text, err := json.Marshal(in)
		if err != nil {
			return fmt.Errorf("%w: %w", ErrBadData, err)
		}
		stored.bytes(text)
		ids[i] = in.OrderID
		sizes[i] = len(text)
	}
	_, err := tx.conn.ExecContext(ctx, `INSERT INTO deferred (at, retry_at, order_id, input, bytes)
		SELECT $1, $1, unnest($2::text[]), unnest($3::json[]), unnest($4::int[])`,
		now, stringArray(ids), stored, ints(sizes, func(n int) int { return n }))
	return doing("deferring events", err)
}

// Deferred locks and reads the orders' deferred inputs, in order of arrival. It
// stops at about BatchBytes, and lists the orders that have more.
func (tx *Tx) Deferred(ctx context.Context, ids []string) (deferred []Deferred, more []string, err error) {
	err = each(ctx, tx.conn, func(rows *sql.Rows) error {
		var (
			d       Deferred
			orderID string
			input   sql.RawBytes
		)
		if err := rows.Scan(&d.ID, &orderID, &input); err != nil {
			return err
		} else if input == nil {
			more = append(more, orderID)
		} else if err := json.Unmarshal(input, &d.Input); err != nil {
			return fmt.Errorf("%w: %w", ErrBadData, err)
		} else {
			deferred = append(deferred, d)
		}
		return nil
	}, `SELECT id, order_id, CASE WHEN sum(bytes) OVER (ORDER BY id) - bytes < $2 THEN input END
		FROM (
			SELECT id, order_id, input, bytes FROM deferred WHERE order_id = ANY($1::text[])
			ORDER BY order_id, id FOR UPDATE) d
		ORDER BY id`, stringArray(ids), BatchBytes)
	return deferred, more, doing("reading deferred events", err)
}

func (s *statement) writeUndeferred(ids []int64) {
	if len(ids) > 0 {
		s.add("undeferred", `DELETE FROM deferred WHERE id = ANY(?::bigint[])`, idArray(ids))
	}
}

// Unapplied calls found for each event of the orders that has not been applied: an open dead letter,
// or a parked or deferred event other than those that the caller names. It is one statement, since a
// replay moves an event from one table to another.
func (tx *Tx) Unapplied(
	ctx context.Context, ids []string, parked []RequestKey, deferred []int64, found func(orderID, action string),
) error {
	return doing("looking for unapplied events", each(ctx, tx.conn, func(rows *sql.Rows) error {
		var orderID, action string
		err := rows.Scan(&orderID, &action)
		found(orderID, action)
		return err
	}, `SELECT order_id, action FROM dead_letters WHERE order_id = ANY($1::text[]) AND `+doubtful+`
		UNION ALL SELECT order_id, '' FROM deferred WHERE order_id = ANY($1::text[]) AND id <> ALL($2::bigint[])
		UNION ALL SELECT order_id, '' FROM parked WHERE order_id = ANY($1::text[])
			AND (order_id, request_id) NOT IN (SELECT * FROM unnest($3::text[], $4::text[]))`,
		stringArray(ids), idArray(deferred),
		texts(parked, func(k RequestKey) string { return k.OrderID }),
		texts(parked, func(k RequestKey) string { return k.RequestID })))
}

// DueBy keeps those of the orders whose deadline is no later than a moment.
func (tx *Tx) DueBy(ctx context.Context, ids []string, by time.Time) (due []string, err error) {
	err = tx.conn.SelectContext(ctx, &due,
		`SELECT id FROM orders WHERE id = ANY($1::text[]) AND (deadline <= $2) IS TRUE`, stringArray(ids), by)
	return due, doing("looking for orders that may be held", err)
}

// LeaseDeferred names orders whose deferred inputs are due another try.
func (store UpstreamStore) LeaseDeferred(
	ctx context.Context, limit int, lease time.Duration,
) (ids []string, err error) {
	now := store.db.Now()
	err = store.db.pool.SelectContext(ctx, &ids, `UPDATE deferred SET retry_at = $2
		WHERE id = ANY(ARRAY(
			SELECT id FROM deferred WHERE retry_at <= $1 ORDER BY retry_at LIMIT $3 FOR UPDATE SKIP LOCKED))
		RETURNING order_id`, now, now.Add(lease), limit)
	return ids, doing("taking deferred events", err)
}

// FailDeferred counts a failed try of an order's first deferred input. Out of
// attempts, an event becomes a dead letter, which goes on holding the order.
func (store UpstreamStore) FailDeferred(ctx context.Context, orderID string, cause error, maxAttempts int) error {
	return doing("recording the failure of a deferred event", store.db.InTx(ctx, func(tx *Tx) error {
		var (
			id       int64
			attempts int
			text     []byte
		)
		found, err := present(tx.conn.QueryRowContext(ctx, `UPDATE deferred SET attempts = attempts + 1
			WHERE id = (SELECT min(id) FROM deferred WHERE order_id = $1) RETURNING id, attempts, input`,
			orderID).Scan(&id, &attempts, &text))
		if !found || attempts < maxAttempts {
			return err
		}
		b := Batch{Undeferred: []int64{id}}
		in := order.Input{OrderID: orderID}
		if json.Unmarshal(text, &in) != nil || in.Origin == nil {
			in.Origin = &order.Origin{Body: text}
		}
		if in.Op != (order.ApplyWaiting{}) {
			b.DeadLetters = []api.DeadLetter{api.UpstreamLetter(in, cause, attempts)}
		}
		return tx.Write(ctx, &b)
	}))
}
