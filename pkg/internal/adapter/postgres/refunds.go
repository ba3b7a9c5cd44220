package postgres

import (
	"context"
	"database/sql"

	"github.com/lib/pq/oid"

	"github.com/lapse/lapse/pkg/internal/record"
)

func (s *statement) writeRefunds(b *Batch) {
	type row = *HistoryWrite
	rows := filter(b.History, func(h row) bool { return h.Refund != nil })
	if len(rows) == 0 {
		return
	}
	amounts := column(oid.T_int8, 8, rows, func(a *array, h row) {
		if amount := h.Of.Details.Amount; amount == nil {
			a.null()
		} else {
			a.int64(*amount)
		}
	})
	s.add("owed", `INSERT INTO refunds (at, order_id, reason, provider, reference, amount, currency)
		SELECT ?::timestamptz, unnest(?::text[]), unnest(?::text[]), unnest(?::text[]), unnest(?::text[]),
			unnest(?::bigint[]), unnest(?::text[])`, b.Now,
		texts(rows, func(h row) string { return h.Of.ID }),
		texts(rows, func(h row) string { return h.Refund.Reason }),
		texts(rows, func(h row) string { return h.Refund.Payment.Provider }),
		texts(rows, func(h row) string { return h.Refund.Payment.Reference }),
		amounts,
		texts(rows, func(h row) string { return h.Of.Details.Currency }))
}

// Refunds lists a page of refunds, oldest first.
func (db *DB) Refunds(ctx context.Context, f record.RefundFilter, after int64, limit int) (refunds []record.Refund, err error) {
	var where conditions
	where.addIf(true, "id > ?", after)
	where.addIf(f.OrderID != "", "order_id = ?", f.OrderID)
	where.addIf(!f.WithResolved, "resolved_at IS NULL")
	err = each(ctx, db.pool, func(rows *sql.Rows) error {
		var r record.Refund
		err := rows.Scan(&r.ID, &r.OrderID, &r.Reason, &r.Payment.Provider, &r.Payment.Reference, &r.Amount, &r.Currency,
			stamp{&r.At}, stamp{&r.ResolvedAt}, &r.ResolvedBy)
		refunds = append(refunds, r)
		return err
	}, rebind(`SELECT id, order_id, reason, provider, reference, amount, currency, at, resolved_at, coalesce(resolved_by, '')
		FROM refunds WHERE `+where.sql()+` ORDER BY id LIMIT ?`), append(where.args, limit)...)
	return refunds, err
}

// ResolveRefund takes a refund off the list, and reports whether it was on it.
func (tx *Tx) ResolveRefund(ctx context.Context, id int64, by string) (bool, error) {
	n, err := affected(ctx, tx.conn, `UPDATE refunds SET resolved_at = $3, resolved_by = $2 WHERE id = $1 AND resolved_at IS NULL`, id, by, tx.Now())
	return n > 0, err
}
