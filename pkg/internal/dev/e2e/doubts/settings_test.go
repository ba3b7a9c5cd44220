package doubts

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/order"
)

// endpoint is a payment check that answers as it is told to, and counts its calls.
type endpoint struct {
	env    rig.Env
	status atomic.Value
	calls  atomic.Int64
}

func newEndpoint(t *testing.T, status string) *endpoint {
	e := new(endpoint)
	e.status.Store(status)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		e.calls.Add(1)
		fmt.Fprintf(w, `{"status":%q}`, e.status.Load())
	}))
	t.Cleanup(server.Close)
	e.env = rig.Env{"LAPSE_PAYMENT_URL": server.URL, "LAPSE_PAYMENT_RATE": "1000"}
	return e
}

func TestAConsumerWithoutThePaymentCheckLeavesItToOneThatHasIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t, eager)
	paid := newEndpoint(t, "paid")
	r.StartAPI()
	checking := r.StartConsumer(paid.env)
	r.StartConsumer()
	create(r, "1ms", ids("both", 20)...)
	wantPaid(r, ids("both", 20)...)

	rig.Must(t, checking.Stop())
	create(r, "1ms", ids("alone", 20)...)
	r.MustRun(nil, "--cron", "--once")
	rig.Eventually(t, "the orders to fall due", func() bool {
		return r.Count(`SELECT count(*) FROM orders WHERE wake_at IS NOT NULL`) == 0
	})
	r.StartConsumer(paid.env)
	wantPaid(r, ids("alone", 20)...)
}

func TestAConsumerWithoutASubscriptionLosesNoneOfItsEvents(t *testing.T) {
	testenv.LongOnly(t)
	t.Parallel()
	r := rig.New(t, eager)
	queue := r.Broker.Prefix + ".shop"
	r.StartAPI()
	r.StartConsumer(rig.Env{"LAPSE_SUBSCRIPTIONS": fmt.Sprintf(`[{"name":"shop","queue":%q}]`, queue)})
	r.StartConsumer()
	inbox := r.Consume(queue)
	for _, id := range ids("o", 200) {
		r.Create(fmt.Sprintf(`{"id":%q,"flow":"purchase","timeout":"20ms"}`, id))
	}
	for _, id := range ids("o", 200) {
		inbox.Await(id, order.EventCancelled)
	}
	r.MustRun(nil, "reconcile")

	r.Exec(`DELETE FROM receipts WHERE subscription = 'shop'`)
	if p, status := r.Run(nil, "reconcile"); status == 0 || !strings.Contains(p.Stdout(), "lost_events") {
		t.Errorf("events that a subscription never got went unnoticed: %s", p.Output())
	}
}

func TestThePaymentIsClosedOnlyBeforeTheCancel(t *testing.T) {
	t.Parallel()
	flows := t.TempDir()
	unpaid := newEndpoint(t, "unpaid")
	rig.Must(t, os.WriteFile(filepath.Join(flows, "patient.yaml"), []byte(`name: patient
initial: WAIT_PAY
actions:
  - {name: pay, from: [WAIT_PAY, LAST_CALL], to: PAID, effect: pay}
timeouts:
  - {status: WAIT_PAY, after: 10ms, to: LAST_CALL}
  - {status: LAST_CALL, after: 10ms, to: CANCELLED}
`), 0o600))
	r := rig.Start(t, unpaid.env, rig.Env{"LAPSE_FLOWS_DIR": flows})
	r.AwaitStatus(r.Create(`{"flow":"patient"}`).ID, "CANCELLED")
	rig.Equal(t, "calls", unpaid.calls.Load(), 1)
}

func TestOneCommandChecksAgainWhatAnOutageLeftHeld(t *testing.T) {
	t.Parallel()
	check := newEndpoint(t, "broken")
	r := rig.Start(t, check.env, rig.Env{"LAPSE_PAYMENT_MAX_CHECKS": "1"})
	create(r, "1ms", "a", "b")
	rig.Eventually(t, "the checks to be used up", func() bool {
		return !r.Order("a").OverdueSince.IsZero() && !r.Order("b").OverdueSince.IsZero()
	})
	check.status.Store("paid")
	if said := r.MustRun(nil, "retime", "--all"); !strings.Contains(said, "2 retimed") {
		t.Fatal(said)
	}
	wantPaid(r, "a", "b")
}
