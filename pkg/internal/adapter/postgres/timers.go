package postgres

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/google/uuid"
	"github.com/lib/pq"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/scalar"
	"github.com/lapse/lapse/pkg/internal/wakeup"
)

// TimerStore finds due timers, and puts off those that fail.
type TimerStore struct{ db *DB }

// running picks the orders whose flow is in $2 and is not paused. IS TRUE hides the condition from the
// planner, which must use the index on wake_at.
const running = `(flow = ANY($2::text[]) AND NOT ARRAY[flow, '*'] && (SELECT paused_flows FROM control)) IS TRUE
	AND (SELECT NOT '*' = ANY(paused_flows) FROM control)`

// Scope says which timers a process may fire.
type Scope struct {
	Flows      []string // those whose files it has
	MaxHoldoff scalar.Duration
}

// Wakes are the earliest timers in a scope. Each is zero if there is none.
type Wakes struct {
	Next     time.Time // due or not
	Upcoming time.Time // not yet due
}

const selectNextWake = selectControl + `,
	(SELECT wake_at FROM orders WHERE wake_at IS NOT NULL AND ` + running + ` ORDER BY wake_at LIMIT 1),
	(SELECT wake_at FROM orders WHERE wake_at > clock.at AND ` + running + ` ORDER BY wake_at LIMIT 1)
	` + fromControl

// NextWake reads the clock, and the timers that a scheduler must wake for.
func (store TimerStore) NextWake(ctx context.Context, s Scope) (w Wakes, c Control, err error) {
	into := []any{stamp{&w.Next}, stamp{&w.Upcoming}}
	c, err = store.db.readControl(ctx, store.db.pool, selectNextWake, s.MaxHoldoff, into, stringArray(s.Flows))
	return w, c, err
}

// Claim is a request for due timers.
type Claim struct {
	Scope
	DueBy time.Time
	Limit int
	Skip  []string // orders that have already failed in this pass
}

// ClaimDue locks and reads due orders, oldest first, passing over those that
// another process has. Whether each may fire is decided afterwards.
func (tx *Tx) ClaimDue(ctx context.Context, c Claim) (Locked, error) {
	return tx.lock(ctx, `WHERE wake_at <= $1 AND `+running+` AND id <> ALL($3::text[])
		ORDER BY wake_at LIMIT $4 FOR NO KEY UPDATE SKIP LOCKED`,
		c.DueBy, stringArray(c.Flows), stringArray(c.Skip), c.Limit)
}

// Due counts the timers that are due at a moment.
type Due struct {
	Timeouts  int
	Reminders int
	Paused    int      // of the timeouts, those whose flow is paused
	HeldOff   int      // waiting for the upstream queue
	Oldest    []string // a few ids
}

// CountDue reports what a pass would find, and changes nothing.
func (store TimerStore) CountDue(ctx context.Context, s Scope, by time.Time) (due Due, err error) {
	ctx, cancel := context.WithTimeout(ctx, longWork)
	defer cancel()
	c, err := store.db.Installation.Control(ctx, s.MaxHoldoff)
	if err != nil {
		return due, err
	}
	err = store.db.pool.QueryRowContext(ctx, `WITH due AS (
			SELECT id, wake_at, deadline <= $4 AS over, ARRAY[flow, '*'] && $5::text[] AS paused, wake_at > $1 AS held
			FROM orders WHERE wake_at <= $3 AND (flow = ANY($2::text[])) IS TRUE)
		SELECT count(*) FILTER (WHERE over AND (paused OR NOT held)),
			count(*) FILTER (WHERE NOT over AND NOT held AND NOT paused),
			count(*) FILTER (WHERE over AND paused),
			count(*) FILTER (WHERE held AND NOT paused),
			ARRAY(SELECT id FROM due WHERE over AND (paused OR NOT held) ORDER BY wake_at LIMIT 20)
		FROM due`, c.Clear, stringArray(s.Flows), by, c.Now, stringArray(c.Paused)).
		Scan(&due.Timeouts, &due.Reminders, &due.Paused, &due.HeldOff, (*pq.StringArray)(&due.Oldest))
	return due, doing("counting due timers", err)
}

// StillWaking keeps those of the orders whose timers wake by a moment.
func (store TimerStore) StillWaking(ctx context.Context, ids []string, by time.Time) (kept []string, err error) {
	err = store.db.pool.SelectContext(ctx, &kept,
		`SELECT id FROM orders WHERE id = ANY($1::text[]) AND (wake_at <= $2) IS TRUE`, stringArray(ids), by)
	return kept, err
}

// Retries say how often, and how far apart, something is tried.
type Retries struct {
	MaxAttempts int
	First       time.Duration
}

// Backoff is the wait after a number of failures: four times longer each time,
// up to ten minutes.
func (r Retries) Backoff(failures int) time.Duration {
	limit := max(10*time.Minute, r.First)
	wait := r.First
	for ; failures > 1 && wait < limit; failures-- {
		wait *= 4
	}
	return min(wait, limit)
}

// Fail counts a failed try and moves the timer on, so that it holds up no
// other. Out of attempts, it stops and becomes a dead letter. Only the timer's
// columns are touched, since the rest of the row may be what is wrong.
func (store TimerStore) Fail(ctx context.Context, id string, cause error, r Retries) error {
	return store.db.InTx(ctx, func(tx *Tx) error {
		var (
			attempts int
			wakeAt   time.Time
			now      = tx.Now()
		)
		err := tx.conn.QueryRowContext(ctx, `SELECT attempts + 1, wake_at FROM orders
			WHERE id = $1 AND wake_at <= $2 FOR NO KEY UPDATE`, id, now).Scan(&attempts, stamp{&wakeAt})
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		} else if err != nil {
			return err
		}
		var (
			b    Batch
			next time.Time
		)
		if attempts < r.MaxAttempts {
			next = now.Add(r.Backoff(attempts)).Truncate(time.Microsecond)
			c, err := tx.Control(ctx, 0)
			if err != nil {
				return err
			} else if c.Parts.SendsWakeups() {
				b.Wakeups = []wakeup.Wakeup{wakeup.New(id, next, now)}
			}
		} else {
			body, err := json.Marshal(wakeup.New(id, wakeAt, now))
			if err != nil {
				return err
			}
			b.DeadLetters = []api.DeadLetter{{
				Kind: api.KindTimer, Reason: api.ReasonTimerFailed, Error: cause.Error(), Attempts: attempts,
				OrderID: id, Body: body, ReceivedAt: wakeAt,
			}}
		}
		if _, err := tx.conn.ExecContext(ctx, `UPDATE orders SET attempts = $2, wake_at = $3 WHERE id = $1`,
			id, attempts, nullTime(next)); err != nil {
			return err
		}
		return tx.Write(ctx, &b)
	})
}

// Postpone moves due timers that something else is holding up behind the others,
// and uses no attempt. It passes over those whose own row is locked.
func (store TimerStore) Postpone(ctx context.Context, ids []string, by time.Duration) error {
	return doing("postponing timers", store.db.InTx(ctx, func(tx *Tx) error {
		c, err := tx.Control(ctx, 0)
		if err != nil {
			return err
		}
		w := wakeup.Wakeup{ID: uuid.New(), PublishAt: c.Now, First: c.Now.Add(by), Last: c.Now.Add(by)}
		err = tx.conn.SelectContext(ctx, &w.OrderIDs, `UPDATE orders SET wake_at = $3 WHERE id = ANY(ARRAY(
				SELECT id FROM orders WHERE id = ANY($1::text[]) AND (wake_at <= $2) IS TRUE
				FOR NO KEY UPDATE SKIP LOCKED))
			RETURNING id`, stringArray(ids), c.Now, w.First)
		if err != nil || len(w.OrderIDs) == 0 || !c.Parts.SendsWakeups() {
			return err
		}
		return tx.Write(ctx, &Batch{Wakeups: []wakeup.Wakeup{w}})
	}))
}
