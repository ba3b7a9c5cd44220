package postgres

import (
	"context"
	"database/sql"
	"time"

	"github.com/google/uuid"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/money"
)

// RideStore reads passengers' and drivers' records.
type RideStore struct{ db *DB }

// LockDrivers locks drivers, who have no rows of their own, and counts the open
// rides of each. The count is a second statement, so that it sees what the
// lock's last holder committed.
func (tx *Tx) LockDrivers(ctx context.Context, drivers []string) (openRides map[string]int, err error) {
	if _, err := tx.conn.ExecContext(ctx, `SELECT pg_advisory_xact_lock(key) FROM unnest(ARRAY(
		SELECT hashtextextended('lapse driver ' || id, 0) FROM unnest($1::text[]) id ORDER BY 1)) key`,
		stringArray(drivers)); err != nil {
		return nil, err
	}
	return tx.counts(ctx, `SELECT d, (SELECT count(*) FROM orders WHERE driver_id = d AND finished_at IS NULL)
		FROM unnest($1::text[]) d`, stringArray(drivers))
}

// NoShows counts customers' no-shows within a window.
func (tx *Tx) NoShows(ctx context.Context, customers []string, window time.Duration) (map[string]int, error) {
	return tx.counts(ctx, `SELECT customer_id, sum(no_shows) FROM ledger
		WHERE customer_id = ANY($1::text[]) AND no_show_at > $2 GROUP BY customer_id`,
		stringArray(customers), tx.Now().Add(-window))
}

// CustomerNoShows counts one customer's no-shows within a window.
func (store RideStore) CustomerNoShows(ctx context.Context, id string, window time.Duration) (n int, err error) {
	now, err := store.db.Clock(ctx)
	if err != nil {
		return 0, err
	}
	err = store.db.pool.GetContext(ctx, &n, `SELECT coalesce(sum(no_shows), 0) FROM ledger
		WHERE customer_id = $1 AND no_show_at > $2`, id, now.Add(-window))
	return n, err
}

func (s *statement) writeNoShows(b *Batch) {
	type row = *HistoryWrite
	if rows := filter(b.History, func(h row) bool { return h.NoShow != nil }); len(rows) > 0 {
		s.add("booked",
			`INSERT INTO ledger (at, id, order_id, driver_id, customer_id, no_shows, amount, currency, no_show_at)
			SELECT ?::timestamptz, unnest(?::uuid[]), unnest(?::text[]), unnest(?::text[]), unnest(?::text[]),
				unnest(?::int[]), unnest(?::bigint[]), unnest(?::text[]), unnest(?::timestamptz[])`, b.Now,
			uuids(rows, func(row) uuid.UUID { return uuid.New() }),
			texts(rows, func(h row) string { return h.Of.ID }),
			texts(rows, func(h row) string { return h.NoShow.DriverID }),
			texts(rows, func(h row) string { return h.Of.CustomerID }),
			ints(rows, func(h row) int { return h.NoShow.NoShows }),
			bigints(rows, func(h row) int64 { return h.NoShow.Amount }),
			texts(rows, func(h row) string { return h.Of.Details.Currency }),
			times(rows, func(h row) time.Time { return h.NoShow.NoShowAt }))
	}
}

// Driver reads a driver's open rides and compensation.
func (store RideStore) Driver(ctx context.Context, id string, window time.Duration) (api.DriverRecord, error) {
	d := api.DriverRecord{OpenRides: []string{}, Totals: []money.Total{}, Ledger: []api.LedgerEntry{}}
	now, err := store.db.Clock(ctx)
	if err != nil {
		return d, err
	}
	if err := store.db.pool.SelectContext(ctx, &d.OpenRides,
		`SELECT id FROM orders WHERE driver_id = $1 AND finished_at IS NULL ORDER BY created_at LIMIT 100`,
		id); err != nil {
		return d, err
	}
	err = each(ctx, store.db.pool, func(rows *sql.Rows) error {
		var (
			total    money.Total
			timeouts int
		)
		err := rows.Scan(&total.Currency, &total.Amount, &timeouts)
		d.Totals = append(d.Totals, total)
		d.CompensatedTimeouts += timeouts
		return err
	}, `SELECT upper(btrim(currency)), sum(amount), coalesce(sum(no_shows) FILTER (WHERE no_show_at > $2), 0)
		FROM ledger WHERE driver_id = $1 AND amount <> 0 GROUP BY 1 ORDER BY max(at) DESC, 1`, id, now.Add(-window))
	if err != nil {
		return d, doing("adding up a driver's compensation", err)
	}
	if len(d.Totals) > 0 {
		d.Compensation = d.Totals[0].Amount
	}
	err = each(ctx, store.db.pool, func(rows *sql.Rows) error {
		var e api.LedgerEntry
		err := rows.Scan(&e.ID, &e.OrderID, &e.Amount, &e.Currency, stamp{&e.At})
		d.Ledger = append(d.Ledger, e)
		return err
	}, `SELECT id, order_id, amount, currency, at FROM ledger
		WHERE driver_id = $1 AND amount <> 0 ORDER BY at DESC LIMIT 100`, id)
	return d, err
}
