package postgres

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"time"

	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/order/ledger"
)

// Timeline is the newest part of an order's history, with the fate of its events.
type Timeline struct {
	Moments []Moment // newest first
	// Unsure says that the outbox was too long to search whole, so an event with
	// nothing outstanding may still be in it.
	Unsure bool
}

// Moment is a row of history, whether or not it changed the order.
type Moment struct {
	Seq         int
	At          time.Time
	Deadline    time.Time // of a timeout
	Changed     bool
	Action      string
	From, To    string
	Source      string
	RequestID   string
	EventID     string // "" if it announced nothing
	EventKey    string
	Told        *Told // nil if it announced nothing
	Outstanding []Outstanding
}

// Told is what a moment's event said, without the bulk of the order.
type Told struct {
	Order struct {
		Deadline     time.Time        `json:"deadline"`
		OverdueSince time.Time        `json:"overdue_since"`
		Policy       string           `json:"policy"`
		CancelType   order.CancelType `json:"cancel_type"`
		CancelReason string           `json:"cancel_reason"`
		DriverID     string           `json:"driver_id"`
		ArrivedAt    time.Time        `json:"arrived_at"`
	} `json:"order"`
	Released []order.Hold    `json:"released"`
	Retaken  []order.Hold    `json:"retaken"`
	Reason   string          `json:"reason"`
	Payment  *ledger.Payment `json:"payment"`
}

// Outstanding is a delivery that is still in the outbox or became a dead letter.
type Outstanding struct {
	Subscription string // "" until the relay has sorted it
	Attempts     int
	Error        string
	LetterID     int64 // 0 while in the outbox
	LetterState  string
}

// outboxSearch bounds the rows that one timeline reads: the outbox has no index by order.
const outboxSearch = 20_000

// Timeline reads up to limit rows of an order's history.
func (db *DB) Timeline(ctx context.Context, id string, limit int) (t Timeline, err error) {
	err = each(ctx, db.pool, func(rows *sql.Rows) error {
		var (
			m     Moment
			event sql.RawBytes
			body  struct {
				Data *Told `json:"data"`
			}
		)
		err := rows.Scan(&m.Seq, stamp{&m.At}, stamp{&m.Deadline}, &m.Changed, &m.Action, &m.From, &m.To, &m.Source,
			&m.RequestID, &m.EventID, &m.EventKey, &event)
		if json.Unmarshal(event, &body) == nil { // a row is still shown if its event cannot be read
			m.Told = body.Data
		}
		t.Moments = append(t.Moments, m)
		return err
	}, `SELECT seq, at, deadline, changed, action, from_status, to_status, source, request_id,
			coalesce(event_id::text, ''), coalesce(event_key, ''), event
		FROM history WHERE order_id = $1 ORDER BY seq DESC LIMIT $2`, id, limit)
	if err != nil {
		return t, err
	}
	// One statement, so that a delivery on its way to the dead letters is seen in one of the two.
	err = each(ctx, db.pool, func(rows *sql.Rows) error {
		var (
			seq int
			o   Outstanding
		)
		err := rows.Scan(&seq, &o.Subscription, &o.Attempts, &o.Error, &o.LetterID, &o.LetterState)
		if i := slices.IndexFunc(t.Moments, func(m Moment) bool { return m.Seq == seq }); i >= 0 {
			t.Moments[i].Outstanding = append(t.Moments[i].Outstanding, o)
		}
		return err
	}, `SELECT ref.seq, subscription, attempts, last_error, 0::bigint, ''
			FROM (SELECT subscription, attempts, last_error, order_ids, seqs FROM outbox LIMIT $2) parcel,
				unnest(order_ids, seqs) ref(order_id, seq)
			WHERE $1::text = ANY(order_ids) AND ref.order_id = $1::text
		UNION ALL
		SELECT seq, subscription, attempts, error, id, state FROM dead_letters
			WHERE order_id = $1::text AND order_id <> '' AND kind = 'delivery' AND state <> 'replayed'
		ORDER BY 2`, id, outboxSearch)
	if err != nil {
		return t, err
	}
	err = db.pool.GetContext(ctx, &t.Unsure, `SELECT EXISTS (SELECT FROM outbox OFFSET $1)`, outboxSearch)
	return t, err
}
