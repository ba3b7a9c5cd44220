package order

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/lapse/lapse/pkg/internal/scalar"
)

// Verdict is the answer of a payment check.
type Verdict string

// The verdicts. NoAnswer is never taken as Unpaid.
const (
	Unpaid     Verdict = "unpaid"
	Paid       Verdict = "paid"
	Processing Verdict = "processing"
	NoAnswer   Verdict = "no_answer"
)

// FromProvider is the source of a payment that a provider's own notice told of.
const FromProvider Source = "provider"

// Endpoint stands for payment.url among the parties to a check.
const Endpoint = ""

// CheckResult resumes a timeout with the answer of its payment check, or ends the
// closing of a cancelled order's payment.
type CheckResult struct {
	// Verdict says whether more can be paid. Paid, with no Payments, pays it all.
	Verdict  Verdict
	Payments []Payment
	Answers  []Answer
	// Checked and Attempt are the deadline and the payment that the check was made for.
	// Once the order has another of either, only a payment still counts.
	Checked time.Time
	Attempt Payment
}

// Answer is a provider's last word on a payment.
type Answer struct {
	Provider  string    `json:"provider"`
	Reference string    `json:"reference,omitempty"`
	Said      string    `json:"said"`
	At        time.Time `json:"at"`
}

// Attempt is the payment that the order names, if any.
func (o *Order) Attempt() Payment { return cmp.Or(o.Details.Payment, &Payment{}).identity() }

// Attempts lists the payments that the buyer has started at a provider, the present one first.
func (o *Order) Attempts(provider string) []Payment {
	return slices.DeleteFunc(append([]Payment{o.Attempt()}, o.State.Pay.Replaced...), func(p Payment) bool {
		return !strings.EqualFold(p.Provider, provider)
	})
}

// MerchantNumber is what a provider knows the order by, unless its payment has a reference.
func (o *Order) MerchantNumber() string {
	if m := o.State.Mirror; m != nil {
		return strings.TrimPrefix(o.ID, m.Prefix)
	}
	return o.ID
}

// Parties lists who is to be asked in the check under way.
func (o *Order) Parties() []string {
	if asks := o.State.Timer.Asks; asks != nil {
		return asks
	}
	return []string{Endpoint}
}

// providers lists the installation's providers at which the order could be paid.
func (s *step) providers() (names []string) {
	for _, name := range s.Providers {
		if !s.o.State.Mirror.InShadow() && len(s.o.Attempts(name)) > 0 {
			names = append(names, name)
		}
	}
	return names
}

func (s *step) parties() []string {
	names, own := s.providers(), s.o.Attempt().Provider
	if s.PaymentCheck && !s.o.State.Mirror.InShadow() && !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, own) }) {
		names = append(names, Endpoint)
	}
	return names
}

func (s *step) needsPaymentCheck(rule *Timeout) bool {
	return (s.PaymentCheck || s.Providers != nil) && s.flow.endsPayment(rule) && !s.setAside(HeldForCheck) &&
		s.o.State.Timer.Released != HeldForCheck && s.parties() != nil
}

// requestPaymentCheck only records the need: the call is made outside the
// transaction, and comes back as a verdict.
func (s *step) requestPaymentCheck() Result {
	t := &s.o.State.Timer
	s.o.WakeAt, s.o.CheckAt = time.Time{}, s.Now
	t.CheckFor, t.Asks, t.FailedChecks = s.in.Source, s.parties(), 0
	return Result{Outcome: Applied}
}

// closePayments has the providers close what a cancelled order could still be paid by.
func (s *step) closePayments() {
	if asks := s.providers(); asks != nil && !s.o.State.Pay.Paid {
		s.o.CheckAt, s.o.State.Timer.Asks = s.Now, asks
	}
}

func (op CheckResult) decide(s *step) Result {
	o, t := s.o, &s.o.State.Timer
	awaited := func() bool { return !o.CheckAt.IsZero() && o.Deadline.Equal(op.Checked) }
	s.in.Source = cmp.Or(t.CheckFor, s.in.Source)
	s.keepAnswers(op.Answers)
	// Money that was sent for refund, or is not enough, pays for nothing. Then "paid"
	// counts as no verdict, or the question would be asked for ever.
	if result := op.pay(s); !awaited() {
		return result
	}
	s.c.Dirty = true
	rule := s.timeoutRule()
	switch {
	case o.cancelled():
		return s.afterClosing(op.Verdict)
	case !reflect.DeepEqual(op.Attempt, o.Attempt()) && s.parties() != nil:
		return s.requestPaymentCheck()
	case op.Verdict == Processing:
		o.CheckAt, t.CheckFor, t.Asks, t.FailedChecks, t.RemindBefore = time.Time{}, "", nil, 0, 0
		t.Own = true // so that a retime does not take the time back
		s.schedule(after(s.Now, scalar.Duration(s.ProcessingWait)))
		return s.amend(ActionExtend)
	case op.Verdict != Unpaid || rule == nil:
		return s.askAgain()
	case s.Paused.Stops(o.Flow):
		o.CheckAt = s.Now
		return Result{Outcome: Duplicate}
	}
	t.Overdue, t.Held = false, ""
	return s.timeOut(rule)
}

// pay applies the payments that the check found.
func (op CheckResult) pay(s *step) Result {
	result, pay := Result{Outcome: Duplicate}, s.flow.withEffect(EffectPay)
	if pay == nil {
		return result
	} else if op.Verdict == Paid && len(op.Payments) == 0 {
		return Action{Name: pay.Name}.decide(s)
	}
	for _, p := range op.Payments {
		if next := (Action{Name: pay.Name, Payment: &p}).decide(s); result.Outcome != Applied {
			result = next
		}
	}
	s.action = Action{}
	return result
}

func (s *step) keepAnswers(answers []Answer) {
	state := &s.o.State.Pay
	for _, a := range answers {
		a.At, s.c.Dirty = s.Now, true
		state.Answers = append(slices.DeleteFunc(slices.Clone(state.Answers), func(old Answer) bool {
			return old.Provider == a.Provider && old.Reference == a.Reference
		}), a)
	}
}

// askAgain holds the order once its checks are used up. A provider is still asked
// after that, so that its orders go on by themselves when it is back.
func (s *step) askAgain() Result {
	o, t := s.o, &s.o.State.Timer
	failed, source := t.FailedChecks+1, t.CheckFor
	if failed >= s.MaxChecks && t.Held != HeldForCheck {
		if result := s.leaveOverdue(HeldForCheck); o.Parties()[0] == Endpoint {
			return result
		}
	}
	t.FailedChecks, t.CheckFor = failed, source
	o.CheckAt = after(s.Now, scalar.Duration(s.checkBackoff(failed)))
	return Result{Outcome: Applied}
}

// checkBackoff asks a provider twice a minute for the first ten minutes, and then less and less often.
func (s *step) checkBackoff(failed int) time.Duration {
	if s.o.Parties()[0] == Endpoint {
		return s.Backoff(failed)
	}
	return min(s.Backoff(min(failed, 20)), 30*time.Second) + min(time.Duration(max(failed-20, 0))*20*time.Second, 15*time.Minute)
}

// maxCloses is two days of tries, which outlasts the providers' payment pages.
const maxCloses = 240

func (s *step) afterClosing(verdict Verdict) Result {
	o, t := s.o, &s.o.State.Timer
	switch {
	case verdict == Processing:
		o.CheckAt = after(s.Now, scalar.Duration(s.ProcessingWait))
	case verdict == NoAnswer && t.FailedChecks < maxCloses:
		t.FailedChecks++
		o.CheckAt = after(s.Now, scalar.Duration(s.checkBackoff(t.FailedChecks)))
	default:
		o.CheckAt, t.Asks, t.FailedChecks = time.Time{}, nil, 0
	}
	return Result{Outcome: Applied}
}
