package money

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/standin"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/order/ledger"
)

// market is an installation on a test clock, with Stripe Checkout and with an Alipay
// whose pages expire by the deadline.
type market struct {
	*rig.Rig
	stripe *standin.Provider
	alipay *standin.Provider
}

func (m market) at(p *standin.Provider) shop { return shop{m.Rig, p} }

// naming gives the JSON with which an order names a payment at a provider.
func naming(p *standin.Provider, payment string) string {
	return fmt.Sprintf(`{"provider":%q,"reference":%q}`, p.Kind, p.Reference(payment))
}

// order creates an order that names a payment, or with "" none.
func (m market) order(id string, amount int, payment string) {
	m.T.Helper()
	m.Create(fmt.Sprintf(`{"id":%q,"flow":"purchase","amount":%d,"currency":"CNY","payment":%s}`,
		id, amount, cmp.Or(payment, "null")))
}

func (m market) switchTo(id, payment string) {
	m.T.Helper()
	rig.Call[order.View](m.Client, http.MethodPatch, "/v1/orders/"+id, `{"payment":`+payment+`}`)
}

// want compares an order's status, its reason for being held, the money that it counts, and its refunds.
func (m market) want(id, summary string) {
	m.T.Helper()
	o := m.Order(id)
	got := fmt.Sprintf("%s %s paid %d refunds %v", o.Status, o.HeldReason, *o.AmountPaid, m.Refunds(id))
	rig.Equal(m.T, "order "+id, strings.Join(strings.Fields(got), " "), summary)
}

// The steps share one installation and its clock, so each leaves its own orders at rest.
// An advance waits for the consumer's poll at each moment that has work, so a step with
// several cases sets them all up before it advances.
func TestWhenAnOrderMayEnd(t *testing.T) {
	t.Parallel()
	stripe := startStandIn(t, standin.Checkout)
	alipay := startStandIn(t, standin.Alipay)
	providers := withProviders(stripe.Settings(), alipay.SettingsWith(map[string]string{"expires_by_deadline": "true"}))
	retries := rig.Env{"LAPSE_RETRY_BACKOFF": "30s", "LAPSE_PAYMENT_MAX_CHECKS": "50"}
	r := rig.Start(t, rig.NoBroker, rig.TestClock, providers, retries)
	for _, step := range endingSteps {
		r.Step(step.name, func(_ *testing.T, r *rig.Rig) { step.test(market{r, stripe, alipay}) })
	}
	r.MustRun(nil, "reconcile")
}

var endingSteps = []struct {
	name string
	test func(market)
}{
	{"an account that has never found a trade is warned of, until it does", func(m market) {
		isWarned := func() bool {
			return strings.Contains(string(m.Do(http.MethodGet, "/", "").Body), "has never known a payment")
		}
		m.order("unknown", 5000, naming(m.alipay, "unknown"))
		m.Advance("31m")
		rig.Equal(m.T, "a warning", isWarned(), true)
		m.alipay.Set("known", 5000, standin.Payable)
		m.order("known", 5000, naming(m.alipay, "known"))
		m.Advance("31m")
		rig.Equal(m.T, "a warning", isWarned(), false)
	}},
	{"a buyer who switches provider during an outage and pays there keeps the order", func(m market) {
		m.stripe.Set("switch", 5000, standin.Payable)
		m.order("switch", 5000, naming(m.stripe, "switch"))
		m.stripe.Fail(http.StatusBadGateway, "")
		m.Advance("30m5s")
		m.alipay.Set("switch", 5000, standin.Paid)
		m.switchTo("switch", naming(m.alipay, "switch"))
		m.stripe.Fail(0, "")
		m.Advance("5m")
		m.want("switch", "PAID paid 5000 refunds []")
	}},
	{"paying a second attempt closes the first", func(m market) {
		m.stripe.Set("second", 5000, standin.Payable)
		m.order("second", 5000, naming(m.stripe, "second"))
		m.alipay.Set("second", 5000, standin.Paid)
		m.switchTo("second", naming(m.alipay, "second"))
		m.at(m.alipay).notify("second", standin.Genuine)
		m.Advance("1s")
		m.want("second", "PAID paid 5000 refunds []")
		rig.Equal(m.T, "the first attempt", m.stripe.State("second"), standin.Closed)
	}},
	{"a discount counts towards the amount, however Lapse hears of it", func(m market) {
		noticesOf := map[string][]standin.Flaw{
			"no-notice":     nil,
			"session":       {standin.Genuine},
			"intent-first":  {standin.OfIntent, standin.Genuine},
			"intent-only":   {standin.OfIntent},
			"session-first": {standin.Genuine, standin.OfIntent},
		}
		for id, notices := range noticesOf {
			m.stripe.Set(id, 3500, standin.Paid)
			m.stripe.Describe(id, standin.Details{Discount: 1500, ForOrder: id})
			m.order(id, 5000, naming(m.stripe, id))
			for _, kind := range notices {
				m.at(m.stripe).notify(id, kind)
			}
			if slices.Contains(notices, standin.Genuine) {
				m.want(id, "PAID paid 3500 refunds []")
			}
		}
		m.stripe.Set("names-intent", 3500, standin.Paid)
		m.stripe.Describe("names-intent", standin.Details{Discount: 1500})
		m.order("names-intent", 5000, strings.Replace(naming(m.stripe, "names-intent"), "cs_", "pi_", 1))
		m.Advance("31m")
		m.want("names-intent", "PAID paid 3500 refunds []")
		for id := range noticesOf {
			m.want(id, "PAID paid 3500 refunds []")
			rig.Equal(m.T, id+"'s payments", len(m.Order(id).Payments), 1)
		}
	}},
	{"a checkout that is short for no reason holds its order", func(m market) {
		m.stripe.Set("short", 3500, standin.Paid)
		m.order("short", 5000, naming(m.stripe, "short"))
		m.Advance("31m")
		m.want("short", "WAIT_PAY short_payment paid 3500 refunds []")
	}},
	{"a session with nothing to pay pays only an order that names it", func(m market) {
		cases := []struct {
			id        string
			named     bool
			savesCard bool
			want      string
		}{
			{id: "free", named: true, want: "PAID paid 0 refunds []"},
			{id: "free-by-id", want: "WAIT_PAY unmatched_payment paid 0 refunds []"},
			{id: "card", named: true, savesCard: true, want: "CANCELLED paid 0 refunds []"},
			{id: "card-by-id", savesCard: true, want: "CANCELLED paid 0 refunds []"},
		}
		for _, c := range cases {
			m.stripe.Set(c.id, 0, standin.Paid)
			m.stripe.Describe(c.id, standin.Details{ForOrder: c.id, SavesCard: c.savesCard})
			payment := ""
			if c.named {
				payment = naming(m.stripe, c.id)
			}
			m.order(c.id, 5000, payment)
			m.at(m.stripe).notify(c.id, standin.Genuine)
		}
		m.Advance("31m")
		for _, c := range cases {
			m.want(c.id, c.want)
		}
	}},
	{"another site's sale with the order's id is neither counted nor refunded", func(m market) {
		otherSales := map[string]int64{"1042": 9900, "1043": 700}
		for id, amount := range otherSales {
			m.stripe.Set(id, 5000, standin.Payable)
			m.order(id, 5000, naming(m.stripe, id))
			m.stripe.Set("other"+id, amount, standin.Paid)
			m.stripe.Describe("other"+id, standin.Details{ForOrder: id})
			m.at(m.stripe).notify("other"+id, standin.OfIntent)
			m.want(id, "WAIT_PAY paid 0 refunds []")
		}
		m.Advance("31m")
		for id := range otherSales {
			m.want(id, "WAIT_PAY unmatched_payment paid 0 refunds []")
			m.Act(id, "cancel", "")
			m.want(id, "CANCELLED paid 0 refunds []")
		}
	}},
	{"an unmatched payment counts once the order names it", func(m market) {
		m.stripe.Set("claim", 5000, standin.Payable)
		m.order("claim", 5000, naming(m.stripe, "claim"))
		m.stripe.Set("claim-2", 5500, standin.Paid)
		m.stripe.Describe("claim-2", standin.Details{ForOrder: "claim"})
		m.at(m.stripe).notify("claim-2", standin.Genuine)
		m.switchTo("claim", naming(m.stripe, "claim-2"))
		m.Advance("1s")
		m.want("claim", "PAID paid 5500 refunds []")
	}},
	{"a payment that is too small for its orders pays only the one that the provider names", func(m market) {
		m.stripe.Set("small", 8000, standin.Paid)
		m.stripe.Describe("small", standin.Details{ForOrder: "small-80"})
		m.order("small-80", 8000, naming(m.stripe, "small"))
		m.order("small-50", 5000, naming(m.stripe, "small"))
		m.at(m.stripe).notify("small", standin.Genuine)
		m.Advance("31m")
		m.want("small-80", "PAID paid 8000 refunds []")
		m.want("small-50", "WAIT_PAY shared_payment paid 0 refunds []")
	}},
	{"a shared payment stays open for the order that needs it, and each takes its share", func(m market) {
		m.stripe.Set("shared", 13000, standin.Payable)
		m.order("shared-50", 5000, naming(m.stripe, "shared"))
		m.Advance("20m")
		m.order("shared-80", 8000, naming(m.stripe, "shared"))
		m.Advance("11m")
		m.want("shared-50", "CANCELLED paid 0 refunds []")
		rig.Equal(m.T, "the buyer's try", m.stripe.Pay("shared"), true)
		m.at(m.stripe).notify("shared", standin.Genuine)
		m.want("shared-50", "CANCELLED paid 0 refunds [late_payment 5000]")
		m.want("shared-80", "PAID paid 8000 refunds []")
	}},
	{"a page that is not found is asked about until the deadline", func(m market) {
		m.order("scan", 5000, naming(m.alipay, "scan"))
		m.Advance("2m")
		m.Act("scan", "cancel", "")
		m.Advance("3m")
		m.alipay.Set("scan", 5000, standin.Paid)
		m.order("never", 5000, naming(m.alipay, "never"))
		m.Act("never", "cancel", "")
		m.Advance("31m")
		m.want("scan", "CANCELLED paid 0 refunds [late_payment 5000]")
		rig.Equal(m.T, "asking after the deadline", m.Order("never").PaymentCheck, false)
	}},
	{"a payment that the shop calls by its own name is not refunded as a second one", func(m market) {
		m.stripe.Set("renamed", 5000, standin.Paid)
		m.order("renamed", 5000, naming(m.stripe, "renamed"))
		m.Act("renamed", "pay", `{"payment":{"reference":"receipt-7","amount":5000}}`)
		m.Advance("1s")
		m.want("renamed", "PAID paid 5000 refunds []")
		rig.Equal(m.T, "its status", m.Order("renamed").Payments[0].Status, ledger.StatusCounted)
	}},
}

func TestAFirstTryGoesBeforeRepeatsAndACancelBeforeABurst(t *testing.T) {
	t.Parallel()
	const many = 20
	var (
		mu    sync.Mutex
		asked []string
	)
	provider := startStandIn(t, standin.Stripe)
	provider.BeforeCall = func(r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		asked = append(asked, strings.TrimSuffix(strings.TrimPrefix(r.URL.Path, "/v1/payment_intents/"), "/cancel"))
	}
	r := rig.New(t, rig.NoBroker, rig.TestClock, withProviders(provider.Settings()),
		rig.Env{"LAPSE_PAYMENT_CONCURRENCY": "1", "LAPSE_RETRY_BACKOFF": "30s", "LAPSE_SCAN_GRACE": "0s"})
	r.StartAPI()
	s := shop{r, provider}
	for i := range many {
		s.order(fmt.Sprint("unknown", i), "1ms", standin.Unknown)
	}
	r.MustRun(nil, "--cron", "--once")
	// The repeats fall due before the burst does. An advance would wait for them to be made.
	r.Exec(`UPDATE control SET clock_offset = $1`, time.Minute.Microseconds())

	// A process that lacks the provider fires the burst's timers, and asks nobody.
	for i := range many {
		s.order(fmt.Sprint("burst", i), "1ms", standin.Payable)
	}
	r.MustRun(rig.Env{"LAPSE_PAYMENT_PROVIDERS": ""}, "--cron", "--once")
	s.order("quit", "1h", standin.Payable)
	r.Act("quit", "cancel", "")

	mu.Lock()
	asked = nil
	mu.Unlock()
	r.MustRun(nil, "--cron", "--once")
	mu.Lock()
	defer mu.Unlock()
	var kinds []string
	for _, reference := range asked {
		for _, kind := range []string{"quit", "burst", "unknown"} {
			if strings.HasPrefix(reference, provider.Reference(kind)) {
				kinds = append(kinds, kind)
			}
		}
	}
	rig.Equal(t, "the order of calls", slices.Compact(kinds), []string{"quit", "burst", "unknown"})
}
