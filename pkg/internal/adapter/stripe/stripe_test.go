package stripe_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lapse/lapse/pkg/internal/dev/providertest"
	"github.com/lapse/lapse/pkg/internal/dev/standin"
	"github.com/lapse/lapse/pkg/internal/order/ledger"
	"github.com/lapse/lapse/pkg/internal/provider"
)

const received = `{"received":true}`

func TestContractWithIntents(t *testing.T) {
	providertest.Contract{Kind: standin.Stripe, NotFoundIsAnError: true, Taken: received}.Run(t)
}

func TestContractWithSessions(t *testing.T) {
	providertest.Contract{Kind: standin.Checkout, NotFoundIsAnError: true, Taken: received}.Run(t)
}

func TestEachStatusOfAnIntentHasItsState(t *testing.T) {
	providertest.Start(t, standin.Stripe).WantStatuses(map[string]provider.State{
		"requires_payment_method": provider.Payable,
		"requires_confirmation":   provider.Payable,
		"requires_action":         provider.Payable,
		"processing":              provider.Pending,
		"requires_capture":        provider.Paid,
		"succeeded":               provider.Paid,
		"canceled":                provider.Closed,
	})
}

func TestASessionThatIsCompleteAndUnpaidGoesByItsIntent(t *testing.T) {
	providertest.Start(t, standin.Checkout).WantStatuses(map[string]provider.State{
		"processing":              provider.Pending,
		"requires_action":         provider.Pending, // a voucher that can still be paid
		"requires_payment_method": provider.Closed,  // a debit that has failed
		"succeeded":               provider.Paid,
		"canceled":                provider.Closed,
	})
}

func TestADiscountIsFoundFromASessionOrFromItsIntent(t *testing.T) {
	p := providertest.Start(t, standin.Checkout)
	p.StandIn.Set("o", 2000, standin.Paid)
	p.StandIn.Describe("o", standin.Details{Discount: 590, ForOrder: "o"})
	session := p.StandIn.Reference("o")
	intent := standin.Stripe.Reference("o")
	want := ledger.Report{Checkout: ledger.Checkout{Discount: 590, Whole: true}, OrderID: "o"}

	for _, reference := range []string{session, intent} {
		attempt := p.Attempt("o")
		attempt.Reference = reference
		found, err := p.Account.Query(t.Context(), attempt)
		if err != nil || found.Report != want {
			t.Fatalf("%s: got %+v and the error %v, want %+v", reference, found, err, want)
		}
		paid := found.Payment
		hasBothNames := paid.Is(ledger.Payment{Reference: session}) && paid.Is(ledger.Payment{Reference: intent})
		if *paid.Amount != 2000 || !hasBothNames {
			t.Errorf("%s: got %d under the names %q", reference, *paid.Amount, paid.Names())
		}
	}
}

func TestAShortIntentWithoutASessionIsAPartPayment(t *testing.T) {
	p := providertest.Start(t, standin.Stripe)
	p.StandIn.Set("o", 100, standin.Paid)
	found := p.WantState("o", provider.Paid)
	if found.Checkout != (ledger.Checkout{}) {
		t.Errorf("got %+v, want no checkout", found.Checkout)
	}
}

func TestASessionWithNothingToPayIsFree(t *testing.T) {
	p := providertest.Start(t, standin.Checkout)
	p.StandIn.Set("o", 0, standin.Paid)
	found := p.WantState("o", provider.Paid)
	if !found.Free || *found.Payment.Amount != 0 {
		t.Errorf("got %+v, want a free checkout with the amount 0", found)
	}
}

func TestASessionThatOnlySavedACardPaysNothing(t *testing.T) {
	p := providertest.Start(t, standin.Checkout)
	p.StandIn.Set("o", 0, standin.Paid)
	p.StandIn.Describe("o", standin.Details{SavesCard: true, ForOrder: "o"})
	p.WantState("o", provider.Closed)
	notice, err := p.ReadNotice("o", standin.Genuine)
	if notice != nil || err != nil {
		t.Errorf("got the notice %+v and the error %v, want neither", notice, err)
	}
}

func TestAmountsAreTurnedIntoTheMinorUnitsOfISO4217(t *testing.T) {
	p := providertest.Start(t, standin.Stripe)
	minorUnits := map[string]int64{"eur": 500, "jpy": 500, "kwd": 500, "isk": 5, "ugx": 5, "mga": 50_000}
	for currency, want := range minorUnits {
		p.StandIn.AnswerWith(fmt.Sprintf(`{"id":"pi_1","status":"succeeded","amount":500,"currency":%q}`, currency))
		paid := p.WantState("o", provider.Paid).Payment
		if *paid.Amount != want || paid.Currency != strings.ToUpper(currency) {
			t.Errorf("500 %s became %d %s, want %d", currency, *paid.Amount, paid.Currency, want)
		}
	}
}

func TestAnIntentCountsWhatWasReceivedOrCanBeCaptured(t *testing.T) {
	p := providertest.Start(t, standin.Stripe)
	for status, want := range map[string]int64{"succeeded": 700, "requires_capture": 800} {
		p.StandIn.AnswerWith(fmt.Sprintf(
			`{"id":"pi_1","status":%q,"amount":900,"amount_capturable":800,"amount_received":700,"currency":"eur"}`,
			status))
		got := *p.WantState("o", provider.Paid).Payment.Amount
		if got != want {
			t.Errorf("%s: got %d, want %d", status, got, want)
		}
	}
}

func TestAnAttemptWithoutAStripeIDIsNotAskedAbout(t *testing.T) {
	p := providertest.Start(t, standin.Stripe)
	for givenUp, want := range map[bool]provider.State{false: provider.NotFound, true: provider.Closed} {
		found, err := p.Account.Query(t.Context(), provider.Attempt{GivenUp: givenUp})
		if err != nil || found.State != want {
			t.Errorf("no reference, given up %t: got %+v and the error %v", givenUp, found, err)
		}
	}
	_, err := p.Account.Query(t.Context(), provider.Attempt{Payment: ledger.Payment{Reference: "receipt-7"}})
	if err == nil || p.StandIn.Calls() != 0 {
		t.Errorf("got the error %v after %d calls, want an error and no call", err, p.StandIn.Calls())
	}
}

func TestASessionIsExpiredRatherThanItsIntentCancelled(t *testing.T) {
	p := providertest.Start(t, standin.Checkout)
	p.StandIn.Set("o", providertest.Amount, standin.Payable)
	attempt := provider.Attempt{Payment: ledger.Payment{
		Reference: "pi_unknown",
		Aliases:   []string{p.StandIn.Reference("o")},
	}}
	err := p.Account.Close(t.Context(), attempt)
	if err != nil || p.StandIn.State("o") != standin.Closed {
		t.Errorf("the session was not closed: %v", err)
	}
}

func TestARefusalDoesNotRepeatTheKey(t *testing.T) {
	p := providertest.StartWith(t, standin.Stripe, map[string]string{"key": "sk_test_hush"})
	_, err := p.Query("o")
	if err == nil || !strings.Contains(err.Error(), "it answered 401") || strings.Contains(err.Error(), "hush") {
		t.Errorf("got %v, want the refusal without the key", err)
	}
}
