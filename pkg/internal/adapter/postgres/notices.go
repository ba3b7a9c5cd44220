package postgres

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/lapse/lapse/pkg/internal/record"
	"github.com/lapse/lapse/pkg/internal/scalar"
)

// noticesLast is how long a notice waits for its order. One that finds none is of a
// payment that Lapse has no part in: an order that came later would be asked about
// before its timeout.
const noticesLast = 3 * scalar.Day

// writePaymentNames keeps the names of payments at the installation's providers.
func (s *statement) writePaymentNames(b *Batch) {
	var providers, names, ids []string
	for _, provider := range b.Providers {
		for _, o := range slices.Concat(b.Created, b.Changed) {
			if own := o.Attempt(); o.details != nil && strings.EqualFold(own.Provider, provider) {
				for _, name := range append([]string{cmp.Or(own.Reference, o.MerchantNumber())}, own.Aliases...) {
					providers, names, ids = append(providers, provider), append(names, name), append(ids, o.ID)
				}
			}
		}
	}
	if ids != nil {
		s.add("named", `INSERT INTO payment_names SELECT unnest(?::text[]), unnest(?::text[]), unnest(?::text[]) ON CONFLICT DO NOTHING`,
			stringArray(providers), stringArray(names), stringArray(ids))
	}
}

// OrderOf finds the order that a notice is about, and its flow. It gives "" if there is none.
func (db *DB) OrderOf(ctx context.Context, n record.Notice) (id, flow string, err error) {
	err = db.pool.QueryRowContext(ctx, `SELECT id, flow FROM orders, (
			SELECT order_id, 0 AS rank FROM payment_names WHERE provider = $1 AND name = ANY($2::text[])
			UNION ALL SELECT $3, 1) named
		WHERE id = order_id ORDER BY rank, id = $3 DESC, created_at DESC LIMIT 1`,
		n.Payment.Provider, stringArray(n.Payment.Names()), n.OrderID).Scan(&id, &flow)
	if errors.Is(err, sql.ErrNoRows) {
		return "", "", nil
	}
	return id, flow, doing("finding a notice's order", err)
}

// KeepNotice stores a notice until its order comes.
func (db *DB) KeepNotice(ctx context.Context, n record.Notice) error {
	text, err := json.Marshal(&n)
	if err == nil {
		_, err = db.pool.ExecContext(ctx, `INSERT INTO notices VALUES ($1, $2, $3, $4, $4) ON CONFLICT DO NOTHING`,
			n.Payment.Provider, n.ID, string(text), db.Now())
	}
	return doing("keeping a notice", err)
}

// DueNotices gives the kept notices whose order is to be looked for again. The older
// one is, the longer until its next turn.
func (db *DB) DueNotices(ctx context.Context, limit int) (due []record.Notice, err error) {
	now := db.Now()
	err = each(ctx, db.pool, func(rows *sql.Rows) error {
		var text sql.RawBytes
		if err := rows.Scan(&text); err != nil {
			return err
		}
		due = append(due, record.Notice{})
		return json.Unmarshal(text, &due[len(due)-1])
	}, `WITH expired AS (DELETE FROM notices WHERE look_at <= $1 AND received_at < $2)
		UPDATE notices SET look_at = `+later(`$1::timestamptz`, `($1::timestamptz - received_at) / 4`)+`
		WHERE (provider, id) IN (SELECT provider, id FROM notices WHERE look_at <= $1 AND received_at >= $2 ORDER BY look_at LIMIT $3)
		RETURNING notice`, now, now.Add(-noticesLast), limit)
	return due, doing("reading kept notices", err)
}

// DropNotice deletes a kept notice that has been applied.
func (db *DB) DropNotice(ctx context.Context, n record.Notice) error {
	_, err := db.pool.ExecContext(ctx, `DELETE FROM notices WHERE provider = $1 AND id = $2`, n.Payment.Provider, n.ID)
	return doing("dropping a notice", err)
}
