package postgres

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/jmoiron/sqlx"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/order"
)

// OrderStore reads orders and their history. They change only through a Tx.
type OrderStore struct{ db *DB }

const orderColumns = `id, flow, status, version, last_seq, created_at, finished_at, deadline, wake_at, check_at,
	customer_id, driver_id, details, state`

// asStored are the options that decode what encoding/json wrote, in half the time that it would take.
var asStored = json.JoinOptions(jsonv1.FormatDurationAsNano(true), jsontext.AllowDuplicateNames(true))

// readOrders runs a query for orderColumns. Rows that cannot be decoded are
// still returned, with an ErrBadData, so that the caller can split them off.
func readOrders(ctx context.Context, q sqlx.QueryerContext, query string, args ...any) ([]*order.Order, error) {
	var r orderReader
	if err := each(ctx, q, func(rows *sql.Rows) error { return r.read(rows) }, query, args...); err != nil {
		return nil, doing("reading orders", err)
	}
	return r.orders, r.bad
}

// orderReader collects rows of orderColumns.
type orderReader struct {
	orders    []*order.Order
	bad       error    // of a row that could not be decoded
	undecoded []string // the ids of such rows
	bytes     int
	// withoutDetails has the state of each order whose details were left for later.
	withoutDetails map[*order.Order]storedState

	row              order.Order
	checkAt          time.Time
	customer, driver sql.NullString
	details, state   sql.RawBytes
	into             []any
}

// read scans one row. Columns after orderColumns go into more, which must be the same on every call.
func (r *orderReader) read(rows *sql.Rows, more ...any) error {
	if r.into == nil {
		row := &r.row
		r.into = append([]any{
			&row.ID, &row.Flow, &row.Status, &row.Version, &row.LastSeq,
			stamp{&row.CreatedAt}, stamp{&row.FinishedAt}, stamp{&row.Deadline}, stamp{&row.WakeAt}, stamp{&r.checkAt},
			&r.customer, &r.driver, &r.details, &r.state,
		}, more...)
	}
	if err := rows.Scan(r.into...); err != nil {
		return err
	}
	o := new(r.row)
	o.CustomerID = r.customer.String
	o.DriverID = r.driver.String
	state := storedState{StoredState: new(order.StoredState), checked: !r.checkAt.IsZero()}
	r.decode(o, json.Unmarshal(r.state, state.StoredState, asStored))
	if r.details != nil {
		r.complete(o, r.details, state)
	} else {
		if r.withoutDetails == nil {
			r.withoutDetails = map[*order.Order]storedState{}
		}
		r.withoutDetails[o] = state
	}
	r.orders = append(r.orders, o)
	r.bytes += len(r.details) + len(r.state)
	return nil
}

// storedState is what Order.Restore takes.
type storedState struct {
	*order.StoredState
	checked bool
}

// complete gives an order its details, and then its state, which depends on them.
func (r *orderReader) complete(o *order.Order, details []byte, state storedState) {
	r.decode(o, json.Unmarshal(details, &o.Details, asStored))
	o.Restore(state.StoredState, state.checked)
}

func (r *orderReader) decode(o *order.Order, err error) {
	if err != nil {
		r.bad = fmt.Errorf("%w: order %q: %w", ErrBadData, o.ID, err)
		r.undecoded = append(r.undecoded, o.ID)
	}
}

// Get reads one order, and the time. It returns nil if there is none.
func (store OrderStore) Get(ctx context.Context, id string) (*order.Order, time.Time, error) {
	orders, err := readOrders(ctx, store.db.pool, `SELECT `+orderColumns+` FROM orders WHERE id = $1`, id)
	if err != nil || len(orders) == 0 {
		return nil, time.Time{}, err
	}
	now, err := store.db.Clock(ctx)
	return orders[0], now, err
}

// History lists an order's changes, oldest first.
func (store OrderStore) History(ctx context.Context, id string) (changes []api.Change, err error) {
	err = each(ctx, store.db.pool, func(rows *sql.Rows) error {
		var c api.Change
		err := rows.Scan(&c.Version, &c.Action, &c.From, &c.To, &c.Source, &c.RequestID, stamp{&c.At})
		changes = append(changes, c)
		return err
	}, `SELECT version, action, nullif(from_status, ''), to_status, source, request_id, at
		FROM history WHERE order_id = $1 AND changed ORDER BY seq`, id)
	return changes, err
}

// SeenRequests calls seen for each request id in the orders' history. A payment
// that was sent for refund is left out, so that its repeats are refused alike, and
// so is an Idempotency-Key, which an event's id may equal by chance.
func (tx *Tx) SeenRequests(ctx context.Context, ids []string, seen func(orderID, requestID string)) error {
	return each(ctx, tx.conn, func(rows *sql.Rows) error {
		var orderID, requestID string
		err := rows.Scan(&orderID, &requestID)
		seen(orderID, requestID)
		return err
	}, `SELECT order_id, request_id FROM history
		WHERE order_id = ANY($1::text[]) AND coalesce(event_key, '') NOT LIKE $2
			AND (source <> 'api' OR (SELECT key FROM requests WHERE key = request_id) IS NULL)`,
		stringArray(ids), "%."+order.EventRefundRequired)
}

// readOrders reads orders by id, without locking them. It leaves out those that cannot be decoded.
func (tx *Tx) readOrders(ctx context.Context, ids []string) (map[string]*order.Order, error) {
	var r orderReader
	err := each(ctx, tx.conn, func(rows *sql.Rows) error { return r.read(rows) },
		`SELECT `+orderColumns+` FROM orders WHERE id = ANY($1::text[])`, stringArray(ids))
	byID := make(map[string]*order.Order, len(r.orders))
	for _, o := range r.orders {
		if !slices.Contains(r.undecoded, o.ID) {
			byID[o.ID] = o
		}
	}
	return byID, err
}
