package main

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	"github.com/jackc/pgx/v5/pgxpool"
)

const dbosOwnConns = 32

func dbosSettings() string {
	return fmt.Sprintf("one running workflow an order, which sleeps to its deadline and then does its work with "+
		"no step of its own; "+
		"%d connections for the work and %d for DBOS", peerConns, dbosOwnConns)
}

// dbosPeer gives DBOS the least to record after the deadline: the workflow's result.
// A workflow that is recovered waits for the same deadline, and its UPDATE is guarded,
// so neither the sleep nor the work needs a checkpoint.
type dbosPeer struct {
	*shop
	own  *pgxpool.Pool
	dbos dbos.Context
	stop context.CancelFunc
	work context.Context
}

func openDBOS(ctx context.Context, db *database, to *subscriber) (entrant, error) {
	s, err := openShop(ctx, db, to, peerConns)
	if err != nil {
		return nil, err
	}
	d := &dbosPeer{shop: s}
	d.work, d.stop = context.WithCancel(ctx)
	d.own, err = openPool(ctx, db.url, dbosOwnConns)
	if err == nil {
		d.dbos, err = dbos.NewContext(d.work, dbos.Config{
			AppName:            "bench",
			ApplicationVersion: "1",
			SystemDBPool:       d.own,
			Logger:             slog.New(slog.DiscardHandler),
		})
	}
	if err == nil {
		dbos.RegisterWorkflow(d.dbos, d.workflow)
		err = dbos.Launch(d.dbos)
	}
	if err != nil {
		d.close(ctx)
		return nil, err
	}
	return d, nil
}

func (d *dbosPeer) workflow(_ dbos.Context, j job) (bool, error) { return true, d.timeOut(d.work, j) }

func (d *dbosPeer) load(ctx context.Context, s schedule) error {
	if err := d.insertOrders(ctx, s); err != nil {
		return err
	}
	return inChunks(ctx, s.orders, 100, dbosOwnConns, func(_ context.Context, from, to int) error {
		for i := from; i < to; i++ {
			if _, err := dbos.RunWorkflow(d.dbos, d.workflow, s.job(i), dbos.WithWorkflowID(s.id(i))); err != nil {
				return err
			}
		}
		return nil
	})
}

func (d *dbosPeer) close(context.Context) {
	d.stop()
	if d.dbos != nil {
		if err := dbos.Shutdown(d.dbos, 30*time.Second); err != nil {
			log.Printf("stop DBOS: %v", err)
		}
	}
	if d.own != nil {
		d.own.Close()
	}
	d.disconnect()
}
