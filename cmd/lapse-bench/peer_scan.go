package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	scanEvery = time.Second
	scanBatch = 1000
	// Enough for some to publish while others are in the database.
	scanWorkers = 4
)

func scanSettings() string {
	return fmt.Sprintf("every %s, first half of that after the first deadline; %d orders a statement with SKIP "+
		"LOCKED on a partial index, "+
		"%d workers, one outbox row a batch", scanEvery, scanBatch, scanWorkers)
}

const scanSchema = `
CREATE INDEX orders_due ON orders (deadline) WHERE status = 'WAIT_PAY';
CREATE TABLE outbox (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, events json[] NOT NULL)`

// The outbox row outlives a crash between the commit and the confirms.
var cancelDue = fmt.Sprintf(cancelWhere,
	fmt.Sprintf(`ctid = ANY(ARRAY(SELECT ctid FROM orders
		WHERE status = 'WAIT_PAY' AND deadline <= now() ORDER BY deadline LIMIT %d FOR UPDATE SKIP LOCKED))`,
		scanBatch),
	"INSERT INTO outbox (events) SELECT array_agg("+eventJSON+") FROM ended HAVING count(*) > 0 RETURNING id, events")

// batchedScan is what a careful team would write with no queue at all.
type batchedScan struct{ *shop }

func openScan(ctx context.Context, db *database, to *subscriber) (entrant, error) {
	s, err := openShop(ctx, db, to, scanWorkers)
	if err != nil {
		return nil, err
	}
	if _, err := s.pool.Exec(ctx, scanSchema); err != nil {
		s.disconnect()
		return nil, err
	}
	return batchedScan{s}, nil
}

func (b batchedScan) load(ctx context.Context, s schedule) error { return b.insertOrders(ctx, s) }

// finish gives the scan its average luck: an order waits half an interval for it.
func (b batchedScan) finish(ctx context.Context, s schedule) error {
	for tick := s.start.Add(scanEvery / 2); b.ended.Load() < int64(s.orders); tick = tick.Add(scanEvery) {
		if err := sleepUntil(ctx, tick); err != nil {
			return err
		}
		err := inChunks(ctx, scanWorkers, 1, scanWorkers, func(ctx context.Context, _, _ int) error {
			return b.drain(ctx)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (b batchedScan) drain(ctx context.Context) error {
	for {
		var (
			id     int64
			events [][]byte
		)
		err := b.pool.QueryRow(ctx, cancelDue).Scan(&id, &events)
		if errors.Is(err, pgx.ErrNoRows) {
			return nil
		} else if err == nil {
			err = b.out.send(ctx, events...)
		}
		if err == nil {
			_, err = b.pool.Exec(ctx, "DELETE FROM outbox WHERE id = $1", id)
		}
		b.ended.Add(int64(len(events)))
		if err != nil || len(events) < scanBatch {
			return err
		}
	}
}

func (b batchedScan) close(context.Context) { b.disconnect() }
