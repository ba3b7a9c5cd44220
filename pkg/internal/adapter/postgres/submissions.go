package postgres

import (
	"context"
	"encoding/json"
)

// SubmissionStore remembers the console's forms, so that each acts once.
type SubmissionStore struct{ db *DB }

// A form sent from the console is remembered among the Idempotency-Keys, and purged with them.
const submissionMark = "console form "

// Claim returns true to the first who sends a form. Anyone later is given its result, which is nil
// while the first is still at work.
func (store SubmissionStore) Claim(ctx context.Context, key string) (first bool, result json.RawMessage, err error) {
	err = store.db.InTx(ctx, func(tx *Tx) error {
		n, err := affected(ctx, tx.conn,
			`INSERT INTO requests (key, fingerprint, at, result) VALUES ($1, '', $2, 'null') ON CONFLICT DO NOTHING`,
			submissionMark+key, tx.Now())
		first = n > 0
		if first || err != nil {
			return err
		}
		return tx.conn.GetContext(ctx, (*[]byte)(&result),
			`SELECT (SELECT nullif(result::text, 'null') FROM requests WHERE key = $1)`, submissionMark+key)
	})
	return first, result, doing("recording a form", err)
}

// Finish stores the result of a form that was claimed.
func (store SubmissionStore) Finish(ctx context.Context, key string, result json.RawMessage) error {
	_, err := store.db.pool.ExecContext(ctx, `UPDATE requests SET result = $2 WHERE key = $1`,
		submissionMark+key, string(result))
	return doing("storing a form's result", err)
}

// Forget lets a form that was refused be sent again.
func (store SubmissionStore) Forget(ctx context.Context, key string) error {
	_, err := store.db.pool.ExecContext(ctx, `DELETE FROM requests WHERE key = $1`, submissionMark+key)
	return doing("forgetting a form", err)
}
