package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/loop"
)

// fault is one thing that goes wrong. Recovery is timed from the end of strike.
type fault struct {
	name string
	// window is the time over which its share of the orders starts.
	window time.Duration
	// aim, if set, does what is slow before that load starts.
	aim    func(*storm, context.Context) error
	strike func(*storm, context.Context) error
	// repair, if set, runs once Lapse has recovered without it.
	repair func(*storm, context.Context) error
}

const (
	// lead is how long the load runs before each fault.
	lead = time.Second
	// stall outlasts database.timeout, so that statements give up.
	stall = 6 * time.Second

	emptyBroker = "empty-broker"
)

var cutConnections = fault{name: "cut-connections", window: 4 * time.Second, strike: (*storm).cutConnections}

var singleFaults = []fault{
	{name: emptyBroker, window: 7 * time.Second, strike: (*storm).emptyBroker},
	{name: "kill-api", window: 3 * time.Second, strike: func(s *storm, ctx context.Context) error {
		return s.killAndRestart(ctx, s.fleet.apis[s.author.IntN(2)])
	}},
	{name: "kill-consumer", window: 3 * time.Second, strike: func(s *storm, ctx context.Context) error {
		return s.killAndRestart(ctx, s.fleet.consumers[s.author.IntN(2)])
	}},
	// The scan is left alone with payments waiting in the queue.
	{name: "kill-both-consumers", window: 5 * time.Second, strike: func(s *storm, ctx context.Context) error {
		s.fleet.kill(s.fleet.consumers...)
		loop.Sleep(ctx, stall, nil)
		return s.fleet.launch(s.fleet.consumers...)
	}},
	{name: "kill-all", window: 3 * time.Second, strike: func(s *storm, ctx context.Context) error {
		return s.killAndRestart(ctx, s.fleet.all...)
	}},
	{name: "crash-postgres", window: 3 * time.Second, strike: func(s *storm, ctx context.Context) error {
		return s.restartDatabase(ctx, s.primary.Crash)
	}},
	{name: "restart-postgres", window: 3 * time.Second, strike: func(s *storm, ctx context.Context) error {
		return s.restartDatabase(ctx, s.primary.Stop)
	}},
	{name: "kill-broker", window: 6 * time.Second, strike: func(s *storm, ctx context.Context) error {
		return errors.Join(s.nodes[0].Kill(), s.nodes[0].Start(ctx))
	}},
	{name: "memory-alarm", window: 5 * time.Second, strike: (*storm).memoryAlarm},
	cutConnections,
	{name: "lose-commit-replies", window: 3 * time.Second, strike: (*storm).loseCommitReplies},
	{name: "stall-postgres", window: 5 * time.Second, strike: func(s *storm, ctx context.Context) error {
		return stallProxy(ctx, s.toPrimary)
	}},
	{name: "stall-broker", window: 5 * time.Second, strike: func(s *storm, ctx context.Context) error {
		return stallProxy(ctx, s.brokerProxies[0])
	}},
}

// No process of Lapse is restarted by any of these.
var clusterFaults = []fault{
	loseLeader("lose-timers-leader", timersQueue),
	loseLeader("lose-upstream-leader", upstreamName),
	{name: "read-only-primary", window: 10 * time.Second, strike: (*storm).demotePrimary, repair: (*storm).replaceStandby},
	{name: "lose-primary", window: 10 * time.Second, repair: (*storm).replaceStandby, strike: func(s *storm, ctx context.Context) error {
		return errors.Join(s.primary.Crash(), s.failOver(ctx))
	}},
	cutConnections,
}

// chooseFaults shuffles all but the emptying of the broker, which goes first:
// everything before it is sent again, and that would hide an earlier loss.
func chooseFaults(o options, a author) ([]fault, error) {
	faults := slices.Clone(singleFaults)
	if o.cluster {
		faults = slices.Clone(clusterFaults)
	}
	names := make([]string, len(faults))
	for i, f := range faults {
		names[i] = f.name
	}
	for _, name := range o.faults {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("--faults: %q is unknown; the faults are %s", name, strings.Join(names, ", "))
		}
	}
	faults = slices.DeleteFunc(faults, func(f fault) bool { return o.faults != nil && !slices.Contains(o.faults, f.name) })
	rest := faults
	if rest[0].name == emptyBroker {
		rest = rest[1:]
	}
	a.Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
	return faults, nil
}

func (s *storm) killAndRestart(ctx context.Context, members ...*member) error {
	s.fleet.kill(members...)
	loop.Sleep(ctx, time.Second, nil)
	return s.fleet.launch(members...)
}

func (s *storm) restartDatabase(ctx context.Context, stop func() error) error {
	if err := stop(); err != nil {
		return err
	}
	loop.Sleep(ctx, time.Second, nil)
	return s.primary.Start(ctx)
}

// emptyBroker first lets confirmed messages pile up, outgoing and incoming, so
// that there is something to lose. Then it does what the manual tells operators.
func (s *storm) emptyBroker(ctx context.Context) error {
	s.subscriber.stop()
	loop.Sleep(ctx, time.Second, nil)
	s.brokerProxies[0].Stall()
	loop.Sleep(ctx, 300*time.Millisecond, nil)
	err := s.nodes[0].Kill()
	s.brokerProxies[0].Cut()
	s.brokerProxies[0].Resume()
	if err = errors.Join(err, s.nodes[0].Empty(ctx)); err != nil {
		return err
	}
	doubtful := s.load.upstream.forget(time.Now())
	s.load.playing.Go(func() { s.load.upstream.publish(ctx, doubtful...) })
	s.subscriber.start(ctx)
	_, err = s.fleet.operate(ctx, "resend", "--since", s.began.Format(time.RFC3339))
	return err
}

func (s *storm) memoryAlarm(ctx context.Context) error {
	if err := s.nodes[0].MemoryAlarm(ctx, true); err != nil {
		return err
	}
	loop.Sleep(ctx, 2*time.Second, nil)
	return s.nodes[0].MemoryAlarm(ctx, false)
}

func (s *storm) cutConnections(ctx context.Context) error {
	for range 10 {
		loop.Sleep(ctx, s.author.millis(50, 450), nil)
		for _, p := range slices.Concat(s.databaseProxies, s.brokerProxies) {
			p.Cut()
		}
	}
	return nil
}

// loseCommitReplies lets commits go through and hides that they did.
func (s *storm) loseCommitReplies(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for range 30 {
		select {
		case <-s.toPrimary.DropReplyAfter(testenv.Commit):
			loop.Sleep(ctx, 30*time.Millisecond, nil)
		case <-ctx.Done():
			return fmt.Errorf("waiting for a commit: %w", ctx.Err())
		}
	}
	return nil
}

func stallProxy(ctx context.Context, p *testenv.Proxy) error {
	p.Stall()
	defer p.Resume()
	loop.Sleep(ctx, stall, nil)
	return ctx.Err()
}

func loseLeader(name, queue string) fault {
	var leader *testenv.Rabbit
	return fault{
		name: name, window: 10 * time.Second,
		aim: func(s *storm, ctx context.Context) error {
			return eventually(ctx, func() (err error) {
				leader, err = s.cluster.Leader(ctx, queue)
				return err
			})
		},
		strike: func(*storm, context.Context) error { return leader.Kill() },
		repair: func(_ *storm, ctx context.Context) error { return leader.Start(ctx) },
	}
}

// demotePrimary leaves the old primary up, so Lapse has to leave it unasked.
func (s *storm) demotePrimary(ctx context.Context) error {
	err := errors.Join(
		s.primary.Exec(ctx, "ALTER SYSTEM SET default_transaction_read_only = on"),
		s.primary.Exec(ctx, "SELECT pg_reload_conf()"))
	if err != nil {
		return err
	}
	loop.Sleep(ctx, time.Second, nil)
	return s.failOver(ctx)
}

func (s *storm) replaceStandby(ctx context.Context) error {
	return errors.Join(s.standby.Crash(), s.addStandby(ctx))
}
