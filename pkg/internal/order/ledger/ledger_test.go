package ledger

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

var (
	now       = time.Date(2026, 1, 2, 3, 0, 0, 0, time.UTC)
	installed = []string{"a", "b"}
	patience  = Patience{
		MaxChecks:      3,
		ProcessingWait: 5 * time.Minute,
		Backoff:        func(failures int) time.Duration { return time.Duration(failures) * time.Minute },
	}
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func at(provider, reference string) Payment { return Payment{Provider: provider, Reference: reference} }

func (p Payment) of(amount int64) Payment {
	p.Amount = &amount
	return p
}

// bookNaming opens the ledger of an order of 50.00 that has named some payments in turn.
func bookNaming(payments ...Payment) Book {
	b := Book{
		Ledger:   new(Ledger),
		Sale:     Sale{OrderID: "o", MerchantNumber: "o", Amount: new(int64(5000))},
		OnRefund: func(RefundChange, *Refund) {},
	}
	for _, p := range payments {
		b.Name(p, now)
		b.AssignProviders(installed)
		b.Present = p
	}
	return b
}

func (b Book) named() (names []string) {
	for _, a := range b.Attempts {
		names = append(names, fmt.Sprintf("%d %s/%s", a.Number, a.Provider, a.Reference))
	}
	return names
}

func TestNamingAPaymentKeepsEachEarlierOneThatMayBePaid(t *testing.T) {
	for name, c := range map[string]struct {
		payments []Payment
		want     []string
	}{
		"another provider":    {[]Payment{at("a", "1"), at("b", "1")}, []string{"1 a/1", "2 b/1"}},
		"back to the first":   {[]Payment{at("a", "1"), at("b", "2"), at("", "1")}, []string{"2 b/2", "3 a/1"}},
		"the same, unnamed":   {[]Payment{at("a", ""), at("a", "")}, []string{"2 a/"}},
		"one that says none":  {[]Payment{Payment{}.of(1), at("a", "1")}, []string{"2 a/1"}},
		"only an amount next": {[]Payment{at("a", ""), Payment{}.of(1)}, []string{"1 a/", "2 /"}},
	} {
		equal(t, name, bookNaming(c.payments...).named(), c.want)
	}
}

// manyAt gives as many payments as an order can name, or can be sent.
func manyAt(provider string) (payments []Payment) {
	for i := range max(MaxAttempts, MaxPayments) {
		payments = append(payments, at(provider, fmt.Sprint(i)))
	}
	return payments
}

func TestAtTheLimitOnlyAnAttemptThatNobodyWouldAskAboutMakesRoom(t *testing.T) {
	next := at("a", "next")
	b := bookNaming(manyAt("a")...)
	equal(t, "room beside payable attempts", b.HasRoomFor(next), false)
	equal(t, "room for one that is named again", b.HasRoomFor(at("a", "7")), true)

	b.Record(&b.Attempts[7], IsClosed, now, patience)
	equal(t, "room beside a closed one", b.HasRoomFor(next), true)
	b.Name(next, now)
	equal(t, "attempts", len(b.Attempts), MaxAttempts)
	equal(t, "the closed one is kept", slices.Contains(b.named(), "8 a/7"), false)

	b = bookNaming(manyAt("unknown")...)
	equal(t, "room beside attempts with no provider to ask", b.HasRoomFor(next), true)
}

func TestTheLimitDoesNotKeepTheEndpointFromBeingAsked(t *testing.T) {
	b := bookNaming(append([]Payment{at("cash", "1")}, manyAt("a")...)...)
	b.AssignEndpoint(true, now)
	equal(t, "payment.url is asked", b.Endpoint != nil, true)
}

func TestAnEndpointsAnswerDoesNotCoverALaterAttempt(t *testing.T) {
	b := bookNaming(at("cash", "1"))
	b.AssignEndpoint(true, now)
	b.Record(b.Endpoint, IsClosed, now, patience)
	equal(t, "asked again for nothing", b.AssignEndpoint(true, now), false)
	b.Name(at("cash", "2"), now)
	b.AssignEndpoint(true, now)
	equal(t, "the question", b.Endpoint.State, Payable)
}

func TestOnlyAnEndedOrderGivesUpOnAnAttempt(t *testing.T) {
	for name, c := range map[string]struct {
		ended   bool
		verdict Verdict
		want    State
	}{
		"open, no answer":  {false, NoVerdict, Payable},
		"open, not found":  {false, NotFound, Payable},
		"ended, no answer": {true, NoVerdict, Abandoned},
		"ended, not found": {true, NotFound, Closed},
	} {
		b := bookNaming(at("a", "1"))
		b.Paid = c.ended
		a := &b.Attempts[0]
		for range MaxCloses - 1 {
			b.Record(a, c.verdict, a.Due, patience)
		}
		equal(t, name+", before the last try", a.State, Payable)
		if tried := a.Due.Sub(now); tried < 47*time.Hour {
			t.Errorf("%s: the tries last for only %s", name, tried)
		}
		b.Record(a, c.verdict, a.Due, patience)
		equal(t, name, a.State, c.want)
		equal(t, name+", replayed", b.RetryAbandoned(now), c.want == Abandoned)
	}
}

func TestAVerdictEndsARunOfFailures(t *testing.T) {
	b := bookNaming(at("a", "1"))
	a := &b.Attempts[0]
	for range patience.MaxChecks {
		equal(t, "out of tries", a.OutOfTries, false)
		b.Record(a, NoVerdict, now, patience)
	}
	equal(t, "out of tries", a.OutOfTries, true)
	b.Record(a, IsPending, now, patience)
	equal(t, "out of tries after an answer", a.OutOfTries, false)
	equal(t, "the next question", a.Due, now.Add(patience.ProcessingWait))
}

func TestAPageThatIsNotFoundIsAskedAboutOnceMoreWhenItExpires(t *testing.T) {
	b := bookNaming(at("a", "1"))
	b.PayableUntil = now.Add(time.Minute)
	a := &b.Attempts[0]
	// The question was asked in time, and its answer is recorded after the page has expired.
	b.Record(a, NotFoundAndExpiring, now.Add(time.Hour), patience)
	equal(t, "the attempt", a.State, LeftOpen)
	equal(t, "the next question", a.Due, b.PayableUntil)
	b.Record(a, NotFoundAndExpiring, now.Add(time.Hour), patience)
	equal(t, "the attempt", a.State, Closed)
}

func TestAPaymentUnderTheShopsOwnNameStandsForOneAttempt(t *testing.T) {
	first := at("a", "1")
	second := at("b", "2")
	paidAs := func(p Payment) Book {
		b := bookNaming(first, second)
		b.Count(b.Complete(Receipt{Payment: p}))
		b.Paid = true
		return b
	}
	b := paidAs(at("", "receipt-7").of(5000))
	equal(t, "the present attempt", b.MayHaveCounted(&b.Attempts[1], second.of(5000)), true)
	equal(t, "a replaced one", b.MayHaveCounted(&b.Attempts[0], first.of(5000)), true)
	equal(t, "another amount", b.MayHaveCounted(&b.Attempts[1], second.of(4000)), false)

	b.Record(&b.Attempts[0], IsPaid, now, patience)
	equal(t, "the same one again", b.MayHaveCounted(&b.Attempts[0], first.of(5000)), true)
	equal(t, "a second one that is paid", b.MayHaveCounted(&b.Attempts[1], second.of(5000)), false)

	b = paidAs(at("b", "receipt-7").of(5000))
	equal(t, "one at another provider", b.MayHaveCounted(&b.Attempts[0], first.of(5000)), false)
	b = paidAs(second.of(5000))
	equal(t, "beside one that was paid by its name", b.MayHaveCounted(&b.Attempts[0], first.of(5000)), false)
}

func TestAPaymentThatGivesOnlyTheOrdersIDMustFitIt(t *testing.T) {
	other := at("a", "other")
	for name, c := range map[string]struct {
		payment  Payment
		checkout Checkout
		want     Status
	}{
		"what is due":           {other.of(5000), Checkout{}, StatusCounted},
		"that, with a discount": {other.of(3500), Checkout{Discount: 1500}, StatusCounted},
		"another sum":           {other.of(9900), Checkout{}, StatusUnmatched},
		"nothing to pay":        {other.of(0), Checkout{Free: true}, StatusUnmatched},
		"no sum at all":         {other, Checkout{}, StatusUnmatched},
	} {
		_, status := bookNaming(at("a", "1")).Judge(c.payment, Report{Checkout: c.checkout, OrderID: "o"}, nil)
		equal(t, name, status, c.want)
	}
}

func TestAPaymentThatThereIsNoRoomToRememberIsStillADoubt(t *testing.T) {
	b := bookNaming()
	for i, p := range manyAt("a") {
		b.LeaveUnclaimed(p, StatusUnmatched, now)
		b.Unclaimed[i].Waived = true
	}
	b.LeaveUnclaimed(at("a", "one more"), StatusUnmatched, now)
	equal(t, "payments", len(b.Unclaimed), MaxPayments)
	equal(t, "a doubt", slices.ContainsFunc(b.Unclaimed, func(u Unclaimed) bool { return !u.Waived }), true)
}
