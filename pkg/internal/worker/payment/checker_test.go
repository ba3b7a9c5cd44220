package payment

import (
	"net/http"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/dev/core"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/standin"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/order/expiry"
	"github.com/lapse/lapse/pkg/internal/order/ledger"
)

func TestAPaymentIsClosedAtTheDeadlineAndThenItsOrderIsCancelled(t *testing.T) {
	atEachProvider(t, func(s *shop, kind standin.Kind) {
		p := s.buy(kind, "left", standin.Payable)
		s.after(timeToPay - time.Minute)
		rig.Equal(t, "calls before the deadline", p.standIn.Calls(), 0)
		s.after(time.Minute)
		p.wantClosedAtProvider()
		p.wantCancelled("")
	})
}

func TestABuyerWhoPaysBeforeOrDuringTheCloseKeepsTheOrder(t *testing.T) {
	atEachProvider(t, func(s *shop, kind standin.Kind) {
		unannounced := s.buy(kind, "unannounced", standin.Paid)
		racing := s.buy(kind, "racing", standin.Racing)
		s.after(timeToPay)
		unannounced.wantPaidOnce()
		racing.wantPaidOnce()
		racing.notify()
		racing.wantPaidOnce()
	})
}

func TestAPaymentThatIsUnderWayIsWaitedFor(t *testing.T) {
	atEachProvider(t, func(s *shop, kind standin.Kind) {
		p := s.buy(kind, "slow", standin.Processing)
		s.after(timeToPay)
		p.wantWaiting()
		p.standIn.Pay(p.id)
		s.after(core.ProcessingWait)
		p.wantPaidOnce()
	})
}

func TestAPendingPaymentIsAskedAboutAgainOnlyAfterTheProcessingWait(t *testing.T) {
	s := newShop(t, nil, standin.Stripe)
	p := s.buy(standin.Stripe, "slow", standin.Processing)
	s.after(timeToPay)
	p.standIn.Set(p.id, amount, standin.Closed)
	s.after(core.ProcessingWait - time.Minute)
	p.wantWaiting()
	s.after(time.Minute)
	p.wantCancelled("")
}

func TestAPartPaymentIsRefundedWhenItsOrderEnds(t *testing.T) {
	atEachProvider(t, func(s *shop, kind standin.Kind) {
		p := s.buy(kind, "part", standin.Payable)
		p.standIn.Set(p.id, 100, standin.Paid)
		s.after(timeToPay)
		// A Checkout Session shows the buyer its sum as the whole price, so a person must decide.
		if kind == standin.Checkout {
			p.wantHeld(expiry.ShortPayment)
			s.Apply(p.id, order.Release{})
			s.after(time.Second)
		}
		p.wantCancelled("part_payment 100")
	})
}

func TestAfterAnyCancelThePaymentIsClosedOrRefundedInSpiteOfAnOutage(t *testing.T) {
	atEachProvider(t, func(s *shop, kind standin.Kind) {
		unpaid := s.buy(kind, "unpaid", standin.Payable)
		racing := s.buy(kind, "racing", standin.Racing)
		standIn := unpaid.standIn
		standIn.Fail(http.StatusBadGateway, "")
		s.Apply(unpaid.id, order.Action{Name: "cancel"})
		s.Apply(racing.id, order.Action{Name: "cancel"})
		s.after(time.Second)
		s.after(time.Hour)
		rig.Equal(t, "failed tries", standIn.Calls(), 4)

		standIn.Fail(0, "")
		s.after(time.Hour)
		rig.Equal(t, "a check of the unpaid order", s.view(unpaid.id).PaymentCheck, false)
		rig.Equal(t, "a check of the racing order", s.view(racing.id).PaymentCheck, false)
		unpaid.wantClosedAtProvider()
		unpaid.wantCancelled("")
		racing.notify()
		racing.wantCancelled("late_payment 2590")
	})
}

func TestAnAttemptThatWasReplacedIsClosedToo(t *testing.T) {
	atEachProvider(t, func(s *shop, kind standin.Kind) {
		first := s.buy(kind, "first", standin.Payable)
		second := s.startPayment(kind, "second", standin.Payable)
		s.Apply(first.id, order.Update{Payment: second.payment()})
		s.after(timeToPay)
		first.wantCancelled("")
		first.wantClosedAtProvider()
		second.wantClosedAtProvider()
	})
}

func TestATradeThatIsNamedOnlyByAnAliasIsAskedAboutUnderItsOrdersID(t *testing.T) {
	s := newShop(t, nil, standin.Alipay)
	p := s.startPayment(standin.Alipay, "aliased", standin.Paid)
	p.createOrderNaming(&ledger.Payment{Provider: string(standin.Alipay), Aliases: []string{"2026"}})
	s.after(timeToPay)
	p.wantPaidOnce()
}

func TestAnOutageHoldsOnlyItsOwnOrdersAndTheyGoOnByThemselves(t *testing.T) {
	atEachProvider(t, func(s *shop, kind standin.Kind) {
		paid := s.buy(kind, "paid", standin.Paid)
		left := s.buy(kind, "left", standin.Payable)
		withoutProvider := string(kind) + "-cash"
		s.Create(withoutProvider)
		standIn := paid.standIn
		standIn.Fail(http.StatusServiceUnavailable, "")
		for range core.MaxChecks - 1 {
			s.after(time.Hour)
		}
		paid.wantWaiting()
		s.after(time.Hour)
		rig.Equal(t, "queries", standIn.Calls(), 2*core.MaxChecks)
		paid.wantHeld(expiry.CheckFailed)
		left.wantHeld(expiry.CheckFailed)
		rig.Equal(t, "the order without a provider", s.view(withoutProvider).Status, "CANCELLED")

		standIn.Fail(0, "")
		s.after(time.Hour)
		paid.wantPaidOnce()
		left.wantCancelled("")
	})
}

func TestAPaymentThatItsProviderDoesNotKnowHoldsItsOrder(t *testing.T) {
	atEachProvider(t, func(s *shop, kind standin.Kind) {
		p := s.buy(kind, "unknown", standin.Unknown)
		s.afterAllChecks()
		p.wantHeld(expiry.CheckFailed)
	})
}

func TestAPaymentThatNeverBeganIsUnpaidWherePagesExpire(t *testing.T) {
	s := newShop(t, map[string]string{"expires_by_deadline": "true"}, standin.Alipay, standin.WeChat)
	atAlipay := s.buy(standin.Alipay, "unscanned", standin.Unknown)
	atWeChat := s.buy(standin.WeChat, "unscanned", standin.Unknown)
	s.after(timeToPay)
	atAlipay.wantCancelled("")
	atWeChat.wantCancelled("")
}

func TestAProviderIsLeftAloneForItsRetryAfterAndOthersGoOn(t *testing.T) {
	s := newShop(t, nil, standin.Stripe, standin.WeChat)
	first := s.buy(standin.Stripe, "first", standin.Payable)
	first.standIn.Fail(http.StatusTooManyRequests, "3600")
	s.after(timeToPay)
	s.Want(first.id, `SELECT id FROM orders WHERE state::text LIKE '%no verdict%'`)

	second := s.buy(standin.Stripe, "second", standin.Payable)
	elsewhere := s.buy(standin.WeChat, "elsewhere", standin.Payable)
	s.afterAllChecks()
	rig.Equal(t, "calls", first.standIn.Calls(), 1)
	elsewhere.wantCancelled("")
	second.wantWaiting() // a rest uses up no check
}
