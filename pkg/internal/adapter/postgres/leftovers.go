package postgres

import (
	"context"
)

// Leftover is an order that waits for work which no process would pick up.
type Leftover struct {
	ID string
	// OutOfTries says that the earlier release had given up on closing its row.
	OutOfTries bool `db:"out_of_tries"`
}

// Leftovers gives a page of the orders that an earlier release has left waiting, and of
// those that wait for a provider or an endpoint that has been retired.
func (store StepStore) Leftovers(ctx context.Context, after string, limit int) (page []Leftover, err error) {
	err = store.db.pool.SelectContext(ctx, &page, `WITH RECURSIVE parties AS (
			SELECT min(party) AS name FROM steps
			UNION ALL
			SELECT (SELECT min(party) FROM steps WHERE party > name) FROM parties WHERE name IS NOT NULL),
		found AS (
			(SELECT id, false AS out_of_tries FROM orders WHERE id > $1 AND NOT guarded AND attempts = 0
				AND (phase IS NOT NULL OR check_at IS NOT NULL OR deadline IS NOT NULL AND wake_at IS NULL)
				ORDER BY id LIMIT $2)
			UNION ALL
			SELECT order_id, close_at IS NULL FROM mirrors WHERE intent_at IS NOT NULL AND (order_id > $1) IS TRUE
			UNION ALL
			SELECT order_id, false FROM parties, LATERAL (
				SELECT order_id FROM steps
				WHERE party = parties.name AND `+isCheck+` AND (order_id > $1) IS TRUE OFFSET 0) s
			WHERE name NOT IN (SELECT trim(kind || ' ' || name) FROM parts))
		SELECT id, bool_or(out_of_tries) AS out_of_tries FROM found GROUP BY id ORDER BY id LIMIT $2`, after, limit)
	return page, doing("looking for orders to take over", err)
}
