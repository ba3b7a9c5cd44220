package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
)

// The seeded orders are copies of these two, which are made through the API.
const (
	openModel     = "model-open"
	finishedModel = "model-done"
)

// largeDatabase seeds on first use. All later runs share the database, and add their orders to it.
func (b *bench) largeDatabase(ctx context.Context) (*database, error) {
	if b.large != nil {
		return b.large, nil
	}
	began := time.Now()
	log.Printf("  seeding %d open and %d finished orders", b.seedOrders, b.seedOrders)
	db, err := b.servers.newDatabase(ctx, lapseLadder)
	if err != nil {
		return nil, err
	}
	if err = b.createModels(ctx, db); err == nil {
		err = db.cloneModels(ctx, b.seedOrders)
	}
	if err != nil {
		db.drop(ctx)
		return nil, fmt.Errorf("seed the large database: %w", err)
	}
	log.Printf("  seeded in %.0fs", time.Since(began).Seconds())
	b.large = db
	return db, nil
}

func (b *bench) createModels(ctx context.Context, db *database) error {
	l, err := b.startLapse(ctx, db, lapseLadder)
	if err != nil {
		return err
	}
	defer l.close(ctx)
	const order = `{"id":%q,"flow":"purchase","customer_id":"c-0","amount":2590,"currency":"CNY",` +
		`"items":[{"sku":"s"}],"timeout":"40d"}`
	for _, request := range []struct{ path, body string }{
		{"/v1/orders", fmt.Sprintf(order, openModel)},
		{"/v1/orders", fmt.Sprintf(order, finishedModel)},
		{"/v1/orders/" + finishedModel + "/cancel", "{}"},
	} {
		if _, err := l.api.call(ctx, http.MethodPost, request.path, strings.NewReader(request.body)); err != nil {
			return err
		}
	}
	return l.drain(ctx)
}

// cloneModels makes n copies of each model, alternating, created evenly over the last 30 days. The open
// ones are due in 10 to 40 days.
func (d *database) cloneModels(ctx context.Context, n int) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return d.cloneRows(groupCtx, "orders", "id", 2*n) })
	group.Go(func() error { return d.cloneRows(groupCtx, "history_packed", "order_id", 2*n) })
	if err := group.Wait(); err != nil {
		return err
	}
	_, err := d.pool.Exec(ctx, "CHECKPOINT")
	return err
}

// cloneRows reads the columns and indexes from the catalogue, so that it follows the schema. It builds the
// indexes afterwards, which is several times quicker.
func (d *database) cloneRows(ctx context.Context, table, idColumn string, orders int) error {
	var columns, values, dropIndexes, createIndexes string
	err := d.pool.QueryRow(ctx, `
		SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum), string_agg(CASE
			WHEN attname = $2 THEN $$'a-' || lpad(n::text, 16, '0')$$
			WHEN attname = 'customer_id' THEN format($$'c-' || n * 7919 %% %s$$, $3::int)
			WHEN attname = 'summary_skus' THEN $$'sku-' || n % 1000$$
			WHEN atttypid = 'timestamptz'::regtype THEN format('m.%I - age', attname)
			ELSE format('m.%I', attname) END, ', ' ORDER BY attnum)
		FROM pg_attribute
		WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped AND attidentity = '' AND attgenerated = ''`,
		table, idColumn, customers).Scan(&columns, &values)
	if err != nil {
		return err
	}
	err = d.pool.QueryRow(ctx, `
		SELECT coalesce(string_agg('DROP INDEX ' || indexrelid::regclass, '; '), ''),
			coalesce(string_agg(pg_get_indexdef(indexrelid), '; '), '')
		FROM pg_index WHERE indrelid = $1::regclass AND NOT indisunique`, table).Scan(&dropIndexes, &createIndexes)
	if err != nil {
		return err
	}
	insert := fmt.Sprintf(`
		WITH m AS MATERIALIZED (SELECT *, (%[4]s = '%[5]s')::int AS parity FROM %[1]s WHERE %[4]s IN ('%[5]s', '%[6]s'))
		INSERT INTO %[1]s (%[2]s) SELECT %[3]s
		FROM (SELECT n, (1 - n / %[7]d::float8) * interval '720 hours' AS age
			FROM (SELECT generate_series(0::bigint, %[7]d - 1) AS n) g) g
		CROSS JOIN LATERAL (SELECT * FROM m WHERE parity = n %% 2 OFFSET 0) m`,
		table, columns, values, idColumn, openModel, finishedModel, orders)
	for _, statements := range []string{
		"SET LOCAL maintenance_work_mem = '256MB'; " + dropIndexes + "; " + insert + "; " + createIndexes,
		"VACUUM ANALYZE " + table,
	} {
		if _, err := d.pool.Exec(ctx, statements, pgx.QueryExecModeSimpleProtocol); err != nil {
			return fmt.Errorf("%s: %w", table, err)
		}
	}
	return nil
}
