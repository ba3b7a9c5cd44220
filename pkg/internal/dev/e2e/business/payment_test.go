package business_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/order"
)

const paymentSecret = "whsec_cGF5bWVudC1jaGVjay10ZXN0LXNlY3JldA=="

// provider is a payment endpoint that answers as an order's label "answer" says.
type provider struct {
	env     rig.Env
	release chan struct{} // ends the answer "slow"
	mu      sync.Mutex
	calls   map[string][]time.Time
}

func startProvider(t *testing.T) *provider {
	p := &provider{release: make(chan struct{}), calls: map[string][]time.Time{}}
	verifier, err := standardwebhooks.NewWebhook(paymentSecret)
	rig.Must(t, err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var asked struct{ Order order.View }
		body, _ := io.ReadAll(r.Body) // a short body fails the signature
		if err := verifier.Verify(body, r.Header); err != nil || json.Unmarshal(body, &asked) != nil {
			t.Errorf("a check with a bad signature (%v) or body: %s", err, body)
		}
		p.mu.Lock()
		p.calls[asked.Order.ID] = append(p.calls[asked.Order.ID], time.Now())
		p.mu.Unlock()
		switch answer := asked.Order.Labels["answer"]; answer {
		case "failure":
			http.Error(w, `{"status":"unpaid"}`, http.StatusBadGateway)
		case "silence":
			panic(http.ErrAbortHandler)
		case "slow":
			select {
			case <-p.release:
				fmt.Fprint(w, `{"status":"unpaid"}`)
			case <-r.Context().Done():
			}
		default:
			fmt.Fprintf(w, `{"status":%q}`, answer)
		}
	}))
	t.Cleanup(server.Close)
	p.env = rig.Env{
		"LAPSE_PAYMENT_URL": server.URL, "LAPSE_PAYMENT_SECRET": paymentSecret, "LAPSE_PAYMENT_MAX_CHECKS": "3",
		"LAPSE_PAYMENT_RATE": "20", "LAPSE_PAYMENT_TIMEOUT": "5m", "LAPSE_RETRY_BACKOFF": "10ms",
	}
	return p
}

func (p *provider) asked(id string) []time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.calls[id])
}

// overdue creates a purchase of three, from a stock of ten, that is due at once.
func (s site) overdue(id, answer string) {
	s.T.Helper()
	s.putStock(id, 10)
	s.Create(
		fmt.Sprintf(`{"id":%q,"flow":"purchase","timeout":"1ms","items":[{"sku":%[1]q,"quantity":3}],`+
			`"labels":{"answer":%q}}`, id, answer),
	)
}

func TestThePaymentCheck(t *testing.T) { rig.InEachSetup(t, testThePaymentCheck) }

func testThePaymentCheck(t *testing.T, setup rig.Setup) {
	p := startProvider(t)
	s := withAPI(t, setup, noScan)
	s.StartConsumer(p.env)

	s.run("a payment whose notice never came is not cancelled", func(t *testing.T, s site) {
		s.overdue("paid", "paid")
		s.AwaitStatus("paid", "PAID")
		s.Act("paid", "pay", `{"payment":{"reference":"the notice at last"}}`)
		s.wantStock("paid", 7, 0)
		equal(t, "history", s.actions("paid"), []string{"create", "pay"})
		equal(t, "refunds", s.Count(`SELECT count(*) FROM refunds WHERE order_id = 'paid'`), 0)
	})
	s.run("unpaid cancels", func(t *testing.T, s site) {
		s.overdue("unpaid", "unpaid")
		equal(t, "cancel type", *s.AwaitStatus("unpaid", "CANCELLED").CancelType, order.ByTimeout)
		s.wantStock("unpaid", 10, 0)
		equal(t, "calls", len(p.asked("unpaid")), 1)
	})
	s.run("processing gives five more minutes", func(t *testing.T, s site) {
		s.overdue("processing", "processing")
		e := s.await("processing", order.EventChanged)
		equal(t, "time given", e.Data.Order.Deadline.Sub(e.Time), 5*time.Minute)
		s.wantStock("processing", 10, 3)
	})
	for _, answer := range []string{"failure", "silence", "TRADE_NOT_EXIST"} {
		s.run(answer+" is no verdict", func(t *testing.T, s site) {
			s.overdue(answer, answer)
			s.await(answer, order.EventOverdue)
			equal(t, "calls", len(p.asked(answer)), 3)
			equal(t, "status", s.Order(answer).Status, "WAIT_PAY")
			s.wantStock(answer, 10, 3)
		})
	}
	s.run("a slow call holds only its own order's deadline", func(t *testing.T, s site) {
		for _, id := range []string{"slow", "slow-but-paid"} {
			s.overdue(id, "slow")
			rig.Eventually(t, "the call", func() bool { return len(p.asked(id)) > 0 })
		}
		s.Refused(http.StatusConflict, order.Conflict, http.MethodPut, "/v1/orders/slow/deadline", `{"timeout":"1h"}`)
		s.Act("slow-but-paid", "pay", "")
		s.Create(
			`{"id":"quick","flow":"purchase","timeout":"1ms","items":[{"sku":"slow"}],"labels":{"answer":"unpaid"}}`,
		)
		s.AwaitStatus("quick", "CANCELLED")
		equal(t, "still checking", s.Order("slow").PaymentCheck, true)

		close(p.release)
		s.AwaitStatus("slow", "CANCELLED")
		equal(t, "status of the one paid meanwhile", s.Order("slow-but-paid").Status, "PAID")
	})
	s.run("calls keep to the rate", func(t *testing.T, s site) {
		const orders, atLeast = 41, 2 * time.Second
		start := time.Now()
		equal(t, "replies", race(orders, func(i int) rig.Reply {
			return s.Do(http.MethodPost, "/v1/orders",
				fmt.Sprintf(`{"id":"many-%d","flow":"purchase","timeout":"1ms","labels":{"answer":"unpaid"}}`, i))
		}), map[string]int{"201": orders})
		var calls []time.Time
		for i := range orders {
			s.await(fmt.Sprint("many-", i), order.EventCancelled)
			calls = append(calls, p.asked(fmt.Sprint("many-", i))...)
		}
		if took := slices.MaxFunc(calls, time.Time.Compare).Sub(start); len(calls) != orders || took < atLeast {
			t.Errorf("%d calls in %s, want %d in %s or more", len(calls), took, orders, atLeast)
		}
	})
}

func TestAScanWithoutTheSettingDoesNotSkipThePaymentCheck(t *testing.T) {
	rig.InEachSetup(t, func(t *testing.T, setup rig.Setup) {
		p := startProvider(t)
		s := withAPI(t, setup, eagerScan)
		rig.Must(t, s.StartConsumer(p.env).Stop())
		s.overdue("o", "paid")
		s.MustRun(rig.NoBroker, "--cron", "--once")
		o := s.Order("o")
		if o.Status != "WAIT_PAY" || !o.PaymentCheck {
			t.Fatalf("after the scan the order is %+v", o)
		}
		s.MustRun(p.env, "--cron", "--once")
		equal(t, "status after a scan with the setting", s.Order("o").Status, "PAID")
	})
}
