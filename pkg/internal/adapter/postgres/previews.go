package postgres

import (
	"context"
	"encoding/json"
	"time"

	"github.com/lapse/lapse/pkg/internal/money"
)

// PreviewStore keeps dry runs, so that a person acts on what they saw.
type PreviewStore struct{ db *DB }

// Preview is a dry run that was kept, so that a person acts on what they saw.
type Preview struct {
	ID      string
	Action  string
	Request json.RawMessage
	Items   int
	Started bool
	Result  json.RawMessage // nil until its run has ended
}

// PreviewItem is an order at the version that a preview saw, or a dead letter.
type PreviewItem struct {
	ID      string
	Version int
}

// Add starts a preview with no items.
func (store PreviewStore) Add(ctx context.Context, p Preview) error {
	_, err := store.db.pool.ExecContext(ctx,
		`INSERT INTO previews (id, action, request, created_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
		p.ID, p.Action, string(p.Request), store.db.Now())
	return doing("storing a preview", err)
}

// AddItems adds to what a preview saw.
func (store PreviewStore) AddItems(ctx context.Context, preview string, items []PreviewItem) error {
	_, err := store.db.pool.ExecContext(ctx, `INSERT INTO preview_items (preview, id, version)
		SELECT $1, unnest($2::text[]), unnest($3::int[]) ON CONFLICT DO NOTHING`, preview,
		texts(items, func(i PreviewItem) string { return i.ID }),
		ints(items, func(i PreviewItem) int { return i.Version }))
	return doing("storing what a preview saw", err)
}

// Get reads a preview, and reports whether there is one.
func (store PreviewStore) Get(ctx context.Context, id string) (p Preview, found bool, err error) {
	found, err = present(store.db.pool.QueryRowContext(ctx, `SELECT id, action, request, started_at IS NOT NULL, result,
		(SELECT count(*) FROM preview_items WHERE preview = $1) FROM previews WHERE id = $1`, id).
		Scan(&p.ID, &p.Action, (*[]byte)(&p.Request), &p.Started, (*[]byte)(&p.Result), &p.Items))
	return p, found, doing("reading a preview", err)
}

// Items lists a page of what a preview saw, by id.
func (store PreviewStore) Items(
	ctx context.Context, preview, after string, limit int,
) (items []PreviewItem, err error) {
	err = store.db.pool.SelectContext(ctx, &items,
		`SELECT id, version FROM preview_items WHERE preview = $1 AND id > $2 ORDER BY id LIMIT $3`,
		preview, after, limit)
	return items, doing("reading what a preview saw", err)
}

// Start marks a preview as being carried out. Only the first caller gets true.
func (store PreviewStore) Start(ctx context.Context, id string) (first bool, err error) {
	err = store.db.InTx(ctx, func(tx *Tx) error {
		n, err := affected(ctx, tx.conn, `UPDATE previews SET started_at = $2 WHERE id = $1 AND started_at IS NULL`,
			id, tx.Now())
		first = n > 0
		return err
	})
	return first, doing("starting a preview's run", err)
}

// SetResult stores what came of carrying a preview out.
func (store PreviewStore) SetResult(ctx context.Context, id string, result json.RawMessage) error {
	_, err := store.db.pool.ExecContext(ctx, `UPDATE previews SET result = $2 WHERE id = $1`, id, string(result))
	return doing("storing a run's result", err)
}

// PurgePreviews deletes up to limit previews from before a moment, but for those of
// approvals that are pending or were decided since.
func (store RetentionStore) PurgePreviews(ctx context.Context, before time.Time, limit int) (n int, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	err = store.db.pool.GetContext(ctx, &n, `WITH gone AS (
			DELETE FROM previews WHERE id = ANY(ARRAY(
				SELECT id FROM previews p
				WHERE created_at < $1 AND NOT EXISTS (
					SELECT FROM approvals WHERE preview = p.id AND (state = 'pending' OR decided_at >= $1))
				LIMIT $2))
			RETURNING id),
		items AS (DELETE FROM preview_items WHERE preview = ANY(ARRAY(SELECT id FROM gone)))
		SELECT count(*) FROM gone`, before, limit)
	return n, doing("purging previews", err)
}

// Totals sums the amounts of the orders that a preview saw, by currency. A
// sum too large for its type is left out.
func (store PreviewStore) Totals(ctx context.Context, preview string) (totals []money.Total, err error) {
	err = store.db.pool.SelectContext(ctx, &totals, `SELECT currency, sum(amount)::bigint AS amount FROM (
			SELECT upper(coalesce(details->>'currency', '')) AS currency, (details->>'amount')::bigint AS amount
			FROM preview_items i JOIN orders o ON o.id = i.id WHERE preview = $1) seen
		GROUP BY 1 HAVING sum(amount) <= 9223372036854775807 ORDER BY 1 LIMIT 20`, preview)
	return totals, doing("summing a preview's orders", err)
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
