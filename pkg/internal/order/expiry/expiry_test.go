package expiry

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lapse/lapse/pkg/internal/order/ledger"
)

var now = time.Date(2026, 1, 2, 3, 0, 0, 0, time.UTC)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// bookAt opens the ledger of an order of 50.00 in euros, with an attempt at each of some providers.
func bookAt(providers ...string) ledger.Book {
	b := ledger.Book{Ledger: new(ledger.Ledger), Sale: ledger.Sale{Amount: new(int64(5000)), Currency: "EUR"}}
	for _, provider := range providers {
		b.Name(ledger.Payment{Provider: provider, Reference: "at-" + provider}, now)
	}
	b.AssignProviders(providers)
	return b
}

func TestAReleaseCoversOnlyThePaymentsThatWereThere(t *testing.T) {
	receive := func(b ledger.Book, reference, currency string, checkout ledger.Checkout) {
		payment := ledger.Payment{Reference: reference, Amount: new(int64(100)), Currency: currency}
		b.Count(ledger.Receipt{Payment: payment, Checkout: checkout})
	}
	unclaimed := func(why ledger.Status) func(ledger.Book, string) {
		return func(b ledger.Book, name string) { b.LeaveUnclaimed(ledger.Payment{Reference: name}, why, now) }
	}
	for reason, arrive := range map[Reason]func(b ledger.Book, name string){
		WrongCurrency:    func(b ledger.Book, name string) { receive(b, name, "USD", ledger.Checkout{}) },
		ShortPayment:     func(b ledger.Book, name string) { receive(b, name, "EUR", ledger.Checkout{Whole: true}) },
		RowNotPaid:       func(b ledger.Book, name string) { receive(b, name, "EUR", ledger.Checkout{}) },
		UnmatchedPayment: unclaimed(ledger.StatusUnmatched),
		SharedPayment:    unclaimed(ledger.StatusShared),
	} {
		t.Run(string(reason), func(t *testing.T) {
			b := bookAt()
			isRow := reason == RowNotPaid
			arrive(b, "seen")
			Waive(b, isRow, CheckFailed)
			equal(t, "after a release for another reason", MoneyDoubts(b, isRow), []Reason{reason})
			Waive(b, isRow, reason)
			arrive(b, "seen")
			equal(t, "after a release and a repeat", MoneyDoubts(b, isRow), nil)
			arrive(b, "later")
			equal(t, "after another payment", MoneyDoubts(b, isRow), []Reason{reason})
			b.DropWaivers()
			equal(t, "after a new deadline", MoneyDoubts(b, isRow), []Reason{reason, reason})
		})
	}
}

func TestAReleaseCoversOnlyTheAttemptsThatWereOutOfTries(t *testing.T) {
	b := bookAt("down", "slow")
	b.Attempts[0].OutOfTries = true
	equal(t, "verdicts", VerdictsOf(b.Ledger), OutOfTries)
	Waive(b, false, CheckFailed)
	equal(t, "verdicts after the release", VerdictsOf(b.Ledger), Awaited)
	equal(t, "work", partiesOf(Work(Asking{}, b, "")), []string{"slow 1"})

	b.Attempts[1].State = ledger.Closed
	equal(t, "verdicts once the other is closed", VerdictsOf(b.Ledger), AllIn)
	b.Name(b.Attempts[0].Payment, now)
	b.AssignProviders([]string{"down", "slow"})
	equal(t, "verdicts once the first is named again", VerdictsOf(b.Ledger), Awaited)
}

func TestRetiringAProviderEndsItsWorkButNotAHold(t *testing.T) {
	b := bookAt("retired")
	b.AssignProviders(nil)
	equal(t, "verdicts", VerdictsOf(b.Ledger), AllIn)
	equal(t, "work", Work(Asking{}, b, ""), nil)

	b.Attempts[0].OutOfTries = true
	held := Held{Reason: CheckFailed}
	equal[Phase](t, "a held order", Next(held, Facts{Verdicts: VerdictsOf(b.Ledger)}), held)
}

// partiesOf gives each step's party and rank.
func partiesOf(steps []Step) (parties []string) {
	for _, step := range steps {
		parties = append(parties, fmt.Sprint(step.Party.Name, " ", step.Rank))
	}
	return parties
}

func TestWhatAnOrderWaitsFor(t *testing.T) {
	cancel := &Cancel{At: now}
	later := now.Add(time.Second)
	for name, c := range map[string]struct {
		phase Phase
		paid  bool
		want  []string
	}{
		"running":           {Running{}, false, nil},
		"asking":            {Asking{}, false, []string{"new 1", "failing 2"}},
		"held for a check":  {Held{Reason: CheckFailed}, false, []string{"new 1", "failing 2"}},
		"held for money":    {Held{Reason: WrongCurrency}, false, nil},
		"timing out a row":  {Closing{Since: now, Due: now}, false, []string{"shop 1"}},
		"cancelling a row":  {Closing{Since: now, Due: now, Cancel: cancel}, false, []string{"shop 0"}},
		"trying that again": {Closing{Since: now, Due: later, Cancel: cancel}, false, []string{"shop 2"}},
		"out of tries":      {Failed{Closing: &Closing{}}, false, nil},
		"paid":              {nil, true, []string{"new 0", "failing 2", "pending 2"}},
	} {
		b := bookAt("new", "failing", "pending", "closed", "abandoned")
		b.Attempts[1].Failures = 1
		b.Attempts[2].State = ledger.Pending
		b.Attempts[3].State = ledger.Closed
		b.Attempts[4].State = ledger.Abandoned
		b.Paid = c.paid
		equal(t, name, partiesOf(Work(c.phase, b, "shop")), c.want)
	}
}

func TestAReplayStartsAFailedCloseAgainAndRemembersWhoAsked(t *testing.T) {
	closing := Closing{Since: now, Due: now, Cancel: &Cancel{By: "CUSTOMER"}, Failures: 5, Unsure: true}
	failed := Next(closing, Facts{Row: RowOutOfTries})
	equal[Phase](t, "left alone", Next(failed, Facts{Fired: true}), Failed{Closing: &closing})

	later := now.Add(time.Hour)
	want := Closing{Since: now, Due: later, Cancel: closing.Cancel, Unsure: true}
	equal[Phase](t, "replayed", Next(failed, Facts{Now: later, Restart: true}), want)
}
