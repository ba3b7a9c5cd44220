// Package payment asks a provider, or the user's endpoint, about an order before it
// times out, since it may have the money although its notice never came. It also
// closes the payments of cancelled orders, and applies providers' notices.
package payment

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/engine"
	"github.com/lapse/lapse/pkg/internal/loop"
	"github.com/lapse/lapse/pkg/internal/metrics"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/provider"
)

const poll = 200 * time.Millisecond

// Provider is a party that knows whether an order is paid.
type Provider interface {
	// Query fails unless it can tell. No answer is never "unpaid".
	Query(context.Context, provider.Attempt) (provider.Finding, error)
	Close(context.Context, provider.Attempt) error
	// Resting reports whether it has asked not to be called just now.
	Resting() bool
}

// Party is a Provider under its name, which for payment.url is order.Endpoint.
type Party struct {
	Provider
	Name string
	Rate float64 // calls a second
}

// Checker makes the payment checks that orders have asked for. No call is made inside
// a transaction, and each party has workers of its own, so a slow one delays no other order.
type Checker struct {
	DB          *postgres.DB
	Engine      *engine.Engine
	Parties     []Party
	Concurrency int
	Timeout     time.Duration
	Metrics     *metrics.Metrics
	Log         *zap.Logger
}

// Run checks until ctx ends.
func (c *Checker) Run(ctx context.Context) {
	var group sync.WaitGroup
	for _, party := range c.Parties {
		group.Go(func() {
			pool := loop.NewPool(c.Concurrency)
			defer pool.Wait()
			loop.Job{Name: "starting payment checks", Every: poll, Wake: pool.Wake, Pass: func(ctx context.Context) (bool, error) {
				started, err := c.startDue(ctx, party, pool)
				return started > 0, err
			}}.Run(ctx, c.Log)
		})
	}
	group.Wait()
}

// Drain makes the checks that are due, and counts them.
func (c *Checker) Drain(ctx context.Context) (checks int, err error) {
	pool := loop.NewPool(c.Concurrency)
	defer pool.Wait()
	for parties := c.Parties; len(parties) > 0 && err == nil; {
		var started int
		if pool.Free() == 0 {
			loop.Sleep(ctx, poll, pool.Wake)
		} else if started, err = c.startDue(ctx, parties[0], pool); started == 0 {
			parties = parties[1:]
		}
		checks += started
	}
	return checks, err
}

// startDue leases checks for as long as the rate may keep them waiting, and their calls may take.
func (c *Checker) startDue(ctx context.Context, party Party, pool *loop.Pool) (started int, err error) {
	if pool.Free() == 0 || party.Resting() {
		return 0, nil
	}
	calls := 3.0 // query, close, and query again
	if party.Name == order.Endpoint {
		calls = 1
	}
	lease := 5*time.Second + time.Duration(calls*(c.Timeout.Seconds()+float64(c.Concurrency)/party.Rate)*float64(time.Second))
	orders, err := c.DB.LeaseChecks(ctx, party.Name, c.Engine.Scope().Flows, pool.Free(), lease)
	for _, o := range orders {
		pool.Go(func() { c.check(ctx, o) })
	}
	return len(orders), err
}

// check asks and applies the verdict. If that is lost, the lease runs out and the
// question is asked again.
func (c *Checker) check(ctx context.Context, o *order.Order) {
	result := order.CheckResult{Verdict: order.Unpaid, Checked: o.Deadline, Attempt: o.Attempt()}
	for _, name := range o.Parties() {
		c.ask(ctx, name, o, &result)
	}
	if ctx.Err() != nil && result.Verdict == order.NoAnswer {
		return // our own shutdown uses no check
	}
	shown := result.Verdict
	if result.Payments != nil {
		shown = order.Paid
	}
	c.Metrics.PaymentChecks.WithLabelValues(string(shown)).Inc()
	err := c.Engine.Apply(context.WithoutCancel(ctx), []order.Input{{OrderID: o.ID, Source: order.FromTimer, Op: result}})[0].Err
	if err != nil && order.CodeOf(err) != order.LatePayment { // whose refund is announced
		c.Log.Warn("a payment verdict was not applied", zap.String("order_id", o.ID), zap.String("verdict", string(shown)), zap.Error(err))
	}
}
