package order

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/order/expiry"
	"github.com/lapse/lapse/pkg/internal/order/ledger"
)

func decode[T any](t *testing.T, text []byte) *T {
	t.Helper()
	value := new(T)
	if err := json.Unmarshal(text, value); err != nil {
		t.Fatal(err)
	}
	return value
}

// readBack gives an order as it would be read from its row.
func readBack(t *testing.T, o *Order, state StoredState) *Order {
	t.Helper()
	text, err := json.Marshal(state)
	if err != nil {
		t.Fatal(err)
	}
	row := *o
	row.State = State{}
	row.Phase = nil
	row.Ledger = ledger.Ledger{Refunds: o.Ledger.Refunds}
	row.Restore(decode[StoredState](t, text), false)
	return &row
}

func noticeOf(reference string, amount int64, checkout ledger.Checkout) Input {
	payment := &ledger.Payment{Provider: "stripe", Reference: reference, Amount: &amount}
	report := &ledger.Report{Checkout: checkout}
	return Input{Op: Action{Name: "pay", Payment: payment, Report: report}, Source: FromProvider}
}

// situations each take an order of 50.00 that names the payment p0 somewhere.
var situations = []struct {
	name    string
	guarded bool
	reach   func(*sim)
}{
	{"running", false, func(*sim) {}},
	{"with replaced attempts", false, func(s *sim) { s.do(switchTo("p1"), switchTo("p2")) }},
	{"part paid", false, func(s *sim) { s.do(noticeOf("p0", 2000, ledger.Checkout{})) }},
	{"paid", false, func(s *sim) { s.do(noticeOf("p0", 5000, ledger.Checkout{Whole: true})) }},
	{"timed out", false, func(s *sim) {
		s.at(time.Hour).do(wake)
		s.do(s.verdict(ledger.IsClosed))
	}},
	{"with more attempts than format 2 keeps", true, func(s *sim) {
		for i := range maxReplacedInFormat2 {
			s.do(switchTo(fmt.Sprint("other-", i)))
		}
	}},
	{"paid with a discount", true, func(s *sim) { s.do(noticeOf("p0", 3500, ledger.Checkout{Discount: 1500})) }},
	{"with a short checkout", true, func(s *sim) { s.do(noticeOf("p0", 3500, ledger.Checkout{Whole: true})) }},
	{"with an unmatched payment", true, func(s *sim) { s.do(noticeOf("other", 700, ledger.Checkout{})) }},
	{"paid, and closing another attempt", true, func(s *sim) { s.do(switchTo("p1"), pay("p1")) }},
	{"cancelled, and closing its payment", true, func(s *sim) { s.do(act("cancel")) }},
	{"asking", true, func(s *sim) { s.at(time.Hour).do(wake) }},
	{"asking payment.url", true, func(s *sim) {
		s.Providers = nil
		s.PaymentCheck = true
		s.at(time.Hour).do(wake)
	}},
	{"held for its check", true, (*sim).failChecks},
	{"released from its check", true, func(s *sim) {
		s.failChecks()
		s.do(release)
	}},
	{"released from an event", true, func(s *sim) {
		s.caseOf("o").Unapplied = []string{"pay"}
		s.at(time.Hour).do(wake, release)
	}},
}

func (s *sim) failChecks() {
	s.at(time.Hour).do(wake)
	for range s.MaxChecks {
		s.do(s.verdict(ledger.NoVerdict))
	}
}

func TestAnOrderIsReadBackAsItWasStored(t *testing.T) {
	for _, c := range situations {
		t.Run(c.name, func(t *testing.T) {
			s := atStripe(t, "purchase")
			s.do(Input{Op: Update{Amount: new(int64(5000))}})
			c.reach(s)
			o := s.order()
			equal(t, "the order", readBack(t, o, o.Stored()), o)
			equal(t, "guarded", o.Guarded(), c.guarded)
			if c.guarded {
				return
			}
			// The last release may write this order, which drops Ending.
			stored := o.Stored()
			stored.Ending = nil
			rewritten := readBack(t, o, stored)
			rewritten.Ledger.AssignProviders(s.Providers)
			equal(t, "its view in format 2", rewritten.View(nil, s.Now), o.View(nil, s.Now))
			equal(t, "its payments in format 2", rewritten.PaymentNames(), o.PaymentNames())
		})
	}
}

func TestFormat2SaysWhatAnOrderWaitsFor(t *testing.T) {
	const row = `"watch":"shop","live":true,"open":true`
	for _, c := range []struct {
		state          string
		wakes, checked bool
		want           string // its phase, reason for being held, doubts and parties
	}{
		{`{}`, true, false, "running  [] []"},
		{`{}`, false, false, "failed  [] []"},
		{`{"timer":{"asks":["stripe"]}}`, false, true, "asking  [] [{provider stripe}]"},
		{`{"timer":{}}`, false, true, "asking  [] [{payment-check }]"},
		{`{"timer":{"asks":["alipay","stripe"]},"pay":{"replaced":[{"provider":"alipay"}]}}`, false, true,
			"asking  [] [{provider alipay} {provider stripe}]"},
		{`{"timer":{"asks":["stripe"],"set_aside":["payment_check_failed"]}}`, true, true, "running  [] []"},
		{`{"timer":{"overdue":true}}`, false, false, "held  [] []"},
		{`{"timer":{"overdue":true,"held":"payment_check_failed"}}`, false, false, "held payment_check_failed [] []"},
		{`{"timer":{"overdue":true,"held":"payment_check_failed","asks":["stripe"]}}`, false, true,
			"held payment_check_failed [] [{provider stripe}]"},
		{`{"timer":{"overdue":true,"held":"row_not_paid"},"mirror":{"payment_seen":true,` + row + `}}`, false, false,
			"held row_not_paid [row_not_paid] []"},
		{`{"timer":{"set_aside":["row_not_paid"]},"mirror":{"payment_seen":true,` + row + `}}`, true, false,
			"running  [] []"},
		{`{"pay":{"refunded":["p0"]},"mirror":{"payment_seen":true,` + row + `}}`, true, false,
			"running  [unmatched_payment] []"},
		{`{"pay":{"received":[{"amount":1,"currency":"USD"}]}}`, true, false, "running  [wrong_currency] []"},
		{`{"timer":{"set_aside":["wrong_currency"]},"pay":{"received":[{"amount":1,"currency":"USD"}]}}`, true, false,
			"running  [] []"},
		{`{"mirror":{"closing":{"at":"2026-01-02T03:30:00Z","by":"TIMEOUT"},` + row + `}}`, false, false,
			"closing  [] [{watch shop}]"},
	} {
		o := &Order{
			Deadline: epoch,
			Details:  Details{Currency: "EUR", Payment: &ledger.Payment{Provider: "stripe", Reference: "p0"}},
		}
		if c.wakes {
			o.WakeAt = epoch
		}
		o.Restore(decode[StoredState](t, []byte(c.state)), c.checked)
		parties := []expiry.Party{}
		for _, step := range o.Work() {
			parties = append(parties, step.Party)
		}
		doubts := expiry.MoneyDoubts(o.Book(), o.State.Mirror != nil)
		equal(t, c.state, fmt.Sprintf("%s %s %v %v", o.Phase.Name(), o.HeldReason(), doubts, parties), c.want)
	}
}

func TestANoticeThatWaitsInFormat2IsJudgedLikeAnyOther(t *testing.T) {
	s := atStripe(t, "purchase")
	s.do(Input{Op: Update{Amount: new(int64(5000))}})
	s.do(*decode[Input](t, []byte(`{"op":"action","order_id":"o","request_id":"stripe/evt_1","source":"provider",
		"action":"pay","details":{"payment":{"provider":"stripe","reference":"other","amount":9900}},
		"origin":{"body":""}}`)))
	s.wantStatus("WAIT_PAY")
	equal(t, "the payment", s.view().Payments[0].Status, ledger.StatusUnmatched)
}
