package postgres

import (
	"context"
	"database/sql"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/money"
)

// Totals sums the amounts of the orders that a preview saw, by currency. A
// sum too large for its type is left out.
func (store PreviewStore) Totals(ctx context.Context, preview string) (totals []money.Total, err error) {
	err = store.db.pool.SelectContext(ctx, &totals, `SELECT currency, sum(amount)::bigint AS amount FROM (
			SELECT upper(coalesce(details->>'currency', '')) AS currency, (details->>'amount')::bigint AS amount
			FROM preview_items i JOIN orders o ON o.id = i.id WHERE preview = $1) seen
		GROUP BY 1 HAVING sum(amount) <= 9223372036854775807 ORDER BY 1 LIMIT 20`, preview)
	return totals, doing("summing a preview's orders", err)
}

// Piles lists the piles, the largest first.
func (store LetterStore) Piles(ctx context.Context) (piles []api.LetterPile, err error) {
	err = each(ctx, store.db.pool, func(rows *sql.Rows) error {
		var p api.LetterPile
		err := rows.Scan(&p.Reason, &p.Subscription, &p.Count, stamp{&p.Oldest}, stamp{&p.Newest})
		piles = append(piles, p)
		return err
	}, `SELECT reason, subscription, count(*), min(created_at), max(created_at) FROM dead_letters
		WHERE state = 'open' GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2`)
	return piles, doing("counting dead letters", err)
}

// LatestCurrency gives the currency of one of a flow's recent orders, or "".
func (store OrderStore) LatestCurrency(
	ctx context.Context, flow string, statuses []string,
) (currency string, err error) {
	err = store.db.pool.GetContext(ctx, &currency, `SELECT coalesce((
		SELECT currency FROM unnest($2::text[]) stage, LATERAL (
			SELECT details->>'currency' AS currency, created_at FROM orders WHERE flow = $1 AND status = stage
			ORDER BY created_at DESC LIMIT 20) recent
		WHERE currency <> '' ORDER BY created_at DESC LIMIT 1), '')`, flow, stringArray(statuses))
	return currency, doing("finding a flow's currency", err)
}

// Copy stores a preview with the items of another, unless it is there already.
func (store PreviewStore) Copy(ctx context.Context, from string, p Preview) error {
	_, err := store.db.pool.ExecContext(ctx, `WITH added AS (
			INSERT INTO previews (id, action, request, created_at) VALUES ($2, $3, $4, $5)
			ON CONFLICT DO NOTHING RETURNING id),
		items AS MATERIALIZED (SELECT id, version FROM preview_items WHERE preview = $1),
		copied AS (INSERT INTO preview_items (preview, id, version) SELECT added.id, i.id, version FROM added, items i)
		SELECT FROM added`,
		from, p.ID, p.Action, string(p.Request), store.db.Now())
	return doing("copying a preview", err)
}
