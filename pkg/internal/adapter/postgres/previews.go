package postgres

import (
	"context"
	"encoding/json"
	"time"

	"github.com/lapse/lapse/pkg/internal/record"
)

// AddPreview starts a preview with no items.
func (db *DB) AddPreview(ctx context.Context, p record.Preview) error {
	_, err := db.pool.ExecContext(ctx, `INSERT INTO previews (id, action, request, created_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
		p.ID, p.Action, string(p.Request), db.Now())
	return doing("storing a preview", err)
}

// AddPreviewItems adds to what a preview saw.
func (db *DB) AddPreviewItems(ctx context.Context, preview string, items []record.PreviewItem) error {
	_, err := db.pool.ExecContext(ctx, `INSERT INTO preview_items (preview, id, version)
		SELECT $1, unnest($2::text[]), unnest($3::int[]) ON CONFLICT DO NOTHING`, preview,
		texts(items, func(i record.PreviewItem) string { return i.ID }), ints(items, func(i record.PreviewItem) int { return i.Version }))
	return doing("storing what a preview saw", err)
}

// Preview reads a preview, and reports whether there is one.
func (db *DB) Preview(ctx context.Context, id string) (p record.Preview, found bool, err error) {
	found, err = present(db.pool.QueryRowContext(ctx, `SELECT id, action, request, started_at IS NOT NULL, result,
		(SELECT count(*) FROM preview_items WHERE preview = $1) FROM previews WHERE id = $1`, id).
		Scan(&p.ID, &p.Action, (*[]byte)(&p.Request), &p.Started, (*[]byte)(&p.Result), &p.Items))
	return p, found, doing("reading a preview", err)
}

// PreviewItems lists a page of what a preview saw, by id.
func (db *DB) PreviewItems(ctx context.Context, preview, after string, limit int) (items []record.PreviewItem, err error) {
	err = db.pool.SelectContext(ctx, &items, `SELECT id, version FROM preview_items WHERE preview = $1 AND id > $2 ORDER BY id LIMIT $3`,
		preview, after, limit)
	return items, doing("reading what a preview saw", err)
}

// StartPreview says yes to the first who would carry a preview out.
func (db *DB) StartPreview(ctx context.Context, id string) (first bool, err error) {
	err = db.InTx(ctx, func(tx *Tx) error {
		n, err := affected(ctx, tx.conn, `UPDATE previews SET started_at = $2 WHERE id = $1 AND started_at IS NULL`, id, tx.Now())
		first = n > 0
		return err
	})
	return first, doing("starting a preview's run", err)
}

// SetPreviewResult stores what came of carrying a preview out.
func (db *DB) SetPreviewResult(ctx context.Context, id string, result json.RawMessage) error {
	_, err := db.pool.ExecContext(ctx, `UPDATE previews SET result = $2 WHERE id = $1`, id, string(result))
	return doing("storing a run's result", err)
}

// PurgePreviews deletes up to limit previews from before a moment, but for those of
// approvals that are pending or were decided since.
func (db *DB) PurgePreviews(ctx context.Context, before time.Time, limit int) (n int, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	err = db.pool.GetContext(ctx, &n, `WITH gone AS (DELETE FROM previews WHERE id = ANY(ARRAY(SELECT id FROM previews p WHERE created_at < $1
				AND NOT EXISTS (SELECT FROM approvals WHERE preview = p.id AND (state = 'pending' OR decided_at >= $1)) LIMIT $2)) RETURNING id),
		items AS (DELETE FROM preview_items WHERE preview = ANY(ARRAY(SELECT id FROM gone)))
		SELECT count(*) FROM gone`, before, limit)
	return n, doing("purging previews", err)
}
