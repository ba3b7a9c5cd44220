package postgres

import (
	"context"

	"github.com/lib/pq/oid"

	"github.com/lapse/lapse/pkg/internal/order"
)

// SaveFlows keeps a copy of the user's flow files, as UTF-8, for commands that
// are run without them.
func (store InstallationStore) SaveFlows(ctx context.Context, files []order.FlowFile) error {
	return store.db.InTx(ctx, func(tx *Tx) error {
		if _, err := tx.conn.ExecContext(ctx, `LOCK TABLE flows IN EXCLUSIVE MODE; DELETE FROM flows`); err != nil {
			return err
		}
		_, err := tx.conn.ExecContext(ctx,
			`INSERT INTO flows (file, source) SELECT unnest($1::text[]), unnest($2::text[])`,
			texts(files, func(f order.FlowFile) string { return storable(f.Path) }),
			blobs(oid.T_text, files, func(f order.FlowFile) []byte { return f.Source }))
		return err
	})
}

// SavedFlows reads what SaveFlows kept.
func (store InstallationStore) SavedFlows(ctx context.Context) (files []order.FlowFile, err error) {
	err = store.db.pool.SelectContext(ctx, &files, `SELECT file AS path, source FROM flows ORDER BY file`)
	return files, err
}
