package cli

import (
	"github.com/lapse/lapse/pkg/internal/adapter/rabbitmq"
	"github.com/lapse/lapse/pkg/internal/adapter/redis"
	"github.com/lapse/lapse/pkg/internal/adapter/webhook"
	"github.com/lapse/lapse/pkg/internal/config"
	"github.com/lapse/lapse/pkg/internal/message"
)

// sinkMaker makes a subscription's sink. It gives nil if that needs a link which this process does not have.
type sinkMaker func(*service, config.Subscription) (message.Sink, error)

// sinks lists every kind of sink, under the key of a subscription that chooses it.
var sinks = map[string]sinkMaker{
	"queue":  sinkOn(rabbitmq.Broker),
	"url":    newWebhookSink,
	"stream": sinkOn(redis.Broker),
}

// exchangeSink makes the sink of the events exchange, which is sent every event without being asked for.
var exchangeSink = sinkOn(rabbitmq.Broker)

// sinkOn gives the maker of sinks that go through the link to a broker.
func sinkOn(b message.Broker) sinkMaker {
	return func(s *service, settings config.Subscription) (message.Sink, error) {
		link := s.linkTo(b)
		if link == nil {
			return nil, nil
		}
		to := message.Destination{
			Name:        settings.Target().Value.Reveal(),
			ContentType: settings.ContentType,
			Headers:     map[string]string{},
		}
		for _, h := range settings.Headers {
			to.Headers[h.Name] = h.Value.Reveal()
		}
		return link.Sink(to), nil
	}
}

func newWebhookSink(s *service, settings config.Subscription) (message.Sink, error) {
	return webhook.NewSink(webhook.SinkOptions{
		URL:         settings.URL.Reveal(),
		Key:         settings.Secret.SigningKey(),
		Header:      settings.Headers.HTTP(),
		ContentType: settings.ContentType,
		Timeout:     s.cfg.Webhooks.Timeout,
		Concurrency: s.cfg.Webhooks.Concurrency,
	})
}
