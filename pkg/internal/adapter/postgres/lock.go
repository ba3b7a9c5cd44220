package postgres

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/lapse/lapse/pkg/internal/order"
)

// BatchBytes bounds a transaction, roughly. It applies separately to the order details that are read,
// the waiting events that are read, and the new events that are written.
const BatchBytes = 4 << 20

// errTooManyBytes is an ErrBadData, so the engine splits the batch.
var errTooManyBytes = fmt.Errorf("%w: too many bytes of events wait for these orders", ErrBadData)

// countBytes adds to the bytes that the transaction has read apart from its orders, and fails once
// they are too many. One order alone stays far below the limit, so splitting the batch always helps.
func (tx *Tx) countBytes(bytes int) error {
	tx.bytes += bytes
	if tx.bytes > 8*BatchBytes {
		return errTooManyBytes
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

// lockColumns is orderColumns without large details, and with the row's ctid.
var lockColumns = strings.Replace(orderColumns, "details", smallDetails, 1) + ", ctid"

// smallDetails is NULL for large details. It judges by the stored size, without reading them.
const smallDetails = `CASE WHEN pg_column_size(details) <= 2000 AND pg_column_compression(details) IS NULL
	THEN details END`

// lock reads the orders that a locking clause picks, and notes their ctids. If some cannot be decoded,
// it still returns all of them, with an ErrBadData.
func (tx *Tx) lock(ctx context.Context, clause string, args ...any) (Locked, error) {
	if tx.ctids == nil {
		tx.ctids = map[string]string{}
	}
	var (
		r     orderReader
		ctid  string
		large []*order.Order
	)
	err := each(ctx, tx.conn, func(rows *sql.Rows) error {
		if err := r.read(rows, &ctid); err != nil {
			return err
		}
		o := r.orders[len(r.orders)-1]
		tx.ctids[o.ID] = ctid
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
	others := filter(ids, func(id string) bool { return tx.ctids[id] == "" })
	err = tx.conn.SelectContext(ctx, &locked.Busy, `SELECT id FROM orders WHERE id = ANY($1::text[])`,
		stringArray(others))
	return locked, doing("looking for locked orders", err)
}
