package postgres

import (
	"context"
	"database/sql"

	"github.com/lapse/lapse/pkg/internal/api"
)

// EachEvent streams the events that a filter selects, in no set order. It is one
// statement, since history's index on time cannot serve pages.
func (store OrderStore) EachEvent(ctx context.Context, f api.EventFilter, visit func(EventRef) error) error {
	ctx, cancel := context.WithTimeout(ctx, longWork)
	defer cancel()
	var where conditions
	where.addIf(f.OrderID != "", "order_id = ?", f.OrderID)
	where.addIf(!f.Since.IsZero(), "at >= ?", f.Since)
	where.addIf(!f.Until.IsZero(), "at < ?", f.Until)
	return each(ctx, store.db.pool, func(rows *sql.Rows) error {
		var e EventRef
		if err := rows.Scan(&e.OrderID, &e.Seq, &e.Key); err != nil {
			return err
		}
		return visit(e)
	}, rebind(`SELECT order_id, seq, event_key FROM history WHERE event_key IS NOT NULL AND `+where.sql()),
		where.args...)
}

// KeptEvents gives, by letter id, the events of delivery letters that history
// still has. The event's id is compared too: a purged order's id may be in use again.
func (tx *Tx) KeptEvents(ctx context.Context, letters []api.DeadLetter) (map[int64]EventRef, error) {
	kept := make(map[int64]EventRef, len(letters))
	err := each(ctx, tx.conn, func(rows *sql.Rows) error {
		var (
			id int64
			e  EventRef
		)
		err := rows.Scan(&id, &e.OrderID, &e.Seq, &e.Key)
		kept[id] = e
		return err
	}, `SELECT l.id, h.order_id, h.seq, h.event_key FROM dead_letters l
		JOIN history h ON h.order_id = l.order_id AND h.seq = l.seq AND h.event_id::text = l.event_id
		WHERE l.id = ANY($1::bigint[])`, bigints(letters, func(l api.DeadLetter) int64 { return l.ID }))
	return kept, err
}
