package doubts

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/order"
)

func TestPaymentsOfTheLowestPriorityStillBeatTheirTimeouts(t *testing.T) {
	t.Parallel()
	r := rig.New(t, eager)
	r.Env["LAPSE_BROKER_URL"] = withStrictPriorities(t, r.Broker)
	r.StartAPI()
	first := r.StartConsumer()
	create(r, "1h", "busy")
	r.Upstream(events(pay, "busy")...)
	wantPaid(r, "busy")
	rig.Must(t, first.Stop())

	// More than a consumer takes at once, so that a marker finds some to overtake.
	orders := ids("queued", 10)
	create(r, "1ms", orders...)
	r.Upstream(append(slices.Repeat(events(pay, "busy"), 8000), events(pay, orders...)...)...)
	r.StartConsumer()
	wantPaid(r, orders...)
	passTime(r)
}

func TestOnlyARealEventMakesTimeoutsWaitForTheQueue(t *testing.T) {
	t.Parallel()
	r := rig.New(t, eager, rig.NoBroker, rig.Env{"LAPSE_UPSTREAM_MAX_HOLDOFF": "never"})
	r.StartAPI(rig.Env{"LAPSE_BROKER_URL": r.Broker.URL})
	read := func(body, table string) {
		consumer := r.StartConsumer(rig.Env{"LAPSE_BROKER_URL": r.Broker.URL})
		r.Upstream(body)
		rig.Eventually(t, "the message to be read", func() bool { return r.Count(`SELECT count(*) FROM `+table) > 0 })
		rig.Must(t, consumer.Stop())
	}
	scan := func(id string) string {
		create(r, "1ms", id)
		r.MustRun(nil, "--cron", "--once")
		return r.Order(id).Status
	}
	read("not an event", "dead_letters")
	rig.Equal(t, "after an unreadable message", scan("a"), "CANCELLED")
	read(`{"order_id":"real","action":"create","flow":"ride"}`, "orders WHERE id = 'real'")
	rig.Equal(t, "after an event", scan("b"), "WAIT_PAY")
	if said := r.MustRun(nil, "retire", "upstream"); !strings.Contains(said, "1 timeouts wait") {
		t.Errorf("retire said %q", said)
	}
	rig.Equal(t, "after retire", scan("c"), "CANCELLED")
}

func TestTheDocumentedRightsAreEnough(t *testing.T) {
	testenv.LongOnly(t)
	t.Parallel()
	const rights = `^(lapse\..*|stock)$`
	broker := testenv.PrivateRabbit(t, testenv.RabbitOptions{Config: fmt.Sprintf(
		"default_permissions.configure = %s\ndefault_permissions.write = %[1]s\ndefault_permissions.read = %[1]s",
		rights)})
	r := rig.On(t, testenv.Database(t), testenv.Namespace{URL: broker.URL(), Prefix: "lapse"}, eager,
		rig.Env{"LAPSE_UPSTREAM_MAX_HOLDOFF": "never", "LAPSE_SUBSCRIPTIONS": `[{"name":"stock","queue":"stock"}]`})
	r.StartAPI()
	consumer := r.StartConsumer()
	r.Upstream(`{"order_id":"o","action":"create","flow":"purchase","timeout":"1ms"}`)
	r.Consume("stock").Await("o", order.EventCancelled)
	health := func(p *testenv.Process) string {
		return rig.Call[api.Health](rig.NewClient(t, p.URL()), http.MethodGet, "/readyz", "").Broker
	}
	rig.Equal(t, "the broker's health", health(consumer), "ok")

	short := r.StartConsumer(rig.Env{"LAPSE_SUBSCRIPTIONS": `[{"name":"mail","queue":"mail"}]`})
	r.Create(`{"flow":"ride"}`)
	rig.Eventually(t, "a missing right to be named", func() bool {
		return health(short) == "refused" && strings.Contains(short.Output(), "access to queue 'mail'")
	})
}

func TestLargeOrdersEndAFewAtATime(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.NoBroker, rig.Env{"LAPSE_SCAN_GRACE": "0s", "LAPSE_EVENTS_OMIT": `["order.cancelled"]`})
	r.MustRun(nil, "migrate")
	const large = 60
	r.Exec(`INSERT INTO orders (id, flow, status, version, last_seq, created_at, deadline, wake_at, details, state)
		SELECT 'o-' || n, 'purchase', 'WAIT_PAY', 1, 1, now(), now(), now() - interval '1 s' * (n <= $1)::int,
			CASE WHEN n <= $1 THEN json_build_object('metadata', json_build_object('note', repeat('x', 200 * 1024)))
				ELSE '{}' END, '{}'
		FROM generate_series(1, $1 + 1) n`, large)
	r.MustRun(rig.Env{"LAPSE_RECONCILE_INTERVAL": "never"}, "--cron", "--once")
	rig.Equal(t, "orders ended", r.Count(`SELECT count(*) FROM orders WHERE status = 'CANCELLED'`), large+1)
	most := r.Count(`SELECT max(n) FROM (SELECT count(*) AS n FROM history_packed GROUP BY xmin::text) batches`)
	if most > large/2 {
		t.Errorf("one transaction took %d of them", most)
	}
}
