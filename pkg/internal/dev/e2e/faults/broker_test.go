package faults

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
)

func TestBrokerOutages(t *testing.T) {
	testenv.LongOnly(t)
	t.Parallel()
	broker := testenv.PrivateRabbit(t, testenv.RabbitOptions{})
	install := func(t *testing.T) *rig.Rig {
		return rig.On(t, testenv.Database(t), testenv.NewNamespace(broker.URL(), "test"), noScan)
	}
	t.Run("memory alarm", func(t *testing.T) { memoryAlarm(t, install(t), broker) })
	t.Run("replaced by an empty one", func(t *testing.T) { emptiedBroker(t, install(t), broker) })
}

func memoryAlarm(t *testing.T, r *rig.Rig, broker *testenv.Rabbit) {
	r.Env["LAPSE_SHUTDOWN_TIMEOUT"] = "25s"
	api := r.StartAPI()
	consumer := r.StartConsumer()
	awaitHealth(t, r.Client, http.StatusOK, healthy)
	rig.Must(t, broker.MemoryAlarm(t.Context(), true))

	// The broker tells of its alarm only those who publish.
	rig.Eventually(t, "readiness to tell of the alarm", func() bool {
		r.Create(`{"flow":"purchase"}`)
		status, h := health(r.Client)
		return status == http.StatusOK && h.Status == "degraded" && h.Broker == "blocked"
	})
	for i := range 5 {
		r.Create(purchase(fmt.Sprint("blocked-", i), "1s"))
	}
	for _, p := range []*testenv.Process{api, consumer} {
		rig.Must(t, p.Stop())
		if strings.Contains(p.Output(), "shutdown.timeout ran out") {
			t.Error("the alarm held up a shutdown")
		}
	}
	if n := r.Count(`SELECT count(*) FROM wakeups WHERE order_ids::text LIKE '%blocked-%'`); n != 5 {
		t.Errorf("%d timers are kept for publishing, want all 5", n)
	}

	rig.Must(t, broker.MemoryAlarm(t.Context(), false))
	r.StartConsumer()
	awaitTimeouts(r, "blocked", 5, "timer")
	wantNoDeadLetters(r)
}

func emptiedBroker(t *testing.T, r *rig.Rig, broker *testenv.Rabbit) {
	queue := subscribed(r)
	r.StartAPI()
	consumer := r.StartConsumer()
	for _, prefix := range []string{"polled", "scanned", "after"} {
		createMany(r, prefix, 20)
	}
	rig.Eventually(t, "the timers to be in the broker alone", func() bool {
		return r.Count(`SELECT count(*)
		FROM wakeups`) == 0
	})

	rig.Must(t, broker.Kill())
	awaitHealth(t, r.Client, http.StatusOK, func(h api.Health) bool {
		return h.Status == "degraded" && h.Broker == "down"
	})
	makeDue(r, "polled")
	awaitTimeouts(r, "polled", 20, "timer") // a consumer with no broker looks by itself
	rig.Must(t, consumer.Stop())

	makeDue(r, "scanned")
	cron := r.StartCron(eagerScan)
	awaitTimeouts(r, "scanned", 20, "scan")
	scanner := rig.NewClient(t, cron.URL())
	rig.Eventually(t, "the metric to show the scan's work", func() bool {
		n, _ := scanner.Metric(`lapse_timeouts_total{flow="purchase",source="scan"}`)
		return n == 20
	})
	rig.Must(t, cron.Stop())

	makeDue(r, "after")
	rig.Must(t, broker.Empty(t.Context()))
	awaitQueue(r, "the lost timers to be sent again", ".timers", func(q amqp.Queue) bool { return q.Messages > 0 })
	r.StartConsumer()
	awaitTimeouts(r, "after", 20, "timer")
	awaitHealth(t, r.Client, http.StatusOK, healthy)

	r.Create(purchase("new", "1h"))
	r.Upstream(payEvent("new"))
	r.AwaitStatus("new", "PAID")
	inbox := r.Consume(queue)
	rig.Eventually(t, "every cancel's event", func() bool { return len(inbox.Of("", "order.cancelled")) == 60 })
	wantNoDeadLetters(r)
}

func TestConsumerOutlivesItsDeletedQueues(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, noScan)
	r.Create(purchase("before", "1s"))
	awaitTimeouts(r, "before", 1, "timer")
	r.Create(purchase("paid", "1h"))

	ch := r.Channel()
	for _, queue := range []string{".timers", ".upstream"} {
		_, err := ch.QueueDelete(r.Broker.Prefix+queue, false, false, false)
		rig.Must(t, err)
	}
	r.Create(purchase("after", "1s"))
	awaitTimeouts(r, "after", 1, "timer")
	awaitQueue(r, "a consumer on the upstream queue", ".upstream", func(q amqp.Queue) bool { return q.Consumers > 0 })
	// The binding may come a moment after the queue, and a repeat does no harm.
	rig.Eventually(t, "an upstream event to apply", func() bool {
		r.Upstream(payEvent("paid"))
		return r.Order("paid").Status == "PAID"
	})
	wantNoDeadLetters(r)
}

// awaitQueue asks on a new channel each time, since a missing queue closes it.
func awaitQueue(r *rig.Rig, what, suffix string, ready func(amqp.Queue) bool) {
	r.T.Helper()
	rig.Eventually(r.T, what, func() bool {
		ch := r.Channel()
		defer ch.Close()
		q, err := ch.QueueDeclarePassive(r.Broker.Prefix+suffix, true, false, false, false, nil)
		return err == nil && ready(q)
	})
}
