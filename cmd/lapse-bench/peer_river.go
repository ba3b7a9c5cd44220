package main

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/riverqueue/river/rivertype"
)

const (
	// 500 and 2,000 drain a burst as fast; 10,000 is slower.
	riverWorkers  = 1000
	riverOwnConns = 4
	riverFetch    = 5 * time.Millisecond
	// A job that is fetched early waits in its handler, which takes the fetch out of its lateness.
	riverEarly = 500 * time.Millisecond
)

func riverSettings() string {
	return fmt.Sprintf("MaxWorkers %d, fetch cooldown and poll interval %s, %d connections for the handler and %d "+
		"for River, jobs inserted as available and due %s early",
		riverWorkers, riverFetch, peerConns, riverOwnConns, riverEarly)
}

func (job) Kind() string { return "timeout" }

type riverPeer struct {
	*shop
	own    *pgxpool.Pool
	client *river.Client[pgx.Tx]
}

// skipScheduler stores a job as available. River still fetches it only once it is due, and is spared
// its scheduler, which rewrites every job and runs only every five seconds.
func skipScheduler(_ context.Context, params *rivertype.JobInsertParams) error {
	params.State = rivertype.JobStateAvailable
	return nil
}

func openRiver(ctx context.Context, db *database, to *subscriber) (entrant, error) {
	s, err := openShop(ctx, db, to, peerConns)
	if err != nil {
		return nil, err
	}
	r := &riverPeer{shop: s}
	if err := r.connect(ctx, db); err != nil {
		r.close(ctx)
		return nil, err
	}
	return r, nil
}

func (r *riverPeer) connect(ctx context.Context, db *database) (err error) {
	r.own, err = openPool(ctx, db.url, riverOwnConns)
	if err != nil {
		return err
	}
	quiet := slog.New(slog.DiscardHandler)
	driver := riverpgxv5.New(r.own)
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: quiet})
	if err != nil {
		return err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return err
	}
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, j *river.Job[job]) error {
		return r.timeOut(ctx, j.Args)
	}))
	r.client, err = river.NewClient(driver, &river.Config{
		Queues:            map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: riverWorkers}},
		FetchCooldown:     riverFetch,
		FetchPollInterval: riverFetch,
		JobTimeout:        -1,
		Hooks:             []rivertype.Hook{river.HookInsertBeginFunc(skipScheduler)},
		Logger:            quiet,
		Workers:           workers,
	})
	return err
}

func (r *riverPeer) load(ctx context.Context, s schedule) error {
	if err := r.insertOrders(ctx, s); err != nil {
		return err
	}
	err := inChunks(ctx, s.orders, 5000, 2, func(ctx context.Context, from, to int) error {
		jobs := make([]river.InsertManyParams, 0, to-from)
		for i := from; i < to; i++ {
			jobs = append(jobs, river.InsertManyParams{
				Args:       s.job(i),
				InsertOpts: &river.InsertOpts{ScheduledAt: s.deadline(i).Add(-riverEarly)},
			})
		}
		_, err := r.client.InsertManyFast(ctx, jobs)
		return err
	})
	if err != nil {
		return err
	}
	if _, err := r.own.Exec(ctx, "VACUUM ANALYZE river_job"); err != nil {
		return err
	}
	return r.client.Start(context.WithoutCancel(ctx))
}

func (r *riverPeer) close(ctx context.Context) {
	if r.client != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
		defer cancel()
		if err := r.client.StopAndCancel(ctx); err != nil {
			log.Printf("stop River: %v", err)
		}
	}
	if r.own != nil {
		r.own.Close()
	}
	r.disconnect()
}
