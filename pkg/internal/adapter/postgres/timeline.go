package postgres

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"

	"github.com/lapse/lapse/pkg/internal/api"
)

// outboxSearch bounds the rows that one timeline reads: the outbox has no index by order.
const outboxSearch = 20_000

// Timeline reads up to limit rows of an order's history.
func (store OrderStore) Timeline(ctx context.Context, id string, limit int) (t api.Timeline, err error) {
	err = each(ctx, store.db.pool, func(rows *sql.Rows) error {
		var (
			m     api.Moment
			event sql.RawBytes
			body  struct {
				Data *api.EventData `json:"data"`
			}
		)
		err := rows.Scan(&m.Seq, stamp{&m.At}, stamp{&m.Deadline}, &m.Changed, &m.Action, &m.From, &m.To, &m.Source,
			&m.RequestID, &m.EventID, &m.EventKey, &event)
		if json.Unmarshal(event, &body) == nil { // a row is still shown if its event cannot be read
			m.Event = body.Data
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
	err = each(ctx, store.db.pool, func(rows *sql.Rows) error {
		var (
			seq int
			o   api.Outstanding
		)
		err := rows.Scan(&seq, &o.Subscription, &o.Attempts, &o.Error, &o.LetterID, &o.LetterState)
		if i := slices.IndexFunc(t.Moments, func(m api.Moment) bool { return m.Seq == seq }); i >= 0 {
			t.Moments[i].Outstanding = append(t.Moments[i].Outstanding, o)
		}
		return err
	}, `SELECT ref.seq, subscription, attempts, last_error, 0::bigint, ''
			FROM (SELECT subscription, attempts, last_error, order_ids, seqs FROM outbox LIMIT $2) waiting,
				unnest(order_ids, seqs) ref(order_id, seq)
			WHERE $1::text = ANY(order_ids) AND ref.order_id = $1::text
		UNION ALL
		SELECT seq, subscription, attempts, error, id, state FROM dead_letters
			WHERE order_id = $1::text AND order_id <> '' AND kind = 'delivery' AND state <> 'replayed'
		ORDER BY 2`, id, outboxSearch)
	if err != nil {
		return t, err
	}
	err = store.db.pool.GetContext(ctx, &t.Unsure, `SELECT EXISTS (SELECT FROM outbox OFFSET $1)`, outboxSearch)
	return t, err
}
