package postgres

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"time"

	"github.com/lib/pq/oid"

	"github.com/lapse/lapse/pkg/internal/order"
)

// RequestKey names one request to one order.
type RequestKey struct {
	OrderID   string
	RequestID string
}

// Parked reads the orders' parked actions, in order of arrival.
func (tx *Tx) Parked(ctx context.Context, ids []string) (parked []order.Parked, err error) {
	err = each(ctx, tx.conn, func(rows *sql.Rows) error {
		p := order.Parked{Stored: true}
		var input sql.RawBytes
		if err := rows.Scan(stamp{&p.At}, &input); err != nil {
			return err
		}
		if err := tx.countBytes(len(input)); err != nil {
			return err
		}
		if err := json.Unmarshal(input, &p.Input); err != nil {
			return fmt.Errorf("%w: a parked action: %w", ErrBadData, err)
		}
		parked = append(parked, p)
		return nil
	}, `SELECT parked_at, input FROM parked WHERE order_id = ANY($1::text[]) ORDER BY order_id, arrival FOR UPDATE`,
		stringArray(ids))
	return parked, doing("reading parked events", err)
}

func (s *statement) writeParked(b *Batch) error {
	if rows := b.Unparked; len(rows) > 0 {
		s.add("unparked", `DELETE FROM parked p USING unnest(?::text[], ?::text[]) u(order_id, request_id)
			WHERE p.order_id = u.order_id AND p.request_id = u.request_id`,
			texts(rows, func(k RequestKey) string { return k.OrderID }),
			texts(rows, func(k RequestKey) string { return k.RequestID }))
	}
	rows := b.Parked
	if len(rows) == 0 {
		return nil
	}
	inputs := newArray(oid.T_json, len(rows), 512)
	for _, p := range rows {
		input, err := json.Marshal(&p.Input)
		if err != nil {
			return fmt.Errorf("%w: %w", ErrBadData, err)
		}
		inputs.bytes(input)
	}
	s.add("waiting", `INSERT INTO parked (parked_at, retry_at, order_id, request_id, input)
		SELECT ?::timestamptz, ?::timestamptz, unnest(?::text[]), unnest(?::text[]), unnest(?::json[])`,
		b.Now, b.Now,
		texts(rows, func(p order.Parked) string { return p.Input.OrderID }),
		texts(rows, func(p order.Parked) string { return p.Input.RequestID }), inputs)
	return nil
}

// LeaseParked names orders whose parked actions are due another try. The wait
// between tries doubles, and the last falls when the action's time is up.
func (store UpstreamStore) LeaseParked(
	ctx context.Context, parkFor time.Duration, limit int,
) (ids []string, err error) {
	doubled := later(`$3::timestamptz`, `$3::timestamptz - parked_at`)
	timeUp := later(`parked_at`, `$1 * interval '1 microsecond'`)
	err = store.db.pool.SelectContext(ctx, &ids, `UPDATE parked
		SET retry_at = greatest($3::timestamptz + interval '1 second', least(`+doubled+`, `+timeUp+`))
		WHERE ctid = ANY(ARRAY(
			SELECT ctid FROM parked WHERE retry_at <= $3 ORDER BY retry_at LIMIT $2 FOR UPDATE SKIP LOCKED))
		RETURNING order_id`, micros(parkFor), limit, store.db.Now())
	return ids, doing("taking parked events", err)
}

// NextWaiting is the timer.Agenda of parked and deferred events.
func (store UpstreamStore) NextWaiting(ctx context.Context) (next time.Time, underWay bool, err error) {
	err = store.db.pool.QueryRowContext(ctx,
		`SELECT (SELECT min(retry_at) FROM parked), EXISTS (SELECT FROM deferred)`).Scan(stamp{&next}, &underWay)
	return next, underWay, doing("looking for waiting events", err)
}
