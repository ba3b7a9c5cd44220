package events

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/order"
)

var eagerScan = rig.Env{"LAPSE_SCAN_GRACE": "0s", "LAPSE_SCAN_INTERVAL": "50ms"}

// queuePayments leaves overdue orders whose payments have been sent, and one called
// "unpaid". With RabbitMQ the payments reached the queue before the deadline, and
// wait there. Nothing may be consuming.
func queuePayments(r *rig.Rig, n int) {
	r.T.Helper()
	ids := []string{"unpaid"}
	creates := ""
	payments := []string(nil)
	for i := range n {
		ids = append(ids, fmt.Sprint("o-", i))
		payments = append(payments, fmt.Sprintf(`{"order_id":"o-%d","action":"pay"}`, i))
	}
	for _, id := range ids {
		creates += fmt.Sprintf(`{"id":%q,"flow":"purchase"}`, id)
	}
	outcomes(r, "/v1/imports", creates)
	if r.Setup == rig.RabbitMQ {
		r.Upstream(payments...)
	} else {
		defer r.Upstream(payments...) // the API applies them at once, which would leave no deadline to move
	}
	for _, id := range ids {
		rig.Call[order.View](r.Client, http.MethodPut, "/v1/orders/"+id+"/deadline", `{"timeout":"1ms"}`)
	}
	awaitCount(r, n+1, `SELECT count(*) FROM orders WHERE deadline <= now()`)
}

func wantAllPaid(r *rig.Rig, n int) {
	r.T.Helper()
	r.AwaitStatus("unpaid", "CANCELLED")
	rig.Equal(r.T, "paid orders", r.Count(`SELECT count(*) FROM orders WHERE status = 'PAID'`), n)
	rig.Equal(r.T, "dead letters", r.Count(`SELECT count(*) FROM dead_letters`), 0)
}

func TestPaymentsSentDuringADatabaseOutageBeatTheirTimeouts(t *testing.T) {
	testenv.LongOnly(t)
	rig.InEachSetup(t, func(t *testing.T, setup rig.Setup) { payDuringAnOutage(t, setup, drain) })
}

func TestTheFirstEventsEverQueuedDuringADatabaseOutageBeatTheirTimeouts(t *testing.T) {
	t.Parallel()
	payDuringAnOutage(t, rig.RabbitMQ, func(*rig.Rig) {})
}

func payDuringAnOutage(t *testing.T, setup rig.Setup, before func(*rig.Rig)) {
	// With one attempt, an outage that used any would make dead letters.
	r := setup.New(t, eagerScan, rig.Env{"LAPSE_RETRY_MAX_ATTEMPTS": "1"})
	rig.Healthy(t, r.StartAPI())
	proxy, url := testenv.Through(t, r.DatabaseURL)
	consumer := rig.Healthy(t, r.StartConsumer(rig.Env{"LAPSE_DATABASE_URL": url}))
	before(r)
	proxy.Refuse(true)
	proxy.Cut()
	queuePayments(r, 50)
	rig.Eventually(t, "timers, and any queued events, to meet the outage", func() bool {
		log := consumer.Output()
		return strings.Contains(log, "firing timers failed") &&
			(setup != rig.RabbitMQ || strings.Contains(log, "applying upstream events failed"))
	})
	proxy.Refuse(false)
	wantAllPaid(r, 50)
}

func TestConsumerWithoutTheDatabaseLeavesTheQueueToAnother(t *testing.T) {
	testenv.LongOnly(t)
	t.Parallel()
	r := rig.New(t, eagerScan)
	rig.Healthy(t, r.StartAPI())
	proxy, url := testenv.Through(t, r.DatabaseURL)
	rig.Healthy(t, r.StartConsumer(rig.Env{"LAPSE_DATABASE_URL": url}))
	drain(r) // so this consumer is the active one
	rig.Healthy(t, r.StartConsumer())
	proxy.Refuse(true)
	proxy.Cut()
	queuePayments(r, 20)
	wantAllPaid(r, 20)
}

// withConsumerDown is an installation that has had an event, and whose consumer has stopped.
func withConsumerDown(t *testing.T) *rig.Rig {
	r := rig.New(t, eagerScan)
	rig.Healthy(t, r.StartAPI())
	consumer := r.StartConsumer()
	drain(r)
	rig.Must(t, consumer.Stop())
	return r
}

func TestQueuedPaymentBeatsAScanThatHasNoBroker(t *testing.T) {
	t.Parallel()
	r := withConsumerDown(t)
	queuePayments(r, 20)
	report := r.MustRun(rig.NoBroker, "--cron", "--once")
	if !strings.Contains(report, " 0 timed out") || !strings.Contains(report, " 21 held off") {
		t.Errorf("a scan on its own reported: %s", report)
	}
	r.Launch(testenv.Consumer, rig.NoBroker, "--cron")
	r.Launch(testenv.Consumer, nil)
	wantAllPaid(r, 20)
}

func TestFirstPaymentEverBeatsAScanAndAStartingConsumer(t *testing.T) {
	t.Parallel()
	for name, scanFirst := range map[string]bool{"a scan that can see the queue": true, "the consumer alone": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t, eagerScan)
			rig.Healthy(t, r.StartAPI())
			queuePayments(r, 5)
			if scanFirst {
				r.MustRun(nil, "--cron", "--once")
			}
			r.StartConsumer()
			wantAllPaid(r, 5)
		})
	}
}

func TestTimeoutsGoAheadWhenTheHoldoffRunsOut(t *testing.T) {
	t.Parallel()
	r := withConsumerDown(t)
	queuePayments(r, 1)
	scan := rig.NewClient(t, r.StartCron(rig.NoBroker, rig.Env{"LAPSE_UPSTREAM_MAX_HOLDOFF": "1s"}).URL())
	r.AwaitStatus("o-0", "CANCELLED")
	rig.Equal(t, "orders that waited less than the holdoff",
		r.Count(`SELECT count(*) FROM history WHERE action = 'timeout' AND at < deadline + interval '1 s'`), 0)
	rig.Eventually(t, "the metric to count both orders", func() bool {
		n, _ := scan.Metric("lapse_upstream_holdoff_expired_total")
		return n == 2
	})
	r.StartConsumer()
	awaitCount(r, 1, `SELECT count(*) FROM refunds WHERE order_id = 'o-0'`)
}
