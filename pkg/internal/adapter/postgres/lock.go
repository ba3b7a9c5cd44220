package postgres

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/lapse/lapse/pkg/internal/order"
)

// BatchBytes is about the most that one transaction reads of its orders' details,
// and again the most that it reads of their waiting events or writes as new ones.
const BatchBytes = 4 << 20

// errTooHeavy has a batch split, as any ErrBadData does.
var errTooHeavy = fmt.Errorf("%w: too many bytes of events wait for these orders", ErrBadData)

// weigh counts what is read beside the orders. One order's share is bounded by
// itself, and far below this.
func (tx *Tx) weigh(bytes int) error {
	tx.bytes += bytes
	if tx.bytes > 8*BatchBytes {
		return errTooHeavy
	}
	return nil
}

// Locked is the orders that a transaction has locked.
type Locked struct {
	Orders []*order.Order
	// Unread are locked too, but were left for another batch because of their size.
	Unread []string
	// Busy exist, and another transaction has them.
	Busy []string
}

// lockColumns leaves out large details, going by what the row's header says.
var lockColumns = strings.Replace(orderColumns, "details", smallDetails, 1) + ", ctid"

// smallDetails is NULL for large details. It judges by the stored size, without reading them.
const smallDetails = `CASE WHEN pg_column_size(details) <= 2000 AND pg_column_compression(details) IS NULL
	THEN details END`

// lock reads the orders that a locking clause picks, and notes where they are. If
// some cannot be decoded, it gives them all together with an ErrBadData.
func (tx *Tx) lock(ctx context.Context, clause string, args ...any) (Locked, error) {
	if tx.places == nil {
		tx.places = map[string]string{}
	}
	var (
		r     orderReader
		place string
		large []*order.Order
	)
	err := each(ctx, tx.conn, func(rows *sql.Rows) error {
		if err := r.read(rows, &place); err != nil {
			return err
		}
		o := r.orders[len(r.orders)-1]
		tx.places[o.ID] = place
		if r.details == nil {
			large = append(large, o)
			r.orders = r.orders[:len(r.orders)-1]
		}
		return nil
	}, keepPlan+`SELECT `+lockColumns+` FROM orders `+clause, args...)
	if err == nil && len(large) > 0 {
		large, err = tx.readLarge(ctx, &r, large)
	}
	if err != nil {
		return Locked{}, doing("locking orders", err)
	}
	locked := Locked{Orders: r.orders}
	for _, o := range large {
		locked.Unread = append(locked.Unread, o.ID)
	}
	return locked, r.bad
}

// readLarge fills in details until BatchBytes is reached, and gives the orders that are left.
func (tx *Tx) readLarge(ctx context.Context, r *orderReader, large []*order.Order) (left []*order.Order, err error) {
	left = large
	err = each(ctx, tx.conn, func(rows *sql.Rows) error {
		var details sql.RawBytes
		if err := rows.Scan(&details); err != nil {
			return err
		}
		r.complete(left[0], details, r.withoutDetails[left[0]])
		r.orders = append(r.orders, left[0])
		left = left[1:]
		return nil
	}, `WITH RECURSIVE took(n, details, bytes) AS (
			SELECT 0, NULL::json, 0
			UNION ALL
			SELECT n + 1, o.details, bytes + octet_length(o.details::text)
			FROM took JOIN orders o ON o.id = ($1::text[])[n + 1] WHERE bytes < $2)
		SELECT details FROM took WHERE n > 0 ORDER BY n`,
		texts(large, func(o *order.Order) string { return o.ID }), BatchBytes)
	return left, err
}

// LockOrders locks and reads those of the orders that exist. Locks are taken in
// key order, so that two batches cannot deadlock.
func (tx *Tx) LockOrders(ctx context.Context, ids []string) (Locked, error) {
	return tx.lock(ctx, `WHERE id = ANY($1::text[]) ORDER BY id FOR NO KEY UPDATE`, stringArray(ids))
}

// LockFreeOrders is LockOrders that waits for none, and lists those it could not have.
func (tx *Tx) LockFreeOrders(ctx context.Context, ids []string) (Locked, error) {
	locked, err := tx.lock(ctx, `WHERE id = ANY($1::text[]) FOR NO KEY UPDATE SKIP LOCKED`, stringArray(ids))
	if err != nil {
		return locked, err
	}
	others := filter(ids, func(id string) bool { return tx.places[id] == "" })
	err = tx.conn.SelectContext(ctx, &locked.Busy, `SELECT id FROM orders WHERE id = ANY($1::text[])`,
		stringArray(others))
	return locked, doing("looking for locked orders", err)
}
