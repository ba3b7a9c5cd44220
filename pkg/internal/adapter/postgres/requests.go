package postgres

import (
	"context"

	"github.com/lib/pq/oid"
)

// Request is the first result under an Idempotency-Key.
type Request struct {
	Key         string
	Fingerprint string
	Result      []byte
}

// Requests reads those of the keys that have been used.
func (tx *Tx) Requests(ctx context.Context, keys []string) (used []Request, err error) {
	err = tx.conn.SelectContext(ctx, &used, keepPlan+`SELECT key, fingerprint, result FROM requests
		WHERE key = ANY($1::text[])`, stringArray(keys))
	return used, err
}

func (s *statement) writeRequests(b *Batch) {
	if rows := b.Requests; len(rows) > 0 {
		s.add("answered", `INSERT INTO requests (at, key, fingerprint, result)
			SELECT ?::timestamptz, unnest(?::text[]), unnest(?::text[]), unnest(?::json[])`, b.Now,
			texts(rows, func(r Request) string { return r.Key }),
			texts(rows, func(r Request) string { return r.Fingerprint }),
			blobs(oid.T_json, rows, func(r Request) []byte { return r.Result }))
	}
}
