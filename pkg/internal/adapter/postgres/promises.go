package postgres

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lib/pq"

	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/record"
	"github.com/lapse/lapse/pkg/internal/scalar"
)

// Promises is what the data is checked against.
type Promises struct {
	Flows *order.Flows
	// Grace is how long a timer or an event may wait before that is a finding.
	Grace      time.Duration
	MaxHoldoff scalar.Duration
	// Matches says whether a subscription's pattern matches a routing key.
	Matches func(pattern, key string) bool
}

// check is a query for the ids that show one kind of damage.
type check struct {
	kind, meaning, query string
	args                 []any
}

// These statements read whole tables, so the planner is left alone.
const beginSnapshot = `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL statement_timeout = 0; SET LOCAL jit = off`

// CheckPromises looks for damage in one snapshot of the data. It blocks no writer.
func (db *DB) CheckPromises(ctx context.Context, p Promises) (*record.Reconciliation, error) {
	ctx, cancel := context.WithTimeout(ctx, longWork)
	defer cancel()
	r, start := &record.Reconciliation{Findings: []record.Finding{}}, time.Now()
	err := db.inTx(ctx, beginSnapshot, func(tx *Tx) error {
		// Read after the snapshot was taken, so no row is from after this time.
		control, err := tx.Control(ctx, p.MaxHoldoff)
		if r.CheckedAt = control.Now; err != nil {
			return err
		}
		if err := tx.conn.GetContext(ctx, &r.Orders, `SELECT count(*) FROM orders`); err != nil {
			return err
		}
		moves, err := tx.illegalMoves(ctx, p.Flows)
		if err != nil {
			return err
		}
		lost, err := tx.lostEvents(ctx, control.Now, p.Matches)
		if err != nil {
			return err
		}
		for _, c := range slices.Concat(timeChecks(p, control), historyChecks(p.Flows, moves), accountChecks, []check{lost}) {
			f := record.Finding{Kind: c.kind, Meaning: c.meaning}
			err := tx.conn.QueryRowContext(ctx, `WITH bad AS MATERIALIZED (SELECT DISTINCT id FROM (`+c.query+`) found(id))
				SELECT count(*), ARRAY(SELECT id FROM bad ORDER BY id LIMIT 10) FROM bad`, c.args...).Scan(&f.Count, (*pq.StringArray)(&f.Sample))
			if err != nil {
				return fmt.Errorf("checking for %s: %w", c.kind, err)
			}
			if f.Count > 0 {
				r.Findings = append(r.Findings, f)
			}
		}
		return nil
	})
	r.DurationMS = time.Since(start).Milliseconds()
	return r, err
}

func timeChecks(p Promises, c Control) []check {
	now, longAgo := c.Now, c.Now.Add(-p.Grace)
	return []check{{
		// A watermark that stands still excuses nothing unless some process is
		// looking at the timers and putting them off.
		"overdue", "orders whose timer or payment check is long due and has not run",
		`SELECT id FROM orders, (SELECT paused_flows,
				CASE WHEN EXISTS (SELECT FROM holdoffs WHERE at > $2) THEN $1::timestamptz END AS clear FROM control) shared
			WHERE NOT ARRAY[flow, '*'] && paused_flows AND (wake_at <= least($2, clear) OR check_at <= $2)`,
		[]any{c.Clear, longAgo},
	}, {
		"early_timeout", "orders that timed out before their deadline",
		`SELECT order_id FROM history WHERE changed AND action = $1 AND (at >= deadline) IS NOT TRUE`,
		[]any{order.ActionTimeout},
	}, {
		"broken_timer", "orders whose timer will not fire at their deadline, or runs without one",
		`SELECT id FROM orders o WHERE CASE
			WHEN deadline IS NULL THEN wake_at IS NOT NULL OR check_at IS NOT NULL
			WHEN finished_at IS NOT NULL THEN true
			WHEN wake_at IS NOT NULL THEN attempts = 0 AND wake_at > greatest(deadline, $1::timestamptz + interval '10 seconds')
			ELSE check_at IS NULL AND state->'timer'->>'overdue' IS NULL AND state->'mirror'->'closing' IS NULL
				AND NOT EXISTS (SELECT FROM dead_letters
				WHERE order_id = o.id AND order_id <> '' AND kind = $2 AND state = 'open') END`,
		[]any{now, record.KindTimer},
	}, {
		"unapplied_payment", "cancelled orders with a dead letter that is, or may be, their payment",
		`SELECT o.id FROM (SELECT order_id, action FROM dead_letters WHERE ` + doubtful + `) l JOIN orders o ON o.id = l.order_id
			WHERE o.state->'cancel' IS NOT NULL AND (l.action = '' OR l.action = ANY($1::text[]))`,
		[]any{stringArray(p.Flows.PayActions())},
	}, {
		"deferred_events", "orders with an event that has long waited for the order's row",
		`SELECT order_id FROM deferred WHERE at <= $1`,
		[]any{longAgo},
	}, {
		"undelivered_events", "orders with an event that has long waited for delivery",
		`SELECT unnest(order_ids) FROM outbox WHERE created_at <= $1`,
		[]any{longAgo},
	}}
}

// move is a kind of history row.
type move struct {
	Flow, Action string
	From         string `db:"from_status"`
	To           string `db:"to_status"`
}

// illegalMoves asks the flows about each kind of change once. A flow whose file
// has been retired has no table to be checked against.
func (tx *Tx) illegalMoves(ctx context.Context, flows *order.Flows) (moves []move, err error) {
	err = tx.conn.SelectContext(ctx, &moves, `SELECT DISTINCT o.flow, h.action, h.from_status, h.to_status
		FROM history h JOIN orders o ON o.id = h.order_id WHERE h.changed`)
	return slices.DeleteFunc(moves, func(m move) bool {
		flow, unknown := flows.Find(m.Flow)
		return unknown != nil || flow.Allows(m.Action, m.From, m.To)
	}), err
}

func historyChecks(flows *order.Flows, illegal []move) []check {
	var stages []Stage
	for _, f := range flows.All() {
		for _, status := range f.Statuses {
			stages = append(stages, Stage{Flow: f.Name, Status: status, Open: !f.Final(status)})
		}
	}
	checks := []check{{
		"broken_history", "orders whose history has a gap, or a row that does not follow from the one before",
		`SELECT order_id FROM (
				SELECT order_id, seq, version, changed, from_status, to_status, lag(seq, 1, 0) OVER w AS last_seq,
					lag(version, 1, 0) OVER w AS last_version, lag(to_status, 1, '') OVER w AS last_status
				FROM history WINDOW w AS (PARTITION BY order_id ORDER BY seq)) h
			WHERE seq <> last_seq + 1 OR version <> last_version + changed::int OR from_status <> last_status
				OR NOT changed AND from_status <> to_status`, nil,
	}, {
		"order_mismatch", "orders whose row disagrees with their history, or is gone",
		`SELECT coalesce(o.id, h.order_id) FROM orders o
			FULL JOIN (SELECT DISTINCT ON (order_id) order_id, seq, version, to_status FROM history ORDER BY order_id DESC, seq DESC) h
				ON h.order_id = o.id
			WHERE (o.last_seq, o.version, o.status) IS DISTINCT FROM (h.seq, h.version, h.to_status)
		UNION ALL
		SELECT id FROM orders JOIN unnest($1::text[], $2::text[], $3::bool[]) stage(flow, status, open) USING (flow, status)
			WHERE open <> (finished_at IS NULL)
		UNION ALL
		SELECT id FROM orders o, LATERAL (SELECT event::json#>'{data,order}' AS told FROM history
				WHERE order_id = o.id AND changed ORDER BY seq DESC LIMIT 1) h
			WHERE finished_at IS NULL AND told IS NOT NULL
				AND deadline IS DISTINCT FROM coalesce(told->>'deadline', told->>'overdue_since')::timestamptz`,
		[]any{
			texts(stages, func(s Stage) string { return s.Flow }),
			texts(stages, func(s Stage) string { return s.Status }),
			bools(stages, func(s Stage) bool { return s.Open }),
		},
	}}
	if len(illegal) == 0 {
		return checks
	}
	return append(checks, check{
		"illegal_move", "orders whose history has a change that their flow does not allow",
		`SELECT o.id FROM history h JOIN orders o ON o.id = h.order_id WHERE h.changed
			AND (o.flow, h.action, h.from_status, h.to_status) IN (SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[]))`,
		[]any{
			texts(illegal, func(m move) string { return m.Flow }),
			texts(illegal, func(m move) string { return m.Action }),
			texts(illegal, func(m move) string { return m.From }),
			texts(illegal, func(m move) string { return m.To }),
		},
	})
}

// The ledger and the refunds outlive a purged order, whose id may be used again,
// so only rows from an order's own lifetime count.
var accountChecks = []check{{
	"hold_mismatch", "orders that hold stock after payment or their end, or gave it back without a cancel",
	`SELECT id FROM orders WHERE state->'stock'->'counted' IS NOT NULL AND state->'stock'->>'phase' IS DISTINCT FROM CASE
		WHEN state->'cancel' IS NOT NULL THEN 'released'
		WHEN finished_at IS NOT NULL OR state->'pay'->>'paid' IS NOT NULL THEN 'taken'
		ELSE 'held' END`, nil,
}, {
	"stock_mismatch", "SKUs whose held count is not the sum of what open orders hold",
	`SELECT sku FROM stock FULL JOIN (
			SELECT item->>'sku' COLLATE "C" AS sku, sum((item->>'quantity')::bigint) AS held
			FROM orders, json_array_elements(details->'items') item
			WHERE state->'stock'->>'phase' = 'held' AND (state->'stock'->'counted')::jsonb ? (item->>'sku')
			GROUP BY 1) carts USING (sku)
		WHERE stock.held IS DISTINCT FROM coalesce(carts.held, 0)`, nil,
}, {
	"compensation_mismatch", "rides whose ledger entries do not add up to their compensation, once",
	`SELECT o.id FROM orders o LEFT JOIN ledger l ON l.order_id = o.id AND l.at >= o.created_at
		WHERE o.driver_id IS NOT NULL OR l.id IS NOT NULL GROUP BY o.id
		HAVING coalesce(sum(l.no_shows), 0) <> (o.state->'ride'->>'no_fault' IS NOT NULL)::int
			OR coalesce(sum(l.amount), 0) <> coalesce((o.state->'ride'->>'compensation')::bigint, 0)`, nil,
}, {
	"double_refund", "orders with two refunds of one payment",
	`SELECT o.id FROM refunds r JOIN orders o ON o.id = r.order_id AND r.at >= o.created_at
		WHERE NOT r.withdrawn AND r.reference <> '' GROUP BY o.id, lower(r.provider), r.reference HAVING count(*) > 1`, nil,
}, {
	"refund_mismatch", "orders whose rows on the refund list are not the payments that they sent for refund",
	`SELECT o.id FROM orders o LEFT JOIN refunds r ON r.order_id = o.id AND r.at >= o.created_at AND NOT r.withdrawn
		WHERE o.state->'pay'->'refunded' IS NOT NULL OR r.id IS NOT NULL GROUP BY o.id
		HAVING count(r.id) <> coalesce(json_array_length(o.state->'pay'->'refunded'), 0)`, nil,
}, {
	"kept_payment", "orders that were cancelled unpaid, and keep a payment that they did not send for refund",
	`SELECT id FROM orders, json_array_elements(state->'pay'->'received') payment
		WHERE state->'cancel' IS NOT NULL AND state->'pay'->>'paid' IS NULL AND payment->>'refund' IS NULL`, nil,
}}
