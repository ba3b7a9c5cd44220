package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/adapter/rabbitmq"
	"github.com/lapse/lapse/pkg/internal/adapter/redis"
	"github.com/lapse/lapse/pkg/internal/adapter/webhook"
	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/config"
	"github.com/lapse/lapse/pkg/internal/installation"
	"github.com/lapse/lapse/pkg/internal/jq"
	"github.com/lapse/lapse/pkg/internal/worker/relay"
)

func routeOf(s config.Subscription) postgres.Route {
	return postgres.Route{Name: s.Name, Patterns: s.Events, Webhook: s.URL != "", Stream: s.Stream != ""}
}

// subscriptionParts are the subscriptions that this process's settings name.
func (a *app) subscriptionParts() (parts []installation.Part) {
	for _, s := range a.cfg.Subscriptions {
		settings, _ := json.Marshal(routeOf(s)) // strings always encode
		parts = append(parts, installation.Part{PartID: installation.PartID{Kind: installation.PartSubscription, Name: s.Name}, Settings: settings})
	}
	return parts
}

// startRelay starts delivering events, and gives the subscriptions that it serves.
func (s *service) startRelay(ctx context.Context, in *stage) (served installation.Parts, err error) {
	outbox, err := s.newRelay()
	if err != nil {
		return nil, err
	}
	if s.broker != nil || s.cfg.Broker.URL == "" { // --cron beside a broker leaves this to the consumers
		if err := s.untilDatabase(ctx, func() error { return s.db.Subscriptions.SaveRouting(ctx, s.routing()) }); err != nil {
			return nil, err
		}
	}
	for _, sub := range outbox.Subscriptions {
		if sub.Name != api.Exchange {
			served = append(served, installation.PartID{Kind: installation.PartSubscription, Name: sub.Name})
		}
	}
	s.relay.Store(outbox)
	in.run(outbox.Run)
	return served, nil
}

// deliverOnce makes the deliveries that are due and need no broker, for --cron --once.
func (a *app) deliverOnce(ctx context.Context) (err error) {
	s := &service{app: a}
	if a.cfg.Redis.URL != "" {
		if s.redis, err = redis.Open(a.cfg.Redis.URL.Reveal()); err != nil {
			return err
		}
		defer s.redis.Close()
		_, _ = s.redis.Ping(ctx) // while it is down, its streams wait for the next pass
	}
	outbox, err := s.newRelay()
	if err != nil {
		return err
	}
	return outbox.Once(ctx)
}

// routing is what an operator's command must know of this consumer's settings.
func (a *app) routing() postgres.Routing {
	r := postgres.Routing{Omit: a.cfg.Events.Omit, Subscriptions: []postgres.Route{postgres.ExchangeRoute()}}
	r.Sources, _ = json.Marshal(a.cfg.Upstream.Sources) // strings always encode
	for _, s := range a.cfg.Subscriptions {
		r.Subscriptions = append(r.Subscriptions, routeOf(s))
	}
	if a.cfg.TimeZone != nil {
		r.TimeZone = a.cfg.TimeZone.String()
	}
	return r
}

// newRelay serves every subscription that this process can reach.
func (s *service) newRelay() (*relay.Relay, error) {
	opts := relay.Options{
		DB: s.db, Omit: s.cfg.Events.Omit, Source: s.cfg.Events.Source, Retries: s.retries(),
		Emitted: s.emitted, Priority: &s.priority, Metrics: s.metrics, Log: s.log,
	}
	all := s.cfg.Subscriptions
	if s.broker != nil {
		all = append(slices.Clone(all), config.Subscription{Name: api.Exchange, Events: []string{"#"}})
	}
	for i, settings := range all {
		sub, err := s.subscription(settings)
		if err != nil {
			return nil, fmt.Errorf("subscriptions[%d]: %w", i, err)
		} else if sub.Sink != nil {
			opts.Subscriptions = append(opts.Subscriptions, sub)
		}
	}
	return relay.New(opts), nil
}

// subscription has no Sink if it needs a broker or Redis, and this process has no link to that.
func (s *service) subscription(settings config.Subscription) (sub relay.Subscription, err error) {
	hooks := s.cfg.Webhooks
	sub = relay.Subscription{Route: routeOf(settings), Lanes: 1, Timeout: hooks.Timeout, RetryFor: settings.RetryFor}
	if settings.Body != "" {
		if sub.Body, err = jq.Compile(settings.Body); err != nil {
			return sub, err
		}
	}
	switch {
	case sub.Webhook:
		endpoint, err := webhook.New(settings.URL.Reveal(), settings.Secret.SigningKey(), hooks.Timeout, hooks.Concurrency)
		if err != nil {
			return sub, err
		}
		if endpoint.Header = settings.Headers.HTTP(); settings.ContentType != "" {
			endpoint.Header.Set("Content-Type", settings.ContentType)
		}
		sub.Sink, sub.Lanes = endpoint, hooks.Concurrency
	case sub.Stream && s.redis != nil:
		sub.Sink = redis.Stream{Client: s.redis, Key: settings.Stream}
	case !sub.Stream && s.broker != nil:
		opts := rabbitmq.EventOptions{Queue: settings.Queue, ContentType: settings.ContentType, Headers: map[string]string{}}
		for _, h := range settings.Headers {
			opts.Headers[h.Name] = h.Value.Reveal()
		}
		sub.Sink, sub.Lanes = s.broker.Events(opts), rabbitmq.EventLanes
	}
	return sub, nil
}
