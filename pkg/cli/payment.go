package cli

import (
	"context"
	"fmt"

	"github.com/lapse/lapse/pkg/internal/adapter/webhook"
	"github.com/lapse/lapse/pkg/internal/engine"
	"github.com/lapse/lapse/pkg/internal/record"
	"github.com/lapse/lapse/pkg/internal/worker/payment"
)

// paymentParts are the payment checks that this process's settings name.
func (a *app) paymentParts() []record.Part {
	if a.cfg.Payment.URL == "" {
		return nil
	}
	return []record.Part{{PartID: record.PartID{Kind: record.PartPaymentCheck}}}
}

// startPayments starts the payment checks, and gives those that it makes.
func (s *service) startPayments(in *stage, e *engine.Engine) (record.Installed, error) {
	checker, err := s.newChecker(e)
	if checker != nil {
		in.run(checker.Run)
	}
	return idsOf(s.paymentParts()), err
}

// checkOnce makes the payment checks that are due, for --cron --once, and counts them.
func (a *app) checkOnce(ctx context.Context, e *engine.Engine) (checks int, err error) {
	checker, err := a.newChecker(e)
	if checker == nil {
		return 0, err
	}
	return checker.Drain(ctx)
}

// newChecker gives nil if there is no payment endpoint.
func (a *app) newChecker(e *engine.Engine) (*payment.Checker, error) {
	p := a.cfg.Payment
	if p.URL == "" {
		return nil, nil
	}
	endpoint, err := webhook.New(p.URL.Reveal(), p.Secret.SigningKey(), p.Timeout, p.Concurrency)
	if err != nil {
		return nil, fmt.Errorf("payment.secret: %w", err)
	}
	return &payment.Checker{
		DB: a.db, Engine: e, Endpoint: endpoint, Rate: p.Rate, Concurrency: p.Concurrency, Timeout: p.Timeout, Metrics: a.metrics, Log: a.log,
	}, nil
}
