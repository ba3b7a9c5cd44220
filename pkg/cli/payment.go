package cli

import (
	"context"
	"fmt"

	"golang.org/x/time/rate"

	"github.com/lapse/lapse/pkg/internal/adapter/webhook"
	"github.com/lapse/lapse/pkg/internal/config"
	"github.com/lapse/lapse/pkg/internal/engine"
	"github.com/lapse/lapse/pkg/internal/installation"
	"github.com/lapse/lapse/pkg/internal/order/expiry"
	"github.com/lapse/lapse/pkg/internal/provider"
	"github.com/lapse/lapse/pkg/internal/worker/payment"
)

// paymentParts are the payment checks that this process's settings name.
func (a *app) paymentParts() []installation.Part {
	var parts []installation.Part
	if a.cfg.Payment.URL != "" {
		id := installation.PartID{Kind: installation.PartPaymentCheck}
		parts = append(parts, installation.Part{PartID: id})
	}
	for _, p := range a.cfg.Payment.Providers {
		id := installation.PartID{Kind: installation.PartProvider, Name: p.Name}
		parts = append(parts, installation.Part{PartID: id})
	}
	return parts
}

// noticeReaders gives the reader of each provider's webhooks, by the provider's name.
func (a *app) noticeReaders() map[string]provider.NoticeReader {
	readers := map[string]provider.NoticeReader{}
	for _, p := range a.cfg.Payment.Providers {
		readers[p.Name] = p.NewAccount(a.cfg.Payment.Timeout)
	}
	return readers
}

func (a *app) notices(e *engine.Engine) *payment.Notices {
	return &payment.Notices{DB: a.db, Engine: e}
}

// startPayments starts the payment checks, and gives those that it makes.
func (s *service) startPayments(in *stage, e *engine.Engine) (installation.Parts, error) {
	checker, err := s.newChecker(e)
	if err != nil {
		return nil, err
	}
	in.run(checker.Run)
	return idsOf(s.paymentParts()), nil
}

// checkOnce makes the payment checks that are due, for --cron --once, and counts them.
func (a *app) checkOnce(ctx context.Context, e *engine.Engine) (checks int, err error) {
	checker, err := a.newChecker(e)
	if err != nil {
		return 0, err
	}
	return checker.Drain(ctx)
}

func (a *app) newChecker(e *engine.Engine) (*payment.Checker, error) {
	settings := a.cfg.Payment
	checker := &payment.Checker{
		DB:          a.db,
		Engine:      e,
		Concurrency: settings.Concurrency,
		Timeout:     settings.Timeout,
		Metrics:     a.metrics,
		Log:         a.log,
	}
	for _, p := range settings.Providers {
		checker.Parties = append(checker.Parties, payment.Party{
			Provider: p.NewAccount(settings.Timeout),
			ID:       expiry.Party{Kind: expiry.Provider, Name: p.Name},
			Rate:     p.Rate,
		})
	}
	if settings.URL != "" {
		endpoint, err := endpointParty(settings)
		if err != nil {
			return nil, err
		}
		checker.Parties = append(checker.Parties, endpoint)
	}
	return checker, nil
}

// endpointParty is the user's own endpoint at payment.url.
func endpointParty(p config.Payment) (payment.Party, error) {
	endpoint, err := webhook.New(p.URL.Reveal(), p.Secret.SigningKey(), p.Timeout, p.Concurrency)
	if err != nil {
		return payment.Party{}, fmt.Errorf("payment.secret: %w", err)
	}
	return payment.Party{
		Provider: webhook.PaymentCheck{Endpoint: endpoint, Limiter: rate.NewLimiter(rate.Limit(p.Rate), 1)},
		ID:       expiry.Party{Kind: expiry.Endpoint},
		Rate:     p.Rate,
	}, nil
}
