package postgres

import (
	"context"
	"database/sql"
	"time"

	"github.com/lapse/lapse/pkg/internal/record"

	"github.com/lib/pq"

	"github.com/lapse/lapse/pkg/internal/order"
)

// Stats is the state of the installation, the same from any process. Counts
// stop at 100,000, so that reading them stays cheap when things are at their worst.
type Stats struct {
	Now            time.Time
	Overdue        int       // past the deadline, with the timer about to fire
	OldestOverdue  time.Time // the deadline of the oldest of those
	Stalled        int       // past the deadline, and alerted, failing or being checked
	PaymentChecks  int
	ConsumerSeenAt time.Time // renewed every record.AttendEvery while a consumer or --cron runs
	ScannedAt      time.Time
	Paused         order.Pause
	UpstreamInUse  bool
	Watermark      time.Time
	HeldOffSince   time.Time // zero unless timeouts are waiting for the upstream queue
	Parked         int
	Deferred       int            // inputs that wait for their order's row
	Held           map[string]int // orders that wait for a person, by reason
	Parts          []record.Part
	RefundsDue     int
	Unpublished    int            // timer messages that should be in the broker by now
	DeadLetters    map[string]int // open ones, by reason
	Outbox         []Backlog
}

// Backlog is what one subscription has yet to receive.
type Backlog struct {
	Subscription string // "" for events that no relay has looked at yet
	Events       int
	Oldest       time.Time
}

func capped(from, index string) string {
	return `(SELECT count(*) FROM (SELECT FROM ` + from + ` ORDER BY ` + index + ` LIMIT 100000) capped)`
}

// Stats reads the state of the installation, through indexes alone.
func (db *DB) Stats(ctx context.Context) (s Stats, err error) {
	const due = `orders WHERE wake_at <= $1 AND deadline <= wake_at`
	s.DeadLetters = map[string]int{}
	err = db.InTx(ctx, func(tx *Tx) error {
		if s.Now, err = tx.Clock(ctx); err != nil {
			return err
		}
		err := tx.conn.QueryRowContext(ctx, `SELECT `+capped(due, "wake_at")+`,
				(SELECT wake_at FROM `+due+` ORDER BY wake_at LIMIT 1),
				`+capped(`orders WHERE deadline <= $1 AND (wake_at IS NULL OR wake_at > deadline AND wake_at > $1)`, "deadline")+`,
				`+capped(`steps WHERE `+isCheck, "party")+`,
				scanned_at, consumer_seen_at, paused_flows, upstream_in_use, watermark, (SELECT min(at) FROM holdoffs WHERE at > watermark),
				`+capped(`parked`, "retry_at")+`, `+capped(`deferred`, "retry_at")+`, `+capped(`refunds WHERE resolved_at IS NULL`, "id")+`,
				`+capped(`wakeups WHERE publish_at <= $1`, "publish_at")+`
			FROM control`, s.Now).Scan(&s.Overdue, stamp{&s.OldestOverdue}, &s.Stalled, &s.PaymentChecks,
			stamp{&s.ScannedAt}, stamp{&s.ConsumerSeenAt}, (*pq.StringArray)(&s.Paused), &s.UpstreamInUse, stamp{&s.Watermark}, stamp{&s.HeldOffSince},
			&s.Parked, &s.Deferred, &s.RefundsDue, &s.Unpublished)
		if err != nil {
			return err
		}
		if s.DeadLetters, err = tx.counts(ctx, `SELECT reason, count(*) FROM dead_letters WHERE state = 'open' GROUP BY reason`); err != nil {
			return err
		}
		if s.Held, err = tx.counts(ctx, `SELECT reason, count(*) FROM (SELECT held_reason AS reason FROM orders
			WHERE `+held+` ORDER BY phase_since LIMIT 100000) capped GROUP BY reason`); err != nil {
			return err
		}
		if s.Parts, err = tx.Parts(ctx, ""); err != nil {
			return err
		}
		return each(ctx, tx.conn, func(rows *sql.Rows) error {
			var b Backlog
			err := rows.Scan(&b.Subscription, &b.Events, stamp{&b.Oldest})
			s.Outbox = append(s.Outbox, b)
			return err
		}, `WITH RECURSIVE names AS (
				SELECT min(subscription) AS name FROM outbox
				UNION ALL
				SELECT (SELECT min(subscription) FROM outbox WHERE subscription > name) FROM names WHERE name IS NOT NULL)
			SELECT name, events, oldest FROM names, LATERAL (SELECT sum(size) AS events, min(created_at) AS oldest FROM (
				SELECT size, created_at FROM outbox WHERE subscription = name ORDER BY next_at LIMIT 100000) capped) backlog
			WHERE events > 0`)
	})
	return s, doing("reading the state of the installation", err)
}
