package payment

import (
	"context"
	"errors"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/lapse/lapse/pkg/internal/dev/core"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/installation"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/order/expiry"
	"github.com/lapse/lapse/pkg/internal/order/ledger"
	"github.com/lapse/lapse/pkg/internal/provider"
)

// account is a Provider with one payment. With no state, it does not answer.
type account struct {
	state provider.State
	// paidDuringClose has the buyer get there first.
	paidDuringClose bool
	queries         int
}

func (a *account) Query(_ context.Context, attempt provider.Attempt) (provider.Finding, error) {
	switch a.queries++; a.state {
	case 0:
		return provider.Finding{}, errors.New("it answered 503")
	case provider.Paid:
		return provider.Finding{State: a.state, Payment: &attempt.Payment}, nil
	}
	return provider.Finding{State: a.state}, nil
}

func (a *account) Close(context.Context, provider.Attempt) error {
	if a.state = provider.Closed; a.paidDuringClose {
		a.state = provider.Paid
		return errors.New("it is paid")
	}
	return nil
}

func (*account) Resting() bool { return false }

// install gives a Core with one order to be paid at the account, and a way to move
// its clock and then fire the timers and make the checks that are due.
func install(t *testing.T, a *account) (c *core.Core, after func(time.Duration)) {
	c = core.New(t, installation.Part{PartID: installation.PartID{Kind: installation.PartProvider, Name: "bank"}})
	c.Apply("o", order.Create{Flow: "purchase", Details: order.Details{Payment: &ledger.Payment{Provider: "bank", Reference: "p-1"}}})
	checker := &Checker{
		DB: c.DB, Engine: c.Engine, Parties: []Party{{Provider: a, ID: expiry.Party{Kind: expiry.Provider, Name: "bank"}, Rate: 1}},
		Concurrency: 1, Timeout: time.Minute, Metrics: c.Metrics, Log: zap.NewNop(),
	}
	return c, func(d time.Duration) {
		t.Helper()
		c.Move(d)
		c.Fire()
		_, err := checker.Drain(t.Context())
		rig.Must(t, err)
	}
}

func TestAPaymentIsClosedAtTheDeadlineAndThenItsOrderIsCancelled(t *testing.T) {
	a := &account{state: provider.Payable}
	c, after := install(t, a)
	after(29 * time.Minute)
	rig.Equal(t, "queries before the deadline", a.queries, 0)
	after(time.Minute)
	rig.Equal(t, "the payment", a.state, provider.Closed)
	c.Want("o=CANCELLED", core.Orders)
}

func TestABuyerWhoPaysDuringTheCloseKeepsTheOrder(t *testing.T) {
	c, after := install(t, &account{state: provider.Payable, paidDuringClose: true})
	after(30 * time.Minute)
	c.Want("o=PAID", core.Orders)
}

func TestAPendingPaymentIsGivenMoreTime(t *testing.T) {
	a := &account{state: provider.Pending}
	c, after := install(t, a)
	after(30 * time.Minute)
	a.state = provider.Closed
	after(core.ProcessingWait - time.Minute)
	c.Want("o=WAIT_PAY", core.Orders)
	after(time.Minute)
	c.Want("o=CANCELLED", core.Orders)
}

func TestAProviderThatDoesNotAnswerHoldsTheOrderUntilItDoes(t *testing.T) {
	const state = `SELECT concat_ws('/', status, held_reason) FROM orders`
	a := &account{}
	c, after := install(t, a)
	for range core.MaxChecks - 1 {
		after(time.Hour)
	}
	c.Want("WAIT_PAY", state)
	after(time.Hour)
	rig.Equal(t, "queries", a.queries, core.MaxChecks)
	c.Want("WAIT_PAY/payment_check_failed", state)
	a.state = provider.Paid
	after(time.Hour)
	c.Want("PAID", state)
}
