package order

import (
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/order/ledger"
)

func (s *sim) refunds() (due []string) {
	for _, e := range s.events(EventRefundRequired) {
		due = append(due, e.Refund.Reason+" "+e.Refund.Payment.Reference)
	}
	return due
}

func TestUntilTheCancelCommitsPayWins(t *testing.T) {
	s := newSim(t)
	s.do(create("purchase"))
	s.at(time.Hour).do(pay(""))
	s.expect(Duplicate, wake)
	s.wantStatus("PAID")
}

func TestEachExtraPaymentIsRefundedOnce(t *testing.T) {
	for _, c := range []struct {
		name      string
		own       string // the reference given at creation
		cancelled bool
		pays      []string
		want      []string
	}{
		{"the same payment again", "", false, []string{"p1", "p1", ""}, nil},
		{"unnamed, then named", "", false, []string{"", "p1", "p1"}, nil},
		{"another than was planned", "p0", false, []string{"p1", "p1"}, nil},
		{
			"second and third",
			"",
			false,
			[]string{"p1", "p2", "p2", "p3", "p1"},
			[]string{"second_payment p2", "second_payment p3"},
		},
		{"unnamed is the order's own", "p0", false, []string{"", "p0", "p1"}, []string{"second_payment p1"}},
		{"late, three times", "p0", true, []string{"", "p0", ""}, []string{"late_payment p0"}},
		{
			"late under two references",
			"",
			true,
			[]string{"p1", "p2", "p1"},
			[]string{"late_payment p1", "late_payment p2"},
		},
		{"late and unnamed", "", true, []string{"", ""}, []string{"late_payment "}},
		{"late, then repeated unnamed", "", true, []string{"p1", ""}, []string{"late_payment p1"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := shop(t)
			s.do(create("purchase", twoOfA).paying(c.own))
			onHand := int64(8)
			if c.cancelled {
				s.do(act("cancel"))
				onHand = 10
			}
			for _, reference := range c.pays {
				if c.cancelled {
					s.refuse(LatePayment, pay(reference).event("same event"))
				} else if err := s.try(pay(reference)).Err; err != nil {
					t.Fatal(err)
				}
			}
			equal(t, "refunds", s.refunds(), c.want)
			equal(t, "version", s.order().Version, 2)
			s.wantStock("A", onHand, 0)
		})
	}
}

func TestReactivation(t *testing.T) {
	lapsed := func(holds ...Hold) *sim {
		s := shop(t)
		s.policies(Policy{Flow: "purchase", Terms: Terms{OnLatePayment: "reactivate"}})
		s.do(create("purchase", twoOfA).holding(holds...))
		s.at(time.Hour).do(wake)
		return s
	}
	s := lapsed()
	s.do(pay("p1"))
	s.expect(Duplicate, pay("p1"))
	s.wantStatus("PAID")
	s.wantStock("A", 8, 0)
	equal(t, "event", s.last().Event, EventReopened)
	equal(t, "retaken", s.last().Retaken, []Hold{{HoldStock, "A", 2}})
	equal(t, "refunds", s.refunds(), nil)

	s = lapsed(coupon)
	s.refuse(LatePayment, pay("p1"))
	s.wantStock("A", 10, 0)

	s = lapsed()
	s.Stock["A"].OnHand = 1
	s.refuse(LatePayment, pay("p1"))
	s.Stock["A"].OnHand = 10
	s.refuse(LatePayment, pay("p1"))
	equal(t, "refunds", s.refunds(), []string{"late_payment p1"})
}

func TestRefundedMoneyDoesNotPayAReopenedOrder(t *testing.T) {
	s := newSim(t)
	s.do(create("purchase"), act("cancel"))
	s.refuse(LatePayment, pay("p1"))
	s.do(reopen)
	s.refuse(LatePayment, pay("p1"))
	s.do(pay("p2"))
	equal(t, "refunds", s.refunds(), []string{"late_payment p1"})
}

// checking gives an order whose payment check has just begun.
func checking(t *testing.T) *sim {
	s := shop(t)
	s.PaymentCheck = true
	s.do(create("purchase", twoOfA).paying("p0"))
	s.at(30 * time.Minute).do(Input{Op: Wake{}, Source: FromScan})
	s.wantStatus("WAIT_PAY")
	return s
}

// answer is a verdict on the first step that an order waits for, if it waits for any.
func answer(o *Order, v ledger.Verdict) Answer {
	a := Answer{Verdict: v}
	if steps := o.Work(); len(steps) > 0 {
		a.Step = steps[0]
	}
	return a
}

func (s *sim) verdict(v ledger.Verdict) Input {
	return Input{Op: answer(s.order(), v), Source: FromTimer}
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		verdict      ledger.Verdict
		status       string
		deadline     time.Duration
		onHand, held int64
	}{
		{ledger.IsClosed, "CANCELLED", none, 10, 0},
		{ledger.IsPaid, "PAID", none, 8, 0},
		{ledger.IsPending, "WAIT_PAY", 35 * time.Minute, 10, 2},
	} {
		t.Run(string(c.verdict), func(t *testing.T) {
			s := checking(t)
			in := s.verdict(c.verdict)
			s.do(in)
			s.expect(Duplicate, in)
			s.wantStatus(c.status)
			s.wantDeadline(c.deadline)
			s.wantStock("A", c.onHand, c.held)
			equal(t, "source", s.last().Source, FromScan)
		})
	}
}

func TestAVerdictOnAnEarlierDeadlineDoesNotCancel(t *testing.T) {
	s := checking(t)
	stale := s.verdict(ledger.IsClosed)
	s.do(s.verdict(ledger.IsPending))
	s.expect(Duplicate, stale)
	s.try(retime)
	s.wantDeadline(35 * time.Minute)
	s.at(35 * time.Minute).do(wake)
	s.expect(Duplicate, stale)
	s.do(s.verdict(ledger.IsClosed))
	s.wantStatus("CANCELLED")
}

func TestNoAnswerIsNeverUnpaid(t *testing.T) {
	s := checking(t)
	for failures := range time.Duration(2) {
		s.do(s.verdict(ledger.NoVerdict))
		equal(t, "next check", s.order().Work()[0].Due, s.Now.Add((failures+1)*time.Second))
	}
	equal(t, "overdue events", len(s.events(EventOverdue)), 0)
	s.do(s.verdict(ledger.NoVerdict))
	s.expect(Duplicate, wake, s.verdict(ledger.IsClosed))
	equal(t, "overdue events", len(s.events(EventOverdue)), 1)
	s.wantStatus("WAIT_PAY")

	s.do(moveTo(30*time.Minute), wake)
	equal(t, "checking again", s.view().PaymentCheck, true)
}

func TestDuringACheck(t *testing.T) {
	s := checking(t)
	s.refuse(Conflict, moveTo(time.Hour))
	s.refuse(Conflict, retime)
	s.expect(Duplicate, wake)
	s.Paused = Pause{AllFlows}
	unpaid := s.verdict(ledger.IsClosed)
	s.do(unpaid)
	s.expect(Duplicate, unpaid, wake)
	s.wantStatus("WAIT_PAY")
	s.Paused = nil
	s.do(pay("p0"))
	s.expect(Duplicate, unpaid)
	s.wantStatus("PAID")

	s = checking(t)
	paid := s.verdict(ledger.IsPaid)
	s.do(act("cancel"))
	s.refuse(LatePayment, paid)
	s.refuse(LatePayment, pay("p0"))
	equal(t, "refunds", s.refunds(), []string{"late_payment p0"})
}

func TestChecksEndWhenTheOnlyPaymentWasRefunded(t *testing.T) {
	s := checking(t)
	s.do(s.verdict(ledger.IsClosed))
	s.refuse(LatePayment, pay("p0"))
	s.do(reopen)
	s.at(time.Hour).do(wake)
	for range s.MaxChecks {
		s.do(s.verdict(ledger.IsPaid))
	}
	s.wantStatus("WAIT_PAY")
	equal(t, "event", s.last().Event, EventOverdue)
}

func TestOnlyAnUnpaidOrderIsChecked(t *testing.T) {
	s := newSim(t)
	s.PaymentCheck = true
	s.do(create("purchase"), pay(""), act("ship"))
	s.at(240 * time.Hour).do(wake)
	s.wantStatus("COMPLETED")
}
