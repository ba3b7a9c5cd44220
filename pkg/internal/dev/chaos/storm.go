package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"time"

	"github.com/lapse/lapse/pkg/internal/loop"
	"github.com/lapse/lapse/pkg/internal/order"
)

const (
	// patience bounds each wait for Lapse. It allows for a busy machine.
	patience = 2 * time.Minute
	// slowRecovery is long enough to deserve an explanation.
	slowRecovery = 5 * time.Second
)

// storm is one run.
type storm struct {
	servers
	fleet fleet
	load  *load
	// subscriber is on a queue if there is a broker, and otherwise is hook.
	subscriber, hook *subscriber
	author           author
	out              io.Writer

	began      time.Time
	stories    []*story
	stock      map[string]int64
	probes     []*story
	recoveries []recovery
}

type recovery struct {
	fault string
	took  time.Duration
}

// runStorm fails if Lapse did not recover or broke a promise. Its logs are then kept.
func runStorm(ctx context.Context, o options, out io.Writer) error {
	s := &storm{author: newAuthor(o.seed), out: out, stock: initialStock(o.orders)}
	faults, err := chooseFaults(o, s.author)
	if err != nil {
		return err
	}
	s.stories = s.author.stories(o.orders, o.setup == withRabbitMQ)
	logs, err := os.MkdirTemp("", "lapse-chaos-")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, o.limit, errors.New("--limit ran out"))
	defer cancel()
	fmt.Fprintf(out, "Seed %d: %d orders, %d faults. Starting private servers.\n", o.seed, o.orders, len(faults))
	if err = s.start(ctx, o); err == nil {
		err = s.run(ctx, faults, logs)
	}
	if err = errors.Join(err, s.fleet.close(), s.close()); err != nil {
		return fmt.Errorf("%w\nLapse's logs are in %s", errors.Join(err, context.Cause(ctx)), logs)
	}
	fmt.Fprintln(out, "Every promise held.")
	if o.keepLogs {
		fmt.Fprintln(out, "Lapse's logs are in", logs)
		return nil
	}
	return os.RemoveAll(logs)
}

func (s *storm) run(ctx context.Context, faults []fault, logs string) error {
	var urls []string
	for _, node := range s.nodes {
		urls = append(urls, node.URL())
	}
	s.hook = &subscriber{byOrder: map[string][]event{}}
	endpoint := httptest.NewServer(s.hook)
	defer endpoint.Close()
	if s.subscriber = s.hook; urls != nil {
		s.subscriber = &subscriber{urls: urls, byOrder: map[string][]event{}}
		if err := s.subscriber.declare(ctx); err != nil {
			return err
		}
	}
	if err := s.fleet.start(ctx, &s.servers, endpoint.URL, logs); err != nil {
		return err
	}
	s.load = &load{
		client:    &http.Client{Timeout: 20 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: httpClients}},
		providers: s.providers,
		slots:     make(chan struct{}, httpClients),
		upstream:  &publisher{urls: urls, waiting: make(chan outgoing, publishBatch)},
	}
	defer s.load.client.CloseIdleConnections()
	for _, api := range s.fleet.apis {
		s.load.apis = append(s.load.apis, "http://"+api.addr)
	}

	s.began = time.Now()
	clientsCtx, stopClients := context.WithCancel(ctx)
	var publishing sync.WaitGroup
	if s.subscriber.stop = func() {}; urls != nil {
		publishing.Go(func() { s.load.upstream.run(clientsCtx) })
		s.subscriber.start(clientsCtx)
	}
	err := s.blow(clientsCtx, faults)
	var unsettled error
	if err == nil {
		unsettled = s.settle(clientsCtx)
	}
	stopClients()
	s.subscriber.stop()
	s.load.playing.Wait()
	publishing.Wait()
	if err != nil {
		return err
	}
	return errors.Join(unsettled, s.verdict(ctx))
}

// blow takes the faults in turn, each under its share of the load.
func (s *storm) blow(ctx context.Context, faults []fault) error {
	if err := s.load.stockUp(ctx, s.stock); err != nil {
		return err
	}
	if err := s.awaitService(ctx); err != nil {
		return fmt.Errorf("before any fault: %w", err)
	}
	var left time.Duration
	for _, f := range faults {
		left += f.window
	}
	stories := s.stories
	for _, f := range faults {
		if f.aim != nil {
			if err := f.aim(s, ctx); err != nil {
				return fmt.Errorf("%s: %w", f.name, err)
			}
		}
		n := len(stories) * int(f.window/time.Second) / int(left/time.Second)
		share, fed := stories[:n], make(chan struct{})
		stories, left = stories[n:], left-f.window
		s.load.playing.Go(func() {
			defer close(fed)
			s.load.feed(ctx, share, f.window)
		})
		if err := s.suffer(ctx, f); err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
		<-fed
	}
	return nil
}

func (s *storm) suffer(ctx context.Context, f fault) error {
	loop.Sleep(ctx, lead, nil)
	struck := time.Now()
	if err := f.strike(s, ctx); err != nil {
		return err
	}
	over := time.Now()
	var last error
	if err := eventually(ctx, func() error {
		err := s.serving(ctx)
		last = cmp.Or(err, last)
		return err
	}); err != nil {
		return fmt.Errorf("no recovery: %w", err)
	}
	took := time.Since(over)
	s.recoveries = append(s.recoveries, recovery{f.name, took})
	fmt.Fprintf(s.out, "%s  %-21s lasted %4.1f s, recovered in %4.1f s\n",
		struck.UTC().Format(time.TimeOnly), f.name, over.Sub(struck).Seconds(), took.Seconds())
	if took > slowRecovery && last != nil {
		fmt.Fprintf(s.out, "          the last sign of it: %v\n", last)
	}
	if f.repair == nil {
		return nil
	}
	return f.repair(s, ctx)
}

func (s *storm) awaitService(ctx context.Context) error {
	return eventually(ctx, func() error { return s.serving(ctx) })
}

// serving fails unless every process is healthy, and an order sent to each API and
// one sent upstream are ended by a timer message and their events heard.
func (s *storm) serving(ctx context.Context) error {
	if err := s.fleet.healthy(ctx, s.load.client); err != nil {
		return err
	}
	return s.probe(ctx)
}

func (s *storm) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	first := len(s.probes)
	for i := range len(s.load.apis) + min(len(s.nodes), 1) {
		c := &call{action: order.ActionCreate, timeout: 100 * time.Millisecond}
		p := &story{id: fmt.Sprint("probe-", len(s.probes)), flow: "purchase", upstream: i == len(s.load.apis), calls: []*call{c}}
		s.probes = append(s.probes, p)
		if c.write(p); p.upstream {
			s.load.upstream.publish(ctx, c)
		} else {
			s.load.ask(ctx, s.load.apis[i:i+1], p, c)
		}
	}
	for _, p := range s.probes[first:] {
		for s.subscriber.cancelledBy(p.id) == "" {
			if !loop.Sleep(ctx, 20*time.Millisecond, nil) {
				return fmt.Errorf("no cancel of %s was heard", p.id)
			}
		}
		if source := s.subscriber.cancelledBy(p.id); source != order.FromTimer {
			return fmt.Errorf("%s was ended by the %s, not by a timer message", p.id, source)
		}
	}
	return nil
}

// settle waits until the load has ended and Lapse has nothing left to do.
func (s *storm) settle(ctx context.Context) error {
	s.load.playing.Wait()
	// The upstream queue is read in order, so this probe passes all that went before.
	if err := s.awaitService(ctx); err != nil {
		return fmt.Errorf("after the load: %w", err)
	}
	db, err := openDatabase(s.primary.URL())
	if err != nil {
		return err
	}
	defer db.Close()
	return eventually(ctx, func() error { return db.idle(ctx, min(s.subscriber.heard(), s.hook.heard())) })
}

// eventually repeats try until it succeeds, and after patience gives its last error.
func eventually(ctx context.Context, try func() error) error {
	for giveUp := time.Now().Add(patience); ; {
		if err := try(); err == nil || time.Now().After(giveUp) || !loop.Sleep(ctx, 100*time.Millisecond, nil) {
			return err
		}
	}
}
