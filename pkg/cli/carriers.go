package cli

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/lapse/lapse/pkg/internal/adapter/rabbitmq"
	"github.com/lapse/lapse/pkg/internal/adapter/redis"
	"github.com/lapse/lapse/pkg/internal/installation"
	"github.com/lapse/lapse/pkg/internal/loop"
	"github.com/lapse/lapse/pkg/internal/message"
	"github.com/lapse/lapse/pkg/internal/wakeup"
	"github.com/lapse/lapse/pkg/internal/worker/timer"
)

func (a *app) brokerOptions() (rabbitmq.Options, error) {
	b := a.cfg.Broker
	tlsConfig, err := b.TLSConfig()
	return rabbitmq.Options{URLs: b.URLs(), Prefix: b.Prefix, DelayMode: b.DelayMode, TLS: tlsConfig, Name: a.name}, err
}

// upstreamBacklog counts the upstream queue's messages. It is nil with no broker set.
func (a *app) upstreamBacklog() func(context.Context) (int, error) {
	if a.cfg.Broker.URL == "" {
		return nil
	}
	return func(ctx context.Context) (int, error) {
		opts, err := a.brokerOptions()
		if err != nil {
			return 0, err
		}
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		return rabbitmq.Backlog(ctx, opts)
	}
}

// connect starts the links to the broker and to Redis, in a stage that stops last.
func (s *service) connect(l *lifecycle) error {
	links := l.newStage()
	if err := errors.Join(s.connectRedis(links), s.makeBroker()); err != nil {
		return err
	}
	emptied := func() { s.timers.Emptied() }
	switch s.carrierKind() {
	case installation.PartBroker:
		s.carrier = s.broker.Timers()
	case installation.PartRedis:
		s.carrier = &redis.Timers{Client: s.redis, Key: s.redisKey(), Now: s.db.Now, OnEmptied: emptied, Log: s.log}
	default:
		return nil
	}
	s.timers = timer.NewPublisher(s.db, s.carrier, s.cfg.Broker.Horizon, s.metrics)
	if s.broker != nil {
		links.require(s.broker.Run)
	}
	return nil
}

// redisKey tells apart installations that share a Redis.
func (a *app) redisKey() string {
	return strings.TrimSuffix(a.cfg.Broker.Prefix+":timers:"+a.cfg.Database.Schema, ":")
}

func (s *service) connectRedis(in *stage) (err error) {
	if s.cfg.Redis.URL == "" {
		return nil
	}
	if s.redis, err = redis.Open(s.cfg.Redis.URL.Reveal()); err != nil {
		return err
	}
	_, _ = s.redis.Ping(in.ctx) // for the first /readyz; the job logs a failure
	in.run(func(ctx context.Context) {
		defer s.redis.Close()
		loop.Job{Name: "reaching Redis", Every: 500 * time.Millisecond, Pass: s.redis.Ping}.Run(ctx, s.log)
	})
	return nil
}

func (s *service) makeBroker() error {
	if s.cfg.Broker.URL == "" {
		return nil
	}
	opts, err := s.brokerOptions()
	if err != nil {
		return err
	}
	for _, source := range s.cfg.Upstream.Sources {
		if source.Exchange != "" {
			opts.Bindings = append(opts.Bindings, rabbitmq.Binding{Exchange: source.Exchange, RoutingKey: source.RoutingKey})
		}
	}
	for _, sub := range s.cfg.Subscriptions {
		if sub.Queue != "" {
			opts.Queues = append(opts.Queues, sub.Queue)
		}
		if sub.QueueType == "quorum" {
			opts.QuorumQueues = append(opts.QuorumQueues, sub.Queue)
		}
	}
	opts.OnEmptied = func() { s.timers.Emptied() }
	s.broker = rabbitmq.New(opts, s.log)
	return nil
}

func (s *service) brokerStatus() func() message.Status {
	if s.broker == nil {
		return nil
	}
	return s.broker.Status
}

func (s *service) redisStatus() func() message.Status {
	if s.redis == nil {
		return nil
	}
	return s.redis.Status
}

// publishTimers starts the timers' publisher, if there is a carrier, and gives what
// the engine is to hand new timers to. It first gives the broker a moment, so that
// a wrong broker.delay_mode stops the start, but does not need it.
func (s *service) publishTimers(ctx context.Context, in *stage) (arm func([]wakeup.Wakeup), err error) {
	if s.timers == nil {
		return nil, nil
	}
	if s.broker != nil {
		select {
		case <-s.broker.Started():
		case <-time.After(15 * time.Second):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	in.run(func(ctx context.Context) { s.timers.Run(ctx, s.log) })
	in.repeat(loop.Job{Name: "promoting timers", Every: 500 * time.Millisecond, Pass: s.timers.Promote})
	return s.timers.Arm, nil
}

// mustPoll reports whether a timer could fall due with no message to tell this process.
func (s *service) mustPoll(installed installation.Parts) bool {
	if s.carrier == nil || s.cfg.Clock.Test() || !s.carrier.Status().Usable() {
		return true
	}
	onlyOne := installed.Has(installation.PartBroker, "") != installed.Has(installation.PartRedis, "")
	return !onlyOne || !installed.Has(s.carrierKind(), "")
}
