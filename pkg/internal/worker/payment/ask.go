package payment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/provider"
)

// gravity orders the verdicts: of several answers, the gravest stands for all.
var gravity = []order.Verdict{order.Unpaid, order.Processing, order.NoAnswer, order.Paid}

// ask adds to a result what one party says of each of the order's attempts there.
func (c *Checker) ask(ctx context.Context, name string, o *order.Order, result *order.CheckResult) {
	attempts := []order.Payment{o.Attempt()}
	if name != order.Endpoint {
		attempts = o.Attempts(name)
	}
	for _, p := range attempts {
		attempt := provider.Attempt{
			Payment: p, Number: cmp.Or(p.Reference, o.MerchantNumber()), Replaced: !strings.EqualFold(p.Provider, o.Attempt().Provider) || p.Reference != o.Attempt().Reference,
			Order: c.Engine.View(o, c.DB.Now()), TraceParent: o.State.TraceParent,
		}
		found, err := provider.Finding{}, errors.New("this consumer has no settings for it")
		if i := slices.IndexFunc(c.Parties, func(p Party) bool { return p.Name == name }); i >= 0 {
			found, err = settle(ctx, c.Parties[i], attempt)
		}
		verdict := order.Unpaid
		switch {
		case err != nil:
			if verdict, found = order.NoAnswer, (provider.Finding{Said: "no verdict: " + err.Error()}); ctx.Err() == nil {
				c.Log.Warn("a payment check got no verdict", zap.String("order_id", o.ID), zap.String("provider", cmp.Or(name, "payment.url")), zap.Error(err))
			}
		case found.State == provider.Pending:
			verdict = order.Processing
		case found.State == provider.Settled:
			verdict = order.Paid
		}
		if slices.Index(gravity, verdict) > slices.Index(gravity, result.Verdict) {
			result.Verdict = verdict
		}
		if paid := found.Payment; paid != nil {
			paid.Provider = cmp.Or(paid.Provider, name)
			result.Payments = append(result.Payments, *paid)
		}
		result.Answers = append(result.Answers, order.Answer{Provider: name, Reference: p.Reference, Said: found.Said})
	}
}

// settle leaves a payment unable to change, or fails. A close that fails may have lost
// to the buyer, so the provider is asked again.
func settle(ctx context.Context, p Provider, attempt provider.Attempt) (provider.Finding, error) {
	found, err := p.Query(ctx, attempt)
	if err != nil || found.State != provider.Payable {
		return found, err
	}
	closeErr := p.Close(ctx, attempt)
	if closeErr == nil {
		return provider.Finding{State: provider.Closed, Said: found.Said + ", and Lapse closed it"}, nil
	}
	if found, err = p.Query(ctx, attempt); err == nil && found.State == provider.Payable {
		err = fmt.Errorf("it is still %s, and was not closed: %w", found.Said, closeErr)
	}
	return found, err
}
