package postgres

import (
	"context"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/order"
)

// StockStore reads and sets the level of a counted SKU.
type StockStore struct{ db *DB }

const stockColumns = `sku, on_hand, held, on_hand - held AS available`

// StockWrite is the new level of a locked SKU.
type StockWrite struct {
	SKU string
	order.Level
}

// LockStock locks and reads those of the SKUs that are counted, in key order.
func (tx *Tx) LockStock(ctx context.Context, skus []string) (levels []api.Stock, err error) {
	err = tx.conn.SelectContext(ctx, &levels,
		keepPlan+`SELECT `+stockColumns+` FROM stock WHERE sku = ANY($1::text[]) ORDER BY sku FOR NO KEY UPDATE`,
		stringArray(skus))
	return levels, err
}

func (s *statement) writeStock(rows []StockWrite) {
	if len(rows) > 0 {
		// The rows exist. Unlike a join, this finds them by key under any plan.
		s.add("counted",
			`INSERT INTO stock (sku, on_hand, held) SELECT unnest(?::text[]), unnest(?::bigint[]), unnest(?::bigint[])
			ON CONFLICT (sku) DO UPDATE SET on_hand = excluded.on_hand, held = excluded.held`,
			texts(rows, func(w StockWrite) string { return w.SKU }),
			bigints(rows, func(w StockWrite) int64 { return w.OnHand }),
			bigints(rows, func(w StockWrite) int64 { return w.Held }))
	}
}

// Put sets what is on hand. It runs in a transaction, which database/sql
// never repeats: a repeat would undo the payments made in between.
func (store StockStore) Put(ctx context.Context, sku string, onHand int64) (s api.Stock, err error) {
	err = store.db.InTx(ctx, func(tx *Tx) error {
		return tx.conn.GetContext(ctx, &s, `INSERT INTO stock (sku, on_hand) VALUES ($1, $2)
			ON CONFLICT (sku) DO UPDATE SET on_hand = excluded.on_hand RETURNING `+stockColumns, sku, onHand)
	})
	return s, err
}

// Get reads one SKU, and reports whether it is counted.
func (store StockStore) Get(ctx context.Context, sku string) (s api.Stock, found bool, err error) {
	found, err = present(store.db.pool.GetContext(ctx, &s, `SELECT `+stockColumns+` FROM stock WHERE sku = $1`, sku))
	return s, found, err
}

// BusyStock locks what it can of the SKUs, and lists those that another transaction has.
func (tx *Tx) BusyStock(ctx context.Context, skus []string) (busy []string, err error) {
	err = tx.conn.SelectContext(ctx, &busy, `SELECT sku FROM stock WHERE sku = ANY($1::text[])
		AND sku <> ALL(ARRAY(SELECT sku FROM stock WHERE sku = ANY($1::text[]) FOR NO KEY UPDATE SKIP LOCKED))`,
		stringArray(skus))
	return busy, doing("looking for locked stock", err)
}
