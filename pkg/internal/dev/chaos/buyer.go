package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/lapse/lapse/pkg/internal/dev/standin"
	"github.com/lapse/lapse/pkg/internal/loop"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/order/ledger"
)

// buy is no call of Lapse: the buyer pays at a provider, which may then send a notice.
const buy = "buy"

// attempt is a payment at a provider. A story's create names its first, and its update a second.
type attempt struct {
	provider standin.Kind
	name     string // by which the provider's stand-in knows it

	taken bool // the provider has its money
	// payable says that it could still be paid when the storm was over.
	payable bool
	// duringOutage says that a provider was down when it was offered.
	duringOutage bool
}

func (a *attempt) payment() *ledger.Payment {
	return &ledger.Payment{Provider: string(a.provider), Reference: a.provider.Reference(a.name)}
}

// taken counts the story's payments that a provider has the money of.
func (s *story) taken() (n int) {
	for _, a := range s.attempts {
		n += count(a.taken)
	}
	return n
}

// offerIn has a call name a new attempt.
func (a author) offerIn(s *story, c *call) {
	// Mostly Stripe, since the others' signatures cost more than all the rest of an order.
	provider := standin.Kinds[[]int{0, 0, 0, 1, 1, 1, 2, 3}[a.IntN(8)]]
	c.attempt = &attempt{provider: provider, name: fmt.Sprint(s.id, "-", len(s.attempts)+1)}
	s.attempts = append(s.attempts, c.attempt)
}

func (a author) buying(at *attempt, wait time.Duration) *call {
	return &call{action: buy, attempt: at, wait: wait, silent: a.chance(40)}
}

// buyer pays at one provider, or cancels, or does both, or neither.
func (a author) buyer(s *story, create *call) {
	a.offerIn(s, create)
	wait := a.around(create.timeout)
	if a.chance(20) {
		s.calls = append(s.calls, &call{action: "cancel", wait: wait})
		wait = a.millis(0, 300)
	}
	if a.chance(80) {
		s.calls = append(s.calls, a.buying(create.attempt, wait))
	}
}

// switcher goes on to another attempt, and then pays the old one, the new one, both or neither.
func (a author) switcher(s *story, create *call) {
	a.offerIn(s, create)
	update := &call{action: order.ActionUpdate}
	switch when := a.IntN(100); {
	case when < 30:
		update.wait = a.millis(0, 700)
	case when < 75: // while the first provider is being asked
		update.wait = create.timeout + a.millis(-50, 200)
	default: // when only an outage can have kept the order open
		update.wait = create.timeout + a.millis(200, 1500)
	}
	a.offerIn(s, update)
	s.calls = append(s.calls, update)
	if a.chance(10) {
		s.calls = append(s.calls, &call{action: "cancel", wait: a.millis(0, 100)})
	}
	for _, i := range a.Perm(len(s.attempts)) {
		if a.chance(55) {
			s.calls = append(s.calls, a.buying(s.attempts[i], a.millis(0, 150)))
		}
	}
}

func (l *load) provider(a *attempt) *standin.Provider {
	return l.providers[slices.Index(standin.Kinds, a.provider)]
}

// offer starts an attempt at its provider, before Lapse is told of it.
func (l *load) offer(a *attempt) {
	l.provider(a).Set(a.name, price, standin.Payable)
	a.duringOutage = l.outage.Load()
}

// buy sends the notice until it is taken, as a provider does.
func (l *load) buy(ctx context.Context, c *call) {
	a := c.attempt
	a.taken = l.provider(a).Pay(a.name)
	for a.taken && !c.silent {
		body, headers := l.provider(a).Notice(a.name, standin.Genuine)
		url := l.apis[l.turn.Add(1)%uint64(len(l.apis))] + "/v1/providers/" + string(a.provider) + "/notices"
		status, _, _ := request(ctx, l.client, http.MethodPost, url, "", []byte(body), headers...)
		if status == http.StatusOK || !loop.Sleep(ctx, 100*time.Millisecond, nil) {
			return
		}
	}
}

// notePayable asks the providers which attempts could still be paid.
func (l *load) notePayable(stories []*story) {
	for _, s := range stories {
		for _, a := range s.attempts {
			a.payable = l.provider(a).State(a.name) == standin.Payable
		}
	}
}

// failProviders has some providers answer 503 for a while.
func (l *load) failProviders(ctx context.Context, providers []*standin.Provider, retryAfter string, d time.Duration) {
	l.outage.Store(true)
	defer l.outage.Store(false)
	for _, p := range providers {
		p.Fail(http.StatusServiceUnavailable, retryAfter)
		defer p.Fail(0, "")
	}
	loop.Sleep(ctx, d, nil)
}

// switchSummary says how often buyers switched, and at which awkward moments.
func switchSummary(stories []*story) string {
	var switched, asking, outage, paidOld, paidNew, paidBoth int
	for _, s := range stories {
		update := s.call(order.ActionUpdate)
		if update == nil || len(update.replies) == 0 {
			continue
		}
		switched++
		whileAsking := update.replies[0].phase == "asking"
		asking += count(whileAsking)
		outage += count(whileAsking && update.attempt.duringOutage)
		paidOld += count(s.taken() == 1 && !update.attempt.taken)
		paidNew += count(s.taken() == 1 && update.attempt.taken)
		paidBoth += count(s.taken() == 2)
	}
	return fmt.Sprintf("%d; %d during the asking, %d of those in an outage; "+
		"%d paid the old attempt, %d the new, %d both",
		switched, asking, outage, paidOld, paidNew, paidBoth)
}
