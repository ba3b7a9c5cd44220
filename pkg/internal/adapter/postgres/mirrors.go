package postgres

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/record"
)

// writeMirrors keeps the table mirrors in step with the orders. A new intent starts
// its tries afresh; the doubt about an earlier try lasts until one is settled.
func (s *statement) writeMirrors(b *Batch) {
	type row = *OrderWrite
	isMirror := func(o row) bool { return o.State.Mirror != nil }
	rows := slices.Concat(filter(b.Created, isMirror), filter(b.Changed, isMirror))
	if len(rows) == 0 {
		return
	}
	intents := times(rows, func(o row) time.Time { return o.State.Mirror.Closing.At })
	s.add("mirrored", `INSERT INTO mirrors AS m (order_id, watch, shop_table, row_key, digest, version, left_at, intent_at, close_at, outcomes)
		SELECT unnest(?::text[]), unnest(?::text[]), unnest(?::text[]), unnest(?::text[]), unnest(?::text[]), unnest(?::int[]),
			unnest(?::timestamptz[]), unnest(?::timestamptz[]), unnest(?::timestamptz[]), unnest(?::int[])
		ON CONFLICT (order_id) DO UPDATE SET digest = excluded.digest, version = excluded.version, left_at = excluded.left_at,
			outcomes = excluded.outcomes, intent_at = excluded.intent_at, unsure = m.unsure AND excluded.intent_at IS NOT NULL,
			close_at = CASE WHEN m.intent_at = excluded.intent_at THEN m.close_at ELSE excluded.close_at END,
			failures = CASE WHEN m.intent_at = excluded.intent_at THEN m.failures ELSE 0 END`,
		texts(rows, func(o row) string { return o.ID }),
		texts(rows, func(o row) string { return o.State.Mirror.Watch }),
		texts(rows, func(o row) string { return o.State.Mirror.Table }),
		texts(rows, func(o row) string { return o.State.Mirror.Key }),
		texts(rows, func(o row) string { return o.State.Mirror.Digest }),
		ints(rows, func(o row) int { return o.Version }),
		times(rows, func(o row) time.Time { return o.State.Mirror.LeftAt }),
		intents, intents,
		ints(rows, func(o row) (bits int) {
			for i, counts := range o.Outcomes() {
				if counts {
					bits |= 1 << i
				}
			}
			return bits
		}))
}

// MirrorRef is what a pass needs to know of a mirror to tell whether its row has changed.
type MirrorRef struct {
	ID, Table, Key, Digest string
	Version                int
	LeftAt                 time.Time // zero while the row is open
	Closing, Cancelled     bool
}

func (db *DB) readMirrorRefs(ctx context.Context, clause string, args ...any) (refs []MirrorRef, err error) {
	// In a transaction for its planner settings: a first pass outruns ANALYZE.
	err = db.InTx(ctx, func(tx *Tx) error {
		return each(ctx, tx.conn, func(rows *sql.Rows) error {
			var r MirrorRef
			err := rows.Scan(&r.ID, &r.Table, &r.Key, &r.Digest, &r.Version, stamp{&r.LeftAt}, &r.Closing, &r.Cancelled)
			refs = append(refs, r)
			return err
		}, `SELECT order_id, shop_table, row_key, digest, version, left_at, intent_at IS NOT NULL,
			CASE WHEN left_at IS NULL THEN false ELSE (SELECT state->'cancel' IS NOT NULL FROM orders WHERE id = order_id) END FROM mirrors `+clause, args...)
	})
	return refs, doing("reading mirrors", err)
}

// Mirrors finds those of the orders that are a watch's mirrors.
func (db *DB) Mirrors(ctx context.Context, watch string, ids []string) ([]MirrorRef, error) {
	return db.readMirrorRefs(ctx, `WHERE order_id = ANY($2::text[]) AND (watch = $1) IS TRUE`, watch, stringArray(ids))
}

// OpenMirrors gives the page after a mirror of those whose row is open.
func (db *DB) OpenMirrors(ctx context.Context, watch string, after MirrorRef, limit int) ([]MirrorRef, error) {
	return db.readMirrorRefs(ctx, `WHERE watch = $1 AND left_at IS NULL AND order_id > $2 ORDER BY order_id LIMIT $3`, watch, after.ID, limit)
}

// LeftMirrors gives the page after a mirror of the others, in the order in which they left.
func (db *DB) LeftMirrors(ctx context.Context, watch string, after MirrorRef, limit int) ([]MirrorRef, error) {
	return db.readMirrorRefs(ctx, `WHERE watch = $1 AND left_at IS NOT NULL AND (left_at, order_id) > ($2, $3)
		ORDER BY left_at, order_id LIMIT $4`, watch, after.LeftAt, after.ID, limit)
}

// CountOpenMirrors counts a watch's mirrors whose row is open.
func (tx *Tx) CountOpenMirrors(ctx context.Context, watch string) (n int, err error) {
	err = tx.conn.GetContext(ctx, &n, `SELECT count(*) FROM mirrors WHERE watch = $1 AND left_at IS NULL`, watch)
	return n, doing("counting mirrors", err)
}

// CloseLease is a mirror whose Closing this process has taken up. Its Details are not read.
type CloseLease struct {
	*order.Order
	Unsure   bool // an earlier try may have closed the row
	Failures int
	Paused   bool
}

// LeaseCloses takes mirrors that are due to be closed, for a while. A process gets
// none unless its mode is that of the process that reads the table.
func (db *DB) LeaseCloses(ctx context.Context, watch string, live bool, limit int, lease time.Duration) (leases []CloseLease, err error) {
	const due = `FROM mirrors WHERE watch = $1 AND intent_at IS NOT NULL AND close_at <= $2`
	now, found := db.Now(), false
	if err := db.pool.GetContext(ctx, &found, `SELECT (SELECT close_at `+due+` ORDER BY close_at LIMIT 1) IS NOT NULL`, watch, now); err != nil || !found {
		return nil, doing("looking for rows to close", err)
	}
	err = db.InTx(ctx, func(tx *Tx) error {
		return each(ctx, tx.conn, func(rows *sql.Rows) error {
			l, state := CloseLease{Order: new(order.Order)}, sql.RawBytes{}
			if err := rows.Scan(&l.ID, stamp{&l.Deadline}, &state, &l.Unsure, &l.Failures, &l.Paused); err != nil {
				return err
			}
			// An order that cannot be decoded holds up no other, and reconcile finds it.
			if json.Unmarshal(state, &l.State) == nil && l.State.Mirror.IsClosing() {
				leases = append(leases, l)
			}
			return nil
		}, `WITH picked AS MATERIALIZED (SELECT order_id, unsure, failures `+due+`
					AND EXISTS (SELECT FROM watches w JOIN parts p ON p.kind = 'watch' AND p.name = w.name WHERE w.name = $1 AND w.live = $3)
				ORDER BY close_at LIMIT $4 FOR NO KEY UPDATE SKIP LOCKED),
			leased AS (UPDATE mirrors SET close_at = $5, unsure = $3 OR unsure WHERE order_id = ANY(ARRAY(SELECT order_id FROM picked)))
			SELECT o.id, o.deadline, o.state, p.unsure, p.failures, ARRAY[o.flow, '*'] && (SELECT paused_flows FROM control)
			FROM picked p JOIN orders o ON o.id = p.order_id`, watch, now, live, limit, now.Add(lease))
	})
	return leases, doing("taking up rows to close", err)
}

// CloseDelay puts off the next try of a lease.
type CloseDelay struct {
	CloseLease
	By time.Duration
}

// DelayCloses ends leases that settled nothing, and stores their Unsure and Failures.
func (db *DB) DelayCloses(ctx context.Context, delays []CloseDelay) error {
	if len(delays) == 0 {
		return nil
	}
	type row = CloseDelay
	now := db.Now()
	return doing("putting off closes", db.InTx(ctx, func(tx *Tx) error {
		// One that a batch has locked keeps its lease, which is only a longer delay.
		_, err := tx.conn.ExecContext(ctx, `WITH free AS MATERIALIZED (
				SELECT order_id FROM mirrors WHERE order_id = ANY($1::text[]) FOR NO KEY UPDATE SKIP LOCKED)
			UPDATE mirrors m SET close_at = d.close_at, unsure = d.unsure, failures = d.failures
			FROM unnest($1::text[], $2::timestamptz[], $3::timestamptz[], $4::bool[], $5::int[]) d(id, intent_at, close_at, unsure, failures)
			WHERE m.order_id = d.id AND (m.intent_at = d.intent_at AND d.id = ANY(ARRAY(SELECT order_id FROM free))) IS TRUE`,
			texts(delays, func(d row) string { return d.ID }),
			times(delays, func(d row) time.Time { return d.State.Mirror.Closing.At }),
			times(delays, func(d row) time.Time { return now.Add(d.By) }),
			bools(delays, func(d row) bool { return d.Unsure }),
			ints(delays, func(d row) int { return d.Failures }))
		return err
	}))
}

// GiveUpClose stops the tries of a lease, and makes the dead letter whose replay starts them again.
func (db *DB) GiveUpClose(ctx context.Context, l CloseLease, cause error) error {
	intentAt := l.State.Mirror.Closing.At
	body, err := json.Marshal(record.NewWakeup(l.ID, intentAt, db.Now()))
	if err != nil {
		return err
	}
	return doing("giving up on a close", db.InTx(ctx, func(tx *Tx) error {
		var known bool
		err := tx.conn.GetContext(ctx, &known, `UPDATE mirrors SET close_at = NULL, unsure = $3, failures = $4 WHERE order_id = $1 AND intent_at = $2
			RETURNING EXISTS (SELECT FROM dead_letters WHERE order_id = $1 AND order_id <> '' AND reason = $5 AND state = 'open')`,
			l.ID, intentAt, l.Unsure, l.Failures, record.ReasonCloseFailed)
		if errors.Is(err, sql.ErrNoRows) || known {
			return nil
		} else if err != nil {
			return err
		}
		return tx.Write(ctx, &Batch{DeadLetters: []record.DeadLetter{{
			Kind: record.KindTimer, Reason: record.ReasonCloseFailed, Error: cause.Error(), Attempts: l.Failures,
			OrderID: l.ID, Body: body, ReceivedAt: intentAt,
		}}})
	}))
}

// WakeCloses has those of the mirrors that wait after a failure looked at again, since their rows have changed.
func (db *DB) WakeCloses(ctx context.Context, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	_, err := db.pool.ExecContext(ctx, `UPDATE mirrors SET close_at = $2, failures = 0 WHERE order_id = ANY(ARRAY(
		SELECT order_id FROM mirrors WHERE order_id = ANY($1::text[]) AND intent_at IS NOT NULL AND failures > 0 FOR NO KEY UPDATE SKIP LOCKED))`,
		stringArray(ids), db.Now())
	return doing("waking closes", err)
}
