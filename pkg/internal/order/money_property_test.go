package order

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lapse/lapse/pkg/internal/order/ledger"
)

// Each notice gives some of its payment's names. Two that share none are two payments
// until a third shows otherwise, so the whole truth comes last.
func TestEachPaymentIsCountedOnceOrRefundedOnce(t *testing.T) {
	flows := newSim(t).Flows
	ends := map[string]int{}
	rapid.Check(t, func(t *rapid.T) {
		s := simOf(t, flows)
		s.PaymentCheck = true
		s.do(create("purchase").with(func(f *storedInput) {
			f.Details.Amount = new(int64(1000))
			f.Details.Currency = "EUR"
		}))
		payments := make([]ledger.Payment, rapid.IntRange(1, 3).Draw(t, "payments"))
		for i := range payments {
			payments[i] = ledger.Payment{
				Provider:  oneOf(t, "provider", "x", "y"),
				Reference: fmt.Sprint("pi", i),
				Aliases:   []string{fmt.Sprint("ch", i)},
				Amount:    new(oneOf[int64](t, "amount", 300, 700, 1000)),
				Currency:  oneOf(t, "currency", "", "EUR", "EUR", "JPY"),
			}
		}
		names := oneOf(t, "split names", []string{"both", "reference"}, []string{"both", "reference", "alias"})
		for range 14 {
			p := oneOf(t, "payment", payments...)
			switch oneOf(t, "names", names...) {
			case "reference":
				p.Aliases = nil
			case "alias":
				p.Reference = p.Aliases[0]
				p.Aliases = nil
			}
			check := answer(s.order(), oneOf(t, "verdict", ledger.IsClosed, ledger.IsClosed, ledger.NoVerdict))
			found := check
			found.Verdict = ledger.IsPaid
			found.Payment = &p
			s.Now = s.Now.Add(oneOf(t, "time passing", 0, time.Hour))
			s.Clear = s.Now
			s.try(Input{OrderID: "o", Op: oneOf[Op](t, "input",
				Action{Name: "pay", Payment: &p}, found, check, check, Wake{}, Wake{},
				Action{Name: "cancel"}, Release{}, Reopen{}, Reopen{AcceptPayment: true})})
		}
		for _, p := range payments {
			s.try(Input{OrderID: "o", Op: Action{Name: "pay", Payment: &p}})
		}
		s.try(act("cancel"))

		v := s.view()
		for _, p := range payments {
			counted := 0
			refunded := 0
			for _, shown := range v.Payments {
				if shown.Is(p) && shown.Status == ledger.StatusCounted {
					counted++
				}
			}
			for _, e := range s.caseOf("o").Entries {
				if r := e.Refund; r != nil && !r.Withdrawn && r.Payment.Is(p) && *r.Amount == *p.Amount {
					refunded++
				}
			}
			if counted+refunded != 1 || counted == 1 && v.Status != "PAID" {
				t.Fatalf("in %s, %s is counted %d times and refunded %d times: %+v",
					v.Status, p.Reference, counted, refunded, v.Payments)
			}
		}
		ends[v.Status]++
		if v.Status == "PAID" && *v.AmountPaid < 1000 && len(names) == 2 {
			t.Fatalf("paid with %d", *v.AmountPaid)
		}
	})
	if ends["PAID"] == 0 || ends["CANCELLED"] == 0 {
		t.Errorf("the orders ended %v, so the inputs prove too little", ends)
	}
}
