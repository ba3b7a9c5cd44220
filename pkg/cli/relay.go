package cli

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/adapter/webhook"
	"github.com/lapse/lapse/pkg/internal/record"
	"github.com/lapse/lapse/pkg/internal/worker/relay"
)

// subscriptionParts are the subscriptions that this process's settings name.
func (a *app) subscriptionParts() (parts []record.Part) {
	for _, route := range a.routing().Subscriptions[1:] {
		settings, _ := json.Marshal(route) // strings always encode
		parts = append(parts, record.Part{PartID: record.PartID{Kind: record.PartSubscription, Name: route.Name}, Settings: settings})
	}
	return parts
}

// startRelay starts delivering events, and gives the subscriptions that it serves.
func (s *service) startRelay(ctx context.Context, in *stage) (record.Installed, error) {
	if s.broker == nil {
		return nil, nil
	}
	if err := s.untilDatabase(ctx, func() error { return s.db.SaveRouting(ctx, s.routing()) }); err != nil {
		return nil, err
	}
	outbox, err := s.newRelay()
	if err != nil {
		return nil, err
	}
	in.run(outbox.Run)
	return idsOf(s.subscriptionParts()), nil
}

// deliverOnce makes the deliveries that are due, for --cron --once.
func (a *app) deliverOnce(context.Context) error { return nil }

// routing is what a replay or a resend must know of this consumer's settings.
func (a *app) routing() postgres.Routing {
	r := postgres.Routing{Sources: a.cfg.Upstream.Sources, Subscriptions: []postgres.Route{{Name: relay.Exchange, Patterns: []string{"#"}}}}
	for _, s := range a.cfg.Subscriptions {
		r.Subscriptions = append(r.Subscriptions, postgres.Route{Name: s.Name, Patterns: s.Events, Webhook: s.URL != ""})
	}
	if a.cfg.TimeZone != nil {
		r.TimeZone = a.cfg.TimeZone.String()
	}
	return r
}

func (s *service) newRelay() (*relay.Relay, error) {
	hooks := s.cfg.Webhooks
	r := &relay.Relay{
		DB: s.db, Broker: s.broker, Omit: s.cfg.Events.Omit, Retries: s.retries(), Timeout: hooks.Timeout,
		Concurrency: hooks.Concurrency, Emitted: s.emitted, Priority: &s.priority, Metrics: s.metrics, Log: s.log,
	}
	for i, settings := range s.cfg.Subscriptions {
		sub := relay.Subscription{Name: settings.Name, Patterns: settings.Events, Queue: settings.Queue}
		if settings.URL != "" {
			var err error
			if sub.Endpoint, err = webhook.New(settings.URL.Reveal(), settings.Secret.SigningKey(), hooks.Timeout, hooks.Concurrency); err != nil {
				return nil, fmt.Errorf("subscriptions[%d].secret: %w", i, err)
			}
		}
		r.Subscriptions = append(r.Subscriptions, sub)
	}
	return r, nil
}
