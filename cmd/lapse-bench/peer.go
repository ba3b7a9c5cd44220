package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"
)

// The peers get the least that the job needs: no index but the primary keys, and a small event.
const peerSchema = `
CREATE TABLE orders (
	id text COLLATE "C" PRIMARY KEY, customer_id text NOT NULL, amount bigint NOT NULL, currency text NOT NULL,
	status text NOT NULL DEFAULT 'WAIT_PAY', version int NOT NULL DEFAULT 1,
	created_at timestamptz NOT NULL DEFAULT now(), deadline timestamptz NOT NULL, cancelled_at timestamptz);
CREATE TABLE history (
	order_id text COLLATE "C", version int, action text NOT NULL, from_status text NOT NULL, to_status text NOT NULL,
	deadline timestamptz NOT NULL, at timestamptz NOT NULL, PRIMARY KEY (order_id, version))`

// cancelWhere takes the orders to cancel, and what to do with the rows of "ended".
const cancelWhere = `
WITH ended AS (
	UPDATE orders SET status = 'CANCELLED', version = version + 1, cancelled_at = clock_timestamp()
	WHERE %s AND status = 'WAIT_PAY' AND deadline <= clock_timestamp()
	RETURNING id, version, deadline, cancelled_at
), logged AS (
	INSERT INTO history SELECT id, version, 'timeout', 'WAIT_PAY', 'CANCELLED', deadline, cancelled_at FROM ended
)
%s`

const eventJSON = `json_build_object('subject', id, 'version', version, 'cancelled_at', cancelled_at)`

var cancelOne = fmt.Sprintf(cancelWhere, "id = $1", "SELECT "+eventJSON+" FROM ended")

// peerConns lets many commits share one flush: 16 and 32 were slower, and 128 no clearer gain.
const peerConns = 64

// job is what a peer's queue carries for one order.
type job struct {
	OrderID  string `json:"id"`
	Deadline int64  `json:"at"` // Unix milliseconds
}

func (s schedule) job(i int) job { return job{OrderID: s.id(i), Deadline: s.deadline(i).UnixMilli()} }

// shop is the order database of a peer, and the work that the peer does on it.
type shop struct {
	pool    *pgxpool.Pool
	out     *sender
	ended   atomic.Int64
	failure atomic.Pointer[error]
}

// openPool opens every connection at once, so that no peer pays for one while it is measured.
func openPool(ctx context.Context, url string, conns int) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	config.MinConns = int32(conns)
	config.MaxConns = int32(conns)
	config.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false }
	return pgxpool.NewWithConfig(ctx, config)
}

func openShop(ctx context.Context, db *database, to *subscriber, conns int) (*shop, error) {
	if _, err := db.pool.Exec(ctx, peerSchema); err != nil {
		return nil, err
	}
	pool, err := openPool(ctx, db.url, conns)
	if err != nil {
		return nil, err
	}
	out, err := newSender(to)
	if err != nil {
		pool.Close()
		return nil, err
	}
	return &shop{pool: pool, out: out}, nil
}

func (p *shop) disconnect() {
	p.out.close()
	p.pool.Close()
}

func (p *shop) insertOrders(ctx context.Context, s schedule) error {
	_, err := p.pool.CopyFrom(ctx, pgx.Identifier{"orders"},
		[]string{"id", "customer_id", "amount", "currency", "deadline"},
		pgx.CopyFromSlice(s.orders, func(i int) ([]any, error) {
			return []any{s.id(i), customerID(i), orderAmount, "CNY", s.deadline(i)}, nil
		}))
	if err != nil {
		return err
	}
	_, err = p.pool.Exec(ctx, "VACUUM ANALYZE orders")
	return err
}

// timeOut is a peer's whole handler. It waits out a job that came early, runs one statement and
// sends the event. Its queue would run it again after a crash, so it needs no outbox.
func (p *shop) timeOut(ctx context.Context, j job) error {
	if err := sleepUntil(ctx, time.UnixMilli(j.Deadline)); err != nil {
		return err
	}
	var event []byte
	err := p.pool.QueryRow(ctx, cancelOne, j.OrderID).Scan(&event)
	if errors.Is(err, pgx.ErrNoRows) {
		err = fmt.Errorf("order %s was not open and due; is the database's clock this machine's?", j.OrderID)
	} else if err == nil {
		err = p.out.send(ctx, event)
	}
	if err != nil {
		p.fail(err)
		return err
	}
	p.ended.Add(1)
	return nil
}

func (p *shop) fail(err error) { p.failure.CompareAndSwap(nil, &err) }

func (p *shop) finish(ctx context.Context, s schedule) error {
	return poll(ctx, 100*time.Millisecond, func() (bool, error) {
		if err := p.failure.Load(); err != nil {
			return false, *err
		}
		return p.ended.Load() >= int64(s.orders), nil
	})
}

// inChunks covers [0, n) in order, with a bounded number of calls at a time.
func inChunks(ctx context.Context, n, size, workers int, do func(ctx context.Context, from, to int) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for from := 0; from < n && groupCtx.Err() == nil; from += size {
		group.Go(func() error { return do(groupCtx, from, min(from+size, n)) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return context.Cause(ctx)
}
