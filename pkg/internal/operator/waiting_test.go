package operator_test

import (
	"errors"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/core"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/installation"
	"github.com/lapse/lapse/pkg/internal/operator"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/order/expiry"
	"github.com/lapse/lapse/pkg/internal/order/ledger"
	"github.com/lapse/lapse/pkg/internal/wire"
	"github.com/lapse/lapse/pkg/internal/worker/upkeep"
)

func providerPart(name string) installation.PartID {
	return installation.PartID{Kind: installation.PartProvider, Name: name}
}

// withProviders gives an installation that has the providers a and b.
func withProviders(t *testing.T) (*core.Core, *operator.Service) {
	c := core.New(t, installation.Part{PartID: providerPart("a")}, installation.Part{PartID: providerPart("b")})
	return c, operator.New(c.DB, c.Engine, wire.Decoder{}, false)
}

// createAt makes an order that names a payment at each of some providers in turn.
func createAt(c *core.Core, id string, providers ...string) {
	c.Create(id)
	for _, provider := range providers {
		c.Apply(id, order.Update{Payment: &ledger.Payment{Provider: provider, Reference: id}})
	}
}

// answerFirstStep gives the same verdict, several times over, on the first thing that an order waits for.
func answerFirstStep(t *testing.T, c *core.Core, id string, verdict ledger.Verdict, times int) {
	t.Helper()
	for range times {
		o, _, err := c.DB.Orders.Get(t.Context(), id)
		rig.Must(t, err)
		c.Apply(id, order.Answer{Step: o.Work()[0], Verdict: verdict, Said: "it answered 503"})
	}
}

const steps = `SELECT order_id || '@' || party FROM steps`

func TestAPaymentThatCannotBeClosedBecomesADeadLetterWhoseReplayStartsAgain(t *testing.T) {
	c, s := withProviders(t)
	createAt(c, "o", "a")
	c.Apply("o", order.Action{Name: "cancel"})
	answerFirstStep(t, c, "o", ledger.NoVerdict, ledger.MaxCloses-1)
	c.Want("", core.DeadLetters)
	answerFirstStep(t, c, "o", ledger.NoVerdict, 1)
	c.Want("timer/close_failed/o/240", core.DeadLetters)
	c.Want("the payment at a could not be closed; it answered 503", `SELECT error FROM dead_letters`)
	c.Want("", steps)

	c.Move(time.Minute)
	_, err := s.Replay(t.Context(), "support", api.Letters{All: true}, nil)
	rig.Must(t, err)
	c.Want("replayed", `SELECT state FROM dead_letters`)
	c.Want("o@provider a", steps)
	answerFirstStep(t, c, "o", ledger.IsClosed, 1)
	c.Want("", steps)
	c.Want("o=CANCELLED", core.Orders)
}

func TestRetiringAProviderLetsOnlyThoseOrdersGoOnThatWaitedForItAlone(t *testing.T) {
	c, s := withProviders(t)
	createAt(c, "alone", "a")
	createAt(c, "both", "a", "b")
	createAt(c, "held", "a")
	createAt(c, "quit", "a")
	c.Apply("quit", order.Action{Name: "cancel"})
	c.Move(30 * time.Minute)
	c.Fire()
	answerFirstStep(t, c, "held", ledger.NoVerdict, core.MaxChecks)

	retired, err := s.Retire(t.Context(), "support", providerPart("a"), false)
	rig.Must(t, err)
	rig.Equal(t, "what it was owed", retired.Owed[0][:len("4 orders")], "4 orders")
	_, err = (&upkeep.Sweeper{DB: c.DB, Engine: c.Engine}).Leftovers(t.Context())
	rig.Must(t, err)
	c.Want("alone=CANCELLED both=WAIT_PAY held=WAIT_PAY quit=CANCELLED", core.Orders)
	c.Want("both@provider b", steps)

	c.Apply("held", order.Release{})
	c.Fire()
	c.Want("CANCELLED", `SELECT status FROM orders WHERE id = 'held'`)
}

func TestThePhaseFilterListsTheOrdersThatShowThatPhase(t *testing.T) {
	c, _ := withProviders(t)
	c.Create("failed", "failed-and-changed", "paid")
	c.Apply("paid", order.Action{Name: "pay"})
	createAt(c, "asking", "a")
	createAt(c, "held", "a")
	c.Apply("closing", order.Follow{
		Watch: "shop", Flow: "purchase", Status: "WAIT_PAY", ClosesTo: "CANCELLED", Live: true, Row: order.RowOpen,
	})
	c.Move(30 * time.Minute)
	for _, id := range []string{"failed", "failed-and-changed"} {
		rig.Must(t, c.DB.Timers.Fail(t.Context(), id, errors.New("broken"), postgres.Retries{MaxAttempts: 1}))
	}
	c.Apply("failed-and-changed", order.Update{Labels: map[string]string{"note": "written by the rules"}})
	c.Fire()
	answerFirstStep(t, c, "held", ledger.NoVerdict, core.MaxChecks)
	c.Create("running")

	for _, phase := range expiry.Names {
		listed, _, err := c.DB.Orders.List(t.Context(), api.OrderFilter{Phase: phase}, api.OrderCursor{}, 10)
		rig.Must(t, err)
		shown := map[string]string{}
		for _, o := range listed {
			shown[o.ID] = c.Engine.View(o, c.DB.Now()).Phase
		}
		want := map[string]string{phase: phase}
		if phase == "failed" {
			want["failed-and-changed"] = phase
		}
		rig.Equal(t, "the orders in the phase "+phase, shown, want)
	}
}

func TestRetiringAWatchAgainStopsTheTimersThatTheFirstTryLeft(t *testing.T) {
	c, s := withProviders(t) // and no watch, as after a retire that removed it and then failed
	c.Apply("row", order.Follow{
		Watch: "shop", Flow: "purchase", Status: "WAIT_PAY", ClosesTo: "CANCELLED", Live: true, Row: order.RowOpen,
	})
	watch := installation.PartID{Kind: installation.PartWatch, Name: "shop"}
	_, err := s.Retire(t.Context(), "support", watch, false)
	rig.Must(t, err)
	c.Want("0", `SELECT count(deadline) FROM orders`)

	_, err = s.Retire(t.Context(), "support", watch, false)
	rig.Equal(t, "a third try", order.CodeOf(err), order.NotFound)
}
