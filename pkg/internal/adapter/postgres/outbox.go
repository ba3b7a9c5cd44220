package postgres

import (
	"context"
	"database/sql"
	"time"

	"github.com/lib/pq"

	"github.com/lapse/lapse/pkg/internal/record"
)

// EventRef points at an event in an order's history.
type EventRef struct {
	OrderID string
	Seq     int
	Key     string // its routing key
}

// Parcel is a row of the outbox: events that go to one subscription together.
type Parcel struct {
	ID           int64
	Subscription string // "" until the relay has sorted it
	CreatedAt    time.Time
	Attempts     int
	LastError    string
	Wait         time.Duration // before its next try
	Events       []EventRef
}

func (s *statement) writeOutbox(b *Batch) {
	p := Parcel{CreatedAt: b.Now}
	for _, h := range b.History {
		if h.Key != "" {
			p.Events = append(p.Events, EventRef{h.Of.ID, h.Seq, h.Key})
		}
	}
	s.writeParcels([]Parcel{p})
}

// writeParcels sends all the parcels' events as one set of arrays, from which
// each row takes its slice.
func (s *statement) writeParcels(parcels []Parcel) {
	parcels = filter(parcels, func(p Parcel) bool { return len(p.Events) > 0 })
	if len(parcels) == 0 {
		return
	}
	var events []EventRef
	starts := ints(parcels, func(p Parcel) int {
		events = append(events, p.Events...)
		return len(events) - len(p.Events) + 1
	})
	s.add("queued", `INSERT INTO outbox (subscription, created_at, next_at, attempts, last_error, size, order_ids, seqs, event_keys)
		SELECT subscription, created_at, ?::timestamptz + wait * interval '1 microsecond', attempts, last_error, size,
			(?::text[])[start:start + size - 1], (?::int[])[start:start + size - 1], (?::text[])[start:start + size - 1]
		FROM unnest(?::text[], ?::timestamptz[], ?::bigint[], ?::int[], ?::text[], ?::int[], ?::int[])
			p(subscription, created_at, wait, attempts, last_error, size, start)`,
		s.now,
		texts(events, func(e EventRef) string { return e.OrderID }),
		ints(events, func(e EventRef) int { return e.Seq }),
		texts(events, func(e EventRef) string { return e.Key }),
		texts(parcels, func(p Parcel) string { return p.Subscription }),
		times(parcels, func(p Parcel) time.Time { return p.CreatedAt }),
		bigints(parcels, func(p Parcel) int64 { return micros(p.Wait) }),
		ints(parcels, func(p Parcel) int { return p.Attempts }),
		texts(parcels, func(p Parcel) string { return storable(p.LastError) }),
		ints(parcels, func(p Parcel) int { return len(p.Events) }), starts)
}

// QueueParcels adds rows to the outbox.
func (tx *Tx) QueueParcels(ctx context.Context, parcels []Parcel) error {
	// Taking a slice of a text array walks it from the start, so keep them short.
	const perStatement = 1000
	for len(parcels) > 0 {
		n, events := 0, 0
		for ; n < len(parcels) && events < perStatement; n++ {
			events += len(parcels[n].Events)
		}
		s := statement{now: tx.Now()}
		s.writeParcels(parcels[:n])
		if err := tx.run(ctx, &s); err != nil {
			return err
		}
		parcels = parcels[n:]
	}
	return nil
}

func (tx *Tx) run(ctx context.Context, s *statement) error {
	if len(s.parts) == 0 {
		return nil
	}
	_, err := tx.conn.ExecContext(ctx, s.sql("SELECT"), s.args...)
	return err
}

// Rows are taken by their presence, never by a highest id seen: ids do not
// commit in order.
const nextParcels = `ARRAY(SELECT id FROM outbox WHERE subscription = $1 AND next_at <= $3
	ORDER BY next_at LIMIT $2 FOR UPDATE SKIP LOCKED)`

// HasUnsorted reports whether SortOutbox has work.
func (db *DB) HasUnsorted(ctx context.Context) (some bool, err error) {
	err = db.pool.GetContext(ctx, &some,
		`SELECT (SELECT next_at FROM outbox WHERE subscription = '' ORDER BY next_at LIMIT 1) IS NOT NULL`)
	return some, err
}

// SortOutbox replaces up to limit new rows with what sort makes of their events,
// and reports how many it took.
func (db *DB) SortOutbox(ctx context.Context, limit int, sort func(events []EventRef, oldest time.Time) []Parcel) (taken int, err error) {
	// If this commit is lost, so is all that followed it, and the work is done again.
	err = db.inTx(ctx, begin+"; SET LOCAL synchronous_commit = off", func(tx *Tx) error {
		var (
			events []EventRef
			oldest time.Time
		)
		err := each(ctx, tx.conn, func(rows *sql.Rows) error {
			var (
				createdAt time.Time
				ids, keys pq.StringArray
				seqs      pq.Int32Array
			)
			if err := rows.Scan(&createdAt, &ids, &seqs, &keys); err != nil {
				return err
			}
			if taken++; taken == 1 || createdAt.Before(oldest) {
				oldest = createdAt
			}
			for i := range min(len(ids), len(seqs), len(keys)) {
				events = append(events, EventRef{ids[i], int(seqs[i]), keys[i]})
			}
			return nil
		}, `DELETE FROM outbox WHERE id = ANY(`+nextParcels+`) RETURNING created_at, order_ids, seqs, event_keys`, "", limit, tx.Now())
		if err != nil {
			return err
		}
		return tx.QueueParcels(ctx, sort(events, oldest))
	})
	return taken, err
}

// Event is an event as it is sent.
type Event struct {
	EventRef
	ID          string
	TraceParent string
	Body        []byte
}

// Leased is a parcel that is being delivered.
type Leased struct {
	ID        int64
	CreatedAt time.Time
	Attempts  int
	Events    []Event
}

// LeaseParcels takes a subscription's due rows for a while, with their events.
func (db *DB) LeaseParcels(ctx context.Context, subscription string, limit int, lease time.Duration) (leased []*Leased, err error) {
	var (
		p           Leased
		e           Event
		id, key, tp sql.NullString
	)
	into := []any{&p.ID, stamp{&p.CreatedAt}, &p.Attempts, &e.OrderID, &e.Seq, &id, &key, &tp, &e.Body}
	err = each(ctx, db.pool, func(rows *sql.Rows) error {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		if len(leased) == 0 || leased[len(leased)-1].ID != p.ID {
			leased = append(leased, new(p))
		}
		if last := leased[len(leased)-1]; id.Valid { // else its order was purged
			e.ID, e.Key, e.TraceParent = id.String, key.String, tp.String
			last.Events = append(last.Events, e)
		}
		return nil
	}, `WITH leased AS (
			UPDATE outbox SET next_at = $3::timestamptz + $4 * interval '1 microsecond' WHERE id = ANY(`+nextParcels+`)
			RETURNING id, created_at, attempts, order_ids, seqs)
		SELECT l.id, l.created_at, l.attempts, ref.order_id, ref.seq, h.event_id, h.event_key, h.traceparent, h.event
		FROM leased l CROSS JOIN LATERAL unnest(l.order_ids, l.seqs) ref(order_id, seq)
		LEFT JOIN LATERAL (SELECT event_id, event_key, traceparent, event FROM history
			WHERE order_id = ref.order_id AND seq = ref.seq LIMIT 1) h ON true`,
		subscription, limit, db.Now(), micros(lease))
	return leased, err
}

// SettleParcel ends a lease: the row goes, and what was not delivered comes back
// as a new row or as dead letters. If the lease ran out and another process has
// settled the row, nothing is added.
func (db *DB) SettleParcel(ctx context.Context, id int64, retry Parcel, dead []record.DeadLetter) error {
	const remove = `DELETE FROM outbox WHERE id = $1`
	if len(retry.Events) == 0 && len(dead) == 0 {
		_, err := db.pool.ExecContext(ctx, remove, id)
		return err
	}
	return db.InTx(ctx, func(tx *Tx) error {
		if n, err := affected(ctx, tx.conn, remove, id); err != nil || n == 0 {
			return err
		}
		s := statement{now: tx.Now()}
		s.writeParcels([]Parcel{retry})
		s.writeDeadLetters(dead)
		return tx.run(ctx, &s)
	})
}

// Abandoned names subscriptions that have had rows due for long, untouched.
func (db *DB) Abandoned(ctx context.Context, after time.Duration) (names []string, err error) {
	err = db.pool.SelectContext(ctx, &names, `SELECT DISTINCT subscription FROM outbox
		WHERE subscription <> '' AND next_at < $1`, db.Now().Add(-after))
	return names, err
}

// NextDelivery is the timer.Agenda of deliveries.
func (db *DB) NextDelivery(ctx context.Context) (next time.Time, underWay bool, err error) {
	err = db.pool.QueryRowContext(ctx, `SELECT min(next_at), coalesce(bool_or(attempts = 0), false) FROM outbox`).Scan(stamp{&next}, &underWay)
	return next, underWay, doing("looking for deliveries", err)
}
