// Package money tests, on the built binaries, how payments are counted, and how they
// are closed at their providers.
package money

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/standin"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/order/expiry"
)

// shop is an installation with one provider.
type shop struct {
	*rig.Rig
	provider *standin.Provider
}

func (s shop) order(id, timeout string, state standin.State) {
	s.T.Helper()
	if state != standin.Unknown {
		s.provider.Set(id, 2590, state)
	}
	payment := fmt.Sprintf(`{"provider":%q,"reference":%q}`, s.provider.Kind, s.provider.Reference(id))
	if s.provider.Reference(id) == id { // which is the default
		payment = fmt.Sprintf(`{"provider":%q}`, s.provider.Kind)
	}
	s.Create(fmt.Sprintf(`{"id":%q,"flow":"purchase","amount_decimal":"25.90","currency":"CNY","timeout":%q,"payment":%s}`, id, timeout, payment))
}

func (s shop) notify(id string, flaw standin.Flaw) rig.Reply {
	body, headers := s.provider.Notice(id, flaw)
	return s.Do(http.MethodPost, "/v1/providers/"+string(s.provider.Kind)+"/notices", body, headers...)
}

func (s shop) wantPaidOnce(id string) {
	s.T.Helper()
	o := s.AwaitStatus(id, "PAID")
	rig.Equal(s.T, "payments, amount paid and refunds", []int{len(o.Payments), int(*o.AmountPaid), len(s.Refunds(id))}, []int{1, 2590, 0})
}

var quickRetries = rig.Env{"LAPSE_RETRY_BACKOFF": "20ms", "LAPSE_PAYMENT_MAX_CHECKS": "2", "LAPSE_PAYMENT_PROCESSING_WAIT": "100ms"}

func withProviders(settings ...string) rig.Env {
	return rig.Env{"LAPSE_PAYMENT_PROVIDERS": "[" + strings.Join(settings, ",") + "]"}
}

func TestEachProviderWithSettingsAlone(t *testing.T) {
	t.Parallel()
	for _, kind := range standin.Kinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			provider := standin.Start(kind)
			t.Cleanup(provider.Close)
			r := rig.Start(t, quickRetries, withProviders(provider.Settings()))
			for _, step := range providerSteps {
				r.Step(step.name, func(_ *testing.T, r *rig.Rig) { step.test(shop{r, provider}) })
			}
			r.MustRun(nil, "reconcile")
		})
	}
}

var providerSteps = []struct {
	name string
	test func(shop)
}{
	{"an abandoned payment is closed and can no longer be paid", func(s shop) {
		s.order("left&a=b", "1ms", standin.Payable)
		s.AwaitStatus("left&a=b", "CANCELLED")
		rig.Equal(s.T, "the buyer's try", s.provider.Pay("left&a=b"), false)
	}},
	{"a payment that beats the close pays the order", func(s shop) {
		s.order("race", "1ms", standin.Racing)
		s.wantPaidOnce("race")
		rig.Equal(s.T, "its notice", s.notify("race", standin.Genuine).Status, http.StatusOK)
		s.wantPaidOnce("race")
	}},
	{"a lost notice is rescued", func(s shop) {
		s.order("lost", "1ms", standin.Paid)
		s.wantPaidOnce("lost")
	}},
	{"a payment under way is waited for", func(s shop) {
		s.order("slow", "1ms", standin.Processing)
		rig.Eventually(s.T, "a first answer", func() bool { return s.Order("slow").Version > 1 || s.Order("slow").HeldReason != "" })
		s.provider.Pay("slow")
		s.wantPaidOnce("slow")
	}},
	{"a part payment is refunded when the order ends", func(s shop) {
		s.order("part", "1h", standin.Payable)
		s.provider.Set("part", 100, standin.Paid)
		rig.Call[order.View](s.Client, http.MethodPut, "/v1/orders/part/deadline", `{"timeout":"1ms"}`)
		if s.provider.Kind == standin.Checkout { // which shows the buyer its sum as the whole price
			s.AwaitHeld("part", expiry.ShortPayment)
			s.MustRun(nil, "release", "part")
		}
		s.AwaitStatus("part", "CANCELLED")
		rig.Equal(s.T, "refunds", s.Refunds("part"), []string{"part_payment 100"})
	}},
	{"only a genuine notice of a payment pays, and only once", func(s shop) {
		s.order("told", "1h", standin.Payable)
		rig.Equal(s.T, "a notice of no payment", s.notify("told", standin.Genuine).Status, http.StatusOK)
		s.provider.Pay("told")
		for _, flaw := range []standin.Flaw{standin.Forged, standin.Stale} {
			rig.Equal(s.T, "a flawed notice", s.notify("told", flaw).Status, http.StatusUnauthorized)
		}
		s.notify("told", standin.OtherMerchant)
		rig.Equal(s.T, "version", s.Order("told").Version, 1)
		for range 2 {
			reply := s.notify("told", standin.Genuine)
			want := map[standin.Kind]string{standin.Alipay: "success", standin.WeChat: `{"code":"SUCCESS"}`}[s.provider.Kind]
			rig.Equal(s.T, "the reply", fmt.Sprint(reply.Status, string(reply.Body)), "200"+cmp.Or(want, `{"received":true}`))
			rig.Equal(s.T, "version", s.Order("told").Version, 2)
		}
		s.wantPaidOnce("told")
	}},
	{"a notice that comes before its order is kept", func(s shop) {
		s.provider.Set("early", 2590, standin.Paid)
		rig.Equal(s.T, "the reply", s.notify("early", standin.Genuine).Status, http.StatusOK)
		s.order("early", "1h", standin.Unknown)
		s.wantPaidOnce("early")
	}},
	{"any cancel closes the payment, or refunds it", func(s shop) {
		s.order("quit", "1h", standin.Payable)
		s.order("quit-late", "1h", standin.Racing)
		s.provider.Fail(http.StatusBadGateway, "")
		before := s.provider.Calls()
		s.Act("quit", "cancel", "")
		s.Act("quit-late", "cancel", "")
		rig.Eventually(s.T, "failed tries", func() bool { return s.provider.Calls() > before+2 })
		s.provider.Fail(0, "")
		rig.Eventually(s.T, "the closes", func() bool { return !s.Order("quit").PaymentCheck && !s.Order("quit-late").PaymentCheck })
		rig.Equal(s.T, "the payment", s.provider.State("quit"), standin.Closed)
		s.notify("quit-late", standin.Genuine)
		rig.Equal(s.T, "refunds", append(s.Refunds("quit"), s.Refunds("quit-late")...), []string{"late_payment 2590"})
	}},
	{"an attempt that was replaced is closed too", func(s shop) {
		s.provider.Set("first", 2590, standin.Payable)
		s.Create(fmt.Sprintf(`{"id":"first","flow":"purchase","payment":{"provider":%q,"reference":%q}}`, s.provider.Kind, s.provider.Reference("first")))
		s.provider.Set("second", 2590, standin.Payable)
		rig.Call[order.View](s.Client, http.MethodPatch, "/v1/orders/first",
			fmt.Sprintf(`{"payment":{"provider":%q,"reference":%q}}`, s.provider.Kind, s.provider.Reference("second")))
		rig.Call[order.View](s.Client, http.MethodPut, "/v1/orders/first/deadline", `{"timeout":"1ms"}`)
		s.AwaitStatus("first", "CANCELLED")
		rig.Equal(s.T, "the attempts", []standin.State{s.provider.State("first"), s.provider.State("second")}, []standin.State{standin.Closed, standin.Closed})
	}},
	{"an outage holds only its own orders, and they go on by themselves", func(s shop) {
		s.provider.Fail(http.StatusServiceUnavailable, "")
		s.order("down-paid", "1ms", standin.Paid)
		s.order("down-left", "1ms", standin.Payable)
		s.AwaitHeld("down-paid", expiry.CheckFailed)
		s.AwaitHeld("down-left", expiry.CheckFailed)
		s.AwaitStatus(s.Create(`{"flow":"purchase","timeout":"1ms"}`).ID, "CANCELLED")
		s.provider.Fail(0, "")
		s.wantPaidOnce("down-paid")
		s.AwaitStatus("down-left", "CANCELLED")
	}},
	{"a payment that the provider does not know is no verdict", func(s shop) {
		s.order("unknown", "1ms", standin.Unknown)
		s.AwaitHeld("unknown", expiry.CheckFailed)
	}},
}

func TestATradeThatNeverBeganIsUnpaidWherePaymentsExpire(t *testing.T) {
	t.Parallel()
	provider := standin.Start(standin.Alipay)
	t.Cleanup(provider.Close)
	s := shop{rig.Start(t, withProviders(`{"expires_by_deadline":true,`+provider.Settings()[1:])), provider}
	s.order("unscanned", "1ms", standin.Unknown)
	s.AwaitStatus("unscanned", "CANCELLED")
}

func TestAProviderIsLeftAloneForItsRetryAfter(t *testing.T) {
	t.Parallel()
	resting, other := standin.Start(standin.Stripe), standin.Start(standin.WeChat)
	t.Cleanup(resting.Close)
	t.Cleanup(other.Close)
	r := rig.Start(t, quickRetries, withProviders(resting.Settings(), other.Settings()))
	resting.Fail(http.StatusTooManyRequests, "3600")
	shop{r, resting}.order("a", "1ms", standin.Payable)
	rig.Eventually(t, "a first call", func() bool {
		return r.Count(`SELECT count(*) FROM orders WHERE state::text LIKE '%no verdict%'`) == 1
	})
	shop{r, resting}.order("b", "1ms", standin.Payable)
	for _, id := range []string{"c", "d", "e"} {
		shop{r, other}.order(id, "1ms", standin.Payable)
		r.AwaitStatus(id, "CANCELLED")
	}
	rig.Equal(t, "calls", resting.Calls(), 1)
}

func TestKeysAreCheckedAndNeverShown(t *testing.T) {
	t.Parallel()
	provider := standin.Start(standin.Stripe)
	t.Cleanup(provider.Close)
	const wrong = "sk_test_anotheraccount"
	r := rig.New(t, quickRetries, withProviders(strings.Replace(provider.Settings(), standin.StripeKey, wrong, 1)))
	api, consumer := r.StartAPI(), r.StartConsumer()
	shop{r, provider}.order("o", "1ms", standin.Payable)
	r.AwaitHeld("o", expiry.CheckFailed)
	shown := api.Output() + consumer.Output() + r.MustRun(nil, "config", "check") + string(r.Do(http.MethodGet, "/order?id=o", "").Body)
	for field, entry := range map[string]string{
		"key":         `{"name":"a","type":"stripe","key":"pk_test_anotheraccount"}`,
		"private_key": `{"name":"a","type":"alipay","app_id":"1","private_key":"anotheraccount"}`,
		"api_key":     `{"name":"a","type":"wechat","api_key":"anotheraccount"}`,
	} {
		p, status := r.Run(withProviders(entry), "config", "check")
		if shown += p.Output(); status == 0 || !strings.Contains(p.Output(), "payment.providers[0]."+field) {
			t.Errorf("a malformed %s: exit %d, %s", field, status, p.Output())
		}
	}
	if !strings.Contains(shown, "it answered 401") || strings.Contains(shown, "anotheraccount") {
		t.Errorf("want the refusal without the key:\n%s", shown)
	}
}
