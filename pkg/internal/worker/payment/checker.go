// Package payment asks providers, or the user's endpoint, about an order's attempts to
// pay, since they may have the money although no notice came. It closes those that can
// still be paid, and applies providers' notices.
package payment

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/engine"
	"github.com/lapse/lapse/pkg/internal/metrics"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/order/expiry"
	"github.com/lapse/lapse/pkg/internal/order/ledger"
	"github.com/lapse/lapse/pkg/internal/provider"
	"github.com/lapse/lapse/pkg/internal/work"
)

const poll = 200 * time.Millisecond

// Party is a provider, or payment.url, under its name.
type Party struct {
	provider.Provider
	ID   expiry.Party
	Rate float64 // calls a second
}

// Checker makes the payment checks that orders wait for. Each party has lanes of its
// own, so a slow one delays no other's orders.
type Checker struct {
	DB          *postgres.DB
	Engine      *engine.Engine
	Parties     []Party
	Concurrency int
	Timeout     time.Duration
	Metrics     *metrics.Metrics
	Log         *zap.Logger

	noted sync.Map // the sightings that this process has stored
}

// Run checks until ctx ends.
func (c *Checker) Run(ctx context.Context) {
	var group sync.WaitGroup
	for _, party := range c.Parties {
		group.Go(func() { c.queue(party).Run(ctx) })
	}
	group.Wait()
}

// Drain makes the checks that are due, and counts them.
func (c *Checker) Drain(ctx context.Context) (checks int, err error) {
	for _, party := range c.Parties {
		tried, err := c.queue(party).Drain(ctx)
		checks += tried
		if err != nil {
			return checks, err
		}
	}
	return checks, nil
}

func (c *Checker) queue(party Party) *work.Queue {
	calls := time.Duration(3) // query, close, and query again
	if party.ID.Kind == expiry.Endpoint {
		calls = 1
	}
	waitForRate := time.Duration(float64(c.Concurrency) / party.Rate * float64(time.Second))
	log := c.Log.With(zap.String("provider", cmp.Or(party.ID.Name, ledger.EndpointParty)))
	return &work.Queue{
		DB:     c.DB,
		Engine: c.Engine,
		Log:    log,
		Party:  party.ID,
		Lanes:  c.Concurrency,
		Batch:  1,
		Limit:  calls*(c.Timeout+waitForRate) + time.Second,
		Poll:   poll,
		Ready:  func(context.Context) (bool, error) { return !party.Resting(), nil },
		Try: func(ctx context.Context, tasks []postgres.Task) []order.Input {
			return c.check(ctx, party, tasks[0], log)
		},
	}
}

// check asks about one attempt, and gives the answer as an input for its order.
func (c *Checker) check(ctx context.Context, party Party, task postgres.Task, log *zap.Logger) []order.Input {
	attempt := c.attemptOf(task)
	isNeeded := slices.ContainsFunc(task.Sharers, func(other *order.Order) bool { return other.Needs(attempt.Payment) })
	answer, err := ask(ctx, party, attempt, !isNeeded)
	if err != nil && errors.Is(ctx.Err(), context.Canceled) {
		return nil // our own shutdown uses up no try
	}
	if err != nil {
		answer = order.Answer{Verdict: ledger.NoVerdict, Said: "no verdict: " + err.Error()}
	}
	if metricLabels[answer.Verdict] == noAnswer {
		log.Warn("a payment check got no verdict", zap.String("order_id", task.Order.ID), zap.String("error", answer.Said))
	}
	if party.ID.Kind == expiry.Provider {
		c.noteSighting(ctx, party.ID.Name, answer.Verdict)
	} else {
		answer.Report = nil
	}
	c.Metrics.PaymentChecks.WithLabelValues(metricLabels[answer.Verdict]).Inc()
	answer.Step = task.Step
	return []order.Input{{OrderID: task.Order.ID, Source: order.FromTimer, Op: answer}}
}

const noAnswer = "no_answer"

var metricLabels = map[ledger.Verdict]string{
	ledger.IsPaid:              "paid",
	ledger.IsPending:           "processing",
	ledger.IsClosed:            "unpaid",
	ledger.IsNeeded:            "unpaid",
	ledger.NotFoundAndExpiring: "unpaid",
	ledger.NotFound:            noAnswer,
	ledger.NoVerdict:           noAnswer,
}

func (c *Checker) attemptOf(task postgres.Task) provider.Attempt {
	o, book := task.Order, task.Order.Book()
	a := expiry.AttemptOf(task.Step, book)
	attempt := provider.Attempt{
		Number:      book.AtProvider(a).Reference,
		GivenUp:     a.Number != book.LatestNumber() || book.WantsNoMoney(),
		Order:       c.Engine.View(o, c.DB.Now()),
		TraceParent: o.State.TraceParent,
	}
	if task.Party.Kind == expiry.Provider {
		attempt.Payment = a.Identity()
		attempt.Provider = a.Party
	}
	return attempt
}

// noteSighting records, once for each process, that a provider has known a payment, or
// that it has not. An account that never finds one may be the wrong account.
func (c *Checker) noteSighting(ctx context.Context, name string, verdict ledger.Verdict) {
	if metricLabels[verdict] == noAnswer {
		return
	}
	type sighting struct {
		name  string
		found bool
	}
	seen := sighting{name, verdict != ledger.NotFoundAndExpiring}
	if _, stored := c.noted.LoadOrStore(seen, true); !stored && c.DB.Installation.NoteSighting(ctx, name, seen.found) != nil {
		c.noted.Delete(seen) // the next check stores it
	}
}
