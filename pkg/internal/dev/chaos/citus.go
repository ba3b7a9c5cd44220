package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"time"

	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/loop"
)

var citusFaults = []fault{
	{name: "move-schema", window: 8 * time.Second, strike: (*storm).moveSchema},
	{name: "crash-worker", window: 4 * time.Second, strike: (*storm).crashWorker},
}

// runOnCitus runs two installations, each in a schema on its own worker, with half of the orders.
func runOnCitus(ctx context.Context, o options, out io.Writer, faults []fault, logs string) (err error) {
	citus, err := testenv.StartCitus(ctx, databaseSettings(o))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, citus.Close()) }()
	o.orders = (o.orders + 1) / 2
	a := newStorm(o, o.seed, out)
	b := newStorm(o, ^o.seed, out)
	a.neighbour, b.neighbour = b, a
	for _, s := range []*storm{a, b} {
		s.citus, s.primary = citus, citus.Postgres
		s.schemaURL, _, err = testenv.CreateDistributedSchema(ctx, citus.URL())
		if err != nil {
			return err
		}
		address, err := url.Parse(s.schemaURL)
		if err != nil {
			return err
		}
		s.schema = address.Query().Get("search_path")
	}
	return weather(ctx, o, faults, logs, a, b)
}

// moveSchema goes there and back, so that the installations end on different workers.
func (s *storm) moveSchema(ctx context.Context) error {
	if err := s.citus.Move(ctx, s.schema); err != nil {
		return err
	}
	// Citus refuses the way back until it has dropped the copy that it left there.
	return eventually(ctx, func() error { return s.citus.Move(ctx, s.schema) })
}

// crashWorker fails unless this installation stops and its neighbour goes on.
func (s *storm) crashWorker(ctx context.Context) error {
	worker, _, err := s.citus.Worker(ctx, s.schema)
	if err = errors.Join(err, s.neighbour.awaitService(ctx)); err != nil {
		return err
	}
	if err := worker.Crash(); err != nil {
		return err
	}
	loop.Sleep(ctx, 2*time.Second, nil)
	if s.fleet.healthy(ctx, s.load.client) == nil {
		return errors.New("the installation on the dead worker says that it is healthy")
	}
	if err := s.neighbour.awaitService(ctx); err != nil {
		return fmt.Errorf("the installation on the other worker: %w", err)
	}
	return worker.Start(ctx)
}
