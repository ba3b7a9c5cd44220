package postgres

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/lib/pq"
)

// OutboxStore leases the events that are still to be delivered.
type OutboxStore struct{ db *DB }

// EventRef points at an event in an order's history.
type EventRef struct {
	OrderID string
	Seq     int
	Key     string // its routing key
}

// OutboxRow is a row of the outbox: events that go to one subscription together.
type OutboxRow struct {
	ID           int64  // 0 to have one made
	Subscription string // "" until a relay has shared it out
	CreatedAt    time.Time
	NextAt       time.Time // its next try, or the end of its lease; CreatedAt if zero
	Leased       bool
	Attempts     int
	LastError    string
	Events       []EventRef
}

// The ids of outbox rows are made here, so that a process knows the rows that it writes
// without asking. They count up from a random place among the negative numbers,
// which the table's own sequence never gives.
var (
	firstOutboxID  = -(1<<50 + rand.Int64N(1<<62))
	outboxRowsMade atomic.Int64
)

// NewOutboxID gives an id for a row that is yet to be written.
func NewOutboxID() int64 { return firstOutboxID + outboxRowsMade.Add(1) }

// Events lists the events that a batch writes.
func (b *Batch) Events() []Event {
	events := make([]Event, 0, len(b.History))
	for _, h := range b.History {
		if h.Key != "" {
			events = append(events, Event{EventRef{h.Of.ID, h.Seq, h.Key}, h.EventID, h.TraceParent, h.Body})
		}
	}
	return events
}

func (s *statement) writeOutbox(b *Batch) {
	if b.Shared {
		s.addToOutbox(b.Outbox)
	} else {
		s.addToOutbox([]OutboxRow{{CreatedAt: b.Now, Events: Refs(b.Events())}})
	}
}

func (s *statement) addToOutbox(outbox []OutboxRow) {
	outbox = filter(outbox, func(p OutboxRow) bool { return len(p.Events) > 0 })
	if len(outbox) == 0 {
		return
	}
	s.add("queued", `INSERT INTO outbox
			(id, subscription, created_at, next_at, leased, attempts, last_error, size, order_ids, seqs, event_keys)
		OVERRIDING SYSTEM VALUE
		SELECT unnest(?::bigint[]), unnest(?::text[]), unnest(?::timestamptz[]), unnest(?::timestamptz[]),
			unnest(?::bool[]), unnest(?::int[]), unnest(?::text[]), unnest(?::int[]),
			unnest(?::text[])::text[], unnest(?::text[])::int[], unnest(?::text[])::text[]`,
		bigints(outbox, func(p OutboxRow) int64 { return cmp.Or(p.ID, NewOutboxID()) }),
		texts(outbox, func(p OutboxRow) string { return p.Subscription }),
		times(outbox, func(p OutboxRow) time.Time { return p.CreatedAt }),
		times(outbox, func(p OutboxRow) time.Time { return cmp.Or(p.NextAt, p.CreatedAt) }),
		bools(outbox, func(p OutboxRow) bool { return p.Leased }),
		ints(outbox, func(p OutboxRow) int { return p.Attempts }),
		texts(outbox, func(p OutboxRow) string { return storable(p.LastError) }),
		ints(outbox, func(p OutboxRow) int { return len(p.Events) }),
		literals[pq.StringArray](outbox, func(e EventRef) string { return e.OrderID }),
		literals[pq.Int64Array](outbox, func(e EventRef) int64 { return int64(e.Seq) }),
		literals[pq.StringArray](outbox, func(e EventRef) string { return e.Key }))
}

// literals gives, for each outbox row, one field of its events as the text of an
// array. PostgreSQL has no array of arrays that differ in length.
func literals[A interface {
	~[]T
	driver.Valuer
}, T any](outbox []OutboxRow, get func(EventRef) T) *array {
	var fields A
	return texts(outbox, func(p OutboxRow) string {
		fields = fields[:0]
		for _, e := range p.Events {
			fields = append(fields, get(e))
		}
		value, _ := fields.Value() // strings and numbers always encode
		text, _ := value.(string)
		return text
	})
}

// AddToOutbox adds rows to the outbox.
func (tx *Tx) AddToOutbox(ctx context.Context, outbox []OutboxRow) error {
	for some := range slices.Chunk(outbox, 5000) {
		var s statement
		s.addToOutbox(some)
		if err := tx.run(ctx, &s); err != nil {
			return doing("queueing events for delivery", err)
		}
	}
	return nil
}

// MaxLeasedRows is the most rows that one statement takes.
const MaxLeasedRows = 500

// dueOutboxRows locks the rows of subscription $1 that are due at $2, up to about $3 events.
// Rows are taken by their presence, never by a highest id seen: ids do not commit in order.
var dueOutboxRows = `ARRAY(
	SELECT id FROM (
		SELECT id, sum(size) OVER (ROWS UNBOUNDED PRECEDING) - size AS before FROM (
			SELECT id, size FROM outbox WHERE subscription = $1 AND next_at <= $2
			ORDER BY next_at LIMIT least($3::int, ` + strconv.Itoa(MaxLeasedRows) + `)
			FOR UPDATE SKIP LOCKED) due) counted
	WHERE before < $3)`

// beginUnsynced commits without waiting for the disk. It is for work that is simply done again if a
// crash loses its commit, which is safe because every later commit is lost too.
const beginUnsynced = begin + "; SET LOCAL synchronous_commit = off"

// ShareOut takes about limit events that are not yet assigned to subscriptions, and replaces them with
// the outbox rows that share makes from them and the installation's routes.
func (store OutboxStore) ShareOut(
	ctx context.Context, limit int, share func(routes []Route, events []EventRef, oldest time.Time) []OutboxRow,
) error {
	return doing("sharing out events", store.db.inTx(ctx, beginUnsynced, func(tx *Tx) error {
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
			if oldest.IsZero() || createdAt.Before(oldest) {
				oldest = createdAt
			}
			for i := range min(len(ids), len(seqs), len(keys)) {
				events = append(events, EventRef{ids[i], int(seqs[i]), keys[i]})
			}
			return nil
		}, `WITH taken AS (DELETE FROM outbox WHERE id = ANY(`+dueOutboxRows+`) RETURNING *)
			SELECT created_at, order_ids, seqs, event_keys FROM taken ORDER BY created_at`, "", tx.Now(), limit)
		if err != nil || len(events) == 0 {
			return err
		}
		routes, err := tx.Routes(ctx)
		if err != nil {
			return err
		}
		return tx.AddToOutbox(ctx, share(routes, events, oldest))
	}))
}
