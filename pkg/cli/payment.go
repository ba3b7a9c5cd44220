package cli

import (
	"cmp"
	"context"
	"fmt"

	"golang.org/x/time/rate"

	"github.com/lapse/lapse/pkg/internal/adapter/alipay"
	"github.com/lapse/lapse/pkg/internal/adapter/stripe"
	"github.com/lapse/lapse/pkg/internal/adapter/webhook"
	"github.com/lapse/lapse/pkg/internal/adapter/wechat"
	"github.com/lapse/lapse/pkg/internal/config"
	"github.com/lapse/lapse/pkg/internal/engine"
	"github.com/lapse/lapse/pkg/internal/installation"
	"github.com/lapse/lapse/pkg/internal/order/expiry"
	"github.com/lapse/lapse/pkg/internal/provider"
	"github.com/lapse/lapse/pkg/internal/web/httpapi"
	"github.com/lapse/lapse/pkg/internal/worker/payment"
)

// paymentParts are the payment checks that this process's settings name.
func (a *app) paymentParts() (parts []installation.Part) {
	if a.cfg.Payment.URL != "" {
		parts = append(parts, installation.Part{PartID: installation.PartID{Kind: installation.PartPaymentCheck}})
	}
	for _, p := range a.cfg.Payment.Providers {
		parts = append(parts, installation.Part{PartID: installation.PartID{Kind: installation.PartProvider, Name: p.Name}})
	}
	return parts
}

// account is a provider's adapter.
type account interface {
	provider.Provider
	httpapi.NoticeReader
}

func (a *app) account(p config.Provider) account {
	client := func(live string) *provider.Client {
		return provider.NewClient(cmp.Or(p.URL, live), p.Rate, a.cfg.Payment.Timeout)
	}
	switch p.Type {
	case config.Stripe:
		return &stripe.Account{Client: client(stripe.URL), Key: p.Key.Reveal(), NoticeSecret: p.NoticeSecret.Reveal()}
	case config.Alipay:
		return &alipay.App{Client: client(alipay.URL), Keys: p.Keys(), ID: p.AppID, ExpiresByDeadline: p.ExpiresByDeadline}
	}
	return &wechat.Merchant{
		Client: client(wechat.URL), Keys: p.Keys(), ID: p.MerchantID, Serial: p.Serial, PublicKeyID: p.PublicKeyID,
		APIKey: p.APIKey.Reveal(), ExpiresByDeadline: p.ExpiresByDeadline,
	}
}

func (a *app) noticeReaders() map[string]httpapi.NoticeReader {
	readers := map[string]httpapi.NoticeReader{}
	for _, p := range a.cfg.Payment.Providers {
		readers[p.Name] = a.account(p)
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
	p := a.cfg.Payment
	c := &payment.Checker{DB: a.db, Engine: e, Concurrency: p.Concurrency, Timeout: p.Timeout, Metrics: a.metrics, Log: a.log}
	for _, settings := range p.Providers {
		c.Parties = append(c.Parties, payment.Party{Provider: a.account(settings), ID: expiry.Party{Kind: expiry.Provider, Name: settings.Name}, Rate: settings.Rate})
	}
	if p.URL == "" {
		return c, nil
	}
	endpoint, err := webhook.New(p.URL.Reveal(), p.Secret.SigningKey(), p.Timeout, p.Concurrency)
	if err != nil {
		return nil, fmt.Errorf("payment.secret: %w", err)
	}
	check := webhook.PaymentCheck{Endpoint: endpoint, Limiter: rate.NewLimiter(rate.Limit(p.Rate), 1)}
	c.Parties = append(c.Parties, payment.Party{Provider: check, ID: expiry.Party{Kind: expiry.Endpoint}, Rate: p.Rate})
	return c, nil
}
