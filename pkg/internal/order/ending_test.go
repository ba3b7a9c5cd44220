package order

import (
	"fmt"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/order/expiry"
	"github.com/lapse/lapse/pkg/internal/order/ledger"
)

var release = Input{Op: Release{}, Source: FromOperator}

func (s *sim) wantPhase(want expiry.Phase) {
	s.t.Helper()
	equal(s.t, "phase", s.order().Phase, want)
}

func switchTo(reference string) Input {
	return Input{Op: Update{Payment: &ledger.Payment{Provider: "stripe", Reference: reference}}}
}

// atStripe gives an order that names the payment p0, in an installation that can ask about it.
func atStripe(t *testing.T, flow string, sources ...string) *sim {
	s := newSim(t, sources...)
	s.Providers = []string{"stripe"}
	s.do(create(flow).paying("p0"))
	return s
}

func TestAReleaseDoesNotCoverAnEventThatTakesAnothersPlace(t *testing.T) {
	s := atStripe(t, "purchase")
	letters := &s.caseOf("o").Unapplied
	*letters = []string{"pay"}
	s.at(time.Hour).do(wake, release, wake)
	s.wantPhase(expiry.Asking{})

	// While the provider is asked, the letter is discarded and another comes.
	*letters = nil
	s.try(settle)
	*letters = []string{"pay"}
	s.do(s.verdict(ledger.IsClosed))
	s.wantPhase(expiry.Held{Reason: expiry.UnappliedEvent})

	s.do(release, wake)
	s.do(s.verdict(ledger.IsClosed))
	s.wantStatus("CANCELLED")
}

const reviewedPurchase = `name: reviewed
initial: WAIT_PAY
actions:
  - {name: pay, from: [WAIT_PAY], to: PAID, effect: pay}
  - {name: reject, from: [WAIT_PAY], to: REJECTED}
  - {name: deliver, from: [WAIT_PAY, PAID], to: DELIVERED}
timeouts:
  - {status: WAIT_PAY, after: 30m, to: CANCELLED}
`

func TestAnOrderThatEndsUnpaidWithNoCancelClosesItsPayment(t *testing.T) {
	s := atStripe(t, "reviewed", reviewedPurchase)
	s.do(act("reject"))
	equal(t, "steps", len(readBack(t, s.order(), s.order().Stored()).Work()), 1)
	paid := answer(s.order(), ledger.IsPaid)
	paid.Payment = &ledger.Payment{Provider: "stripe", Reference: "p0", Amount: new(int64(5000))}
	paid.Report = new(ledger.Report)
	s.do(Input{Op: paid})
	equal(t, "refunds", s.refunds(), []string{"late_payment p0"})
	equal(t, "work", s.order().Work(), nil)

	s = atStripe(t, "reviewed", reviewedPurchase)
	s.do(act("deliver"))
	equal(t, "work for goods that are to be paid for afterwards", s.order().Work(), nil)
}

func TestAnAttemptPastTheLimitIsRefusedAndNoneIsForgotten(t *testing.T) {
	s := atStripe(t, "purchase")
	for i := 1; i < ledger.MaxAttempts; i++ {
		s.do(switchTo(fmt.Sprint("p", i)))
	}
	s.refuse(TooLarge, switchTo("one more"))
	s.do(switchTo("p0"))
	s.at(time.Hour).do(wake)
	equal(t, "steps", len(s.order().Work()), ledger.MaxAttempts)
}

func TestGoingLiveAsksNothingAboutARowThatWasCancelledInShadowMode(t *testing.T) {
	s := newSim(t)
	s.Providers = []string{"stripe"}
	row := Follow{
		Watch: "shop", Flow: "purchase", ClosesTo: "CANCELLED",
		Details: Details{Payment: &ledger.Payment{Provider: "stripe", Reference: "p0"}},
	}
	read := func(state RowState, status string) {
		row.Row = state
		row.Status = status
		row.Digest = fmt.Sprint(status, row.Live)
		s.try(Input{Op: row})
		row.Saw = s.order().Version
	}
	read(RowOpen, "WAIT_PAY")
	read(RowMovedOn, "CANCELLED")
	row.Live = true
	read(RowMovedOn, "CANCELLED")
	equal(t, "work", s.order().Work(), nil)

	read(RowOpen, "WAIT_PAY")
	read(RowMovedOn, "CANCELLED")
	equal(t, "steps once it is opened and cancelled in live mode", len(s.order().Work()), 1)
}
