package upgrade

import (
	"encoding/json"
	"flag"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
)

var recordTo = flag.String("record",
	"", "first write a new set to this `folder`, relative to the package; needs pg_dump")

// Nothing may expire, and with no scan only a message can end an order.
const settings = `database:
  max_connections: 8
broker:
  delay_mode: ladder
  horizon: 30m
scan:
  enabled: false
upstream:
  park_for: 3650d
  max_holdoff: never
events:
  source: /shop/lapse
subscriptions:
  - {name: notices, events: ["*.order.cancelled"], queue: shop.notices}
auth:
  keys:
    - {name: ops, role: operator, key: ` + operatorKey + `}
    - {name: lead, role: operator, key: ` + approverKey + `}
approvals:
  required: true
retention:
  orders: never
  idempotency_keys: never
  dead_letters: never
time_zone: Asia/Shanghai
`

const refundFlow = `name: refund
initial: REQUESTED
actions:
  - {name: approve, from: [REQUESTED], to: REFUNDED}
  - {name: reject, from: [REQUESTED], to: REJECTED}
timeouts:
  - {status: REQUESTED, after: 3d, to: REFUNDED, remind_before: 1d}
`

// recordSet has today's binaries make a set.
func recordSet(t *testing.T, dir string) {
	if !filepath.IsLocal(dir) {
		t.Fatal("-record needs a folder inside the package, since the dump keeps the flow file's path")
	}
	write := func(name string, content []byte) { rig.Must(t, os.WriteFile(filepath.Join(dir, name), content, 0o644)) }
	rig.Must(t, os.MkdirAll(filepath.Join(dir, flowsDir), 0o755))
	write(configFile, []byte(settings))
	write(filepath.Join(flowsDir, "refund.yaml"), []byte(refundFlow))

	r, subscriber := install(t, dir)
	api := r.StartAPI()
	r.Key = operatorKey
	recordSettled(r, subscriber)
	messages := recordInFlight(r)
	rig.Must(t, api.Stop())

	// Without a broker, the timer stays a row.
	away, through := testenv.Through(t, r.Broker.URL)
	away.Refuse(true)
	api = r.StartAPI(rig.Env{"LAPSE_BROKER_URL": through})
	r.Key = operatorKey
	r.Create(`{"id":"unpublished","flow":"purchase","timeout":"1s"}`)
	rig.Eventually(t, "its deadline", func() bool { return *r.Order("unpublished").RemainingMS == 0 })
	replies := readAll(r, "/v1/stock/A1", "/v1/policies",
		"/v1/admin/dead-letters", "/v1/admin/refunds", "/v1/admin/audit", "/v1/admin/approvals")
	rig.Must(t, api.Stop())

	write(messagesFile, indented(t, messages))
	write(repliesFile, indented(t, replies))
	write(dumpFile, dump(t, r.DatabaseURL))
}

// recordSettled makes what needs a working consumer.
func recordSettled(r *rig.Rig, subscriber *hook) {
	consumer := r.StartConsumer(rig.Env{"LAPSE_UPSTREAM_PARK_FOR": "1s", "LAPSE_RETRY_MAX_ATTEMPTS": "1"})
	put := func(path, body string) { rig.Call[json.RawMessage](r.Client, http.MethodPut, path, body) }
	delivered := func() bool { return r.Count(`SELECT count(*) FROM outbox`) == 0 }
	put("/v1/stock/A1", `{"on_hand":100}`)
	put("/v1/policies/Tickets", `{"flow":"purchase","status":"WAIT_PAY","match":{"category":"tickets"},`+
		`"timeout":"3650d","remind_before":"1d"}`)
	put("/v1/policies/rides",
		`{"flow":"ride","status":"DRIVER_ARRIVED","wait_fee_per_minute":50,"cancel_fee":300,"compensation":500}`)

	r.Create(openPurchase)
	rig.Call[json.RawMessage](r.Client, http.MethodPost, "/v1/orders", keyedOrder, "Idempotency-Key", idempotencyKey)
	r.Create(`{"id":"completed","flow":"purchase","items":[{"sku":"A1","quantity":5}]}`)
	for _, action := range []string{"pay", "ship", "complete"} {
		r.Act("completed", action, "")
	}
	r.Create(`{"id":"timed-out","flow":"purchase","amount":990,"currency":"CNY","items":[{"sku":"A1"}],"timeout":"1s"}`)
	r.Create(`{"id":"awaits-approval","flow":"purchase","customer_id":"c-3","timeout":"never"}`)
	rig.Call[json.RawMessage](r.Client, http.MethodPost, "/v1/admin/cancel", `{"customer_id":"c-3"}`)
	r.Create(`{"id":"open-refund","flow":"refund","timeout":"3650d"}`)
	r.Create(`{"id":"refunded","flow":"refund","timeout":"1s"}`)
	for id, timeout := range map[string]string{"open-ride": "3650d", "no-show": "1s", "finished-ride": "1h"} {
		r.Create(`{"id":"` + id + `","flow":"ride","customer_id":"c-1","currency":"CNY"}`)
		r.Act(id, "accept", `{"driver_id":"d-`+id+`"}`)
		r.Act(id, "driver-arrived", `{"timeout":"`+timeout+`"}`)
	}
	r.Act("finished-ride", "passenger-onboard", "")
	r.Act("finished-ride", "finish", "")
	r.AwaitStatus("refunded", "REFUNDED")
	r.AwaitStatus("no-show", "CANCELLED")
	r.AwaitStatus("timed-out", "CANCELLED")
	r.Refused(http.StatusConflict, "late_payment", http.MethodPost, "/v1/orders/timed-out/pay", latePayment)
	rig.Eventually(r.T, "the events", delivered)

	subscriber.fail()
	r.Create(`{"id":"notice-dead","flow":"purchase"}`)
	r.Act("notice-dead", "cancel", "")
	r.Upstream("{\"order_id\": \x00\xff", `{"event_id":"e-1","order_id":"paid-by-replay","action":"pay"}`)
	rig.Eventually(r.T, "three dead letters", func() bool {
		return r.Count(`SELECT count(*) FROM dead_letters`) == 3 && delivered()
	})
	rig.Must(r.T, consumer.Stop())
}

// recordInFlight makes what a stopped consumer leaves undone.
func recordInFlight(r *rig.Rig) []message {
	// The queue's first consumer is its only active one, so the markers come here.
	ch := r.Channel()
	markers, err := ch.Consume(r.Broker.Prefix+".upstream", "", true, false, false, false, nil)
	rig.Must(r.T, err)
	consumer := r.StartConsumer(rig.Env{"LAPSE_RETRY_MAX_ATTEMPTS": "20"})
	var messages []message
	select {
	case d := <-markers:
		messages = append(messages, message{"upstream", d.Type, d.ContentType, string(d.Body)})
	case <-time.After(rig.Patience):
		r.T.Fatal("no marker came")
	}
	r.Create(`{"id":"notice-retrying","flow":"purchase"}`)
	r.Act("notice-retrying", "cancel", "")
	rig.Eventually(r.T, "a failed delivery", func() bool {
		return r.Count(`SELECT count(*) FROM outbox
		WHERE attempts > 0`) > 0
	})
	rig.Must(r.T, consumer.Stop())

	r.Create(`{"id":"notice-unsorted","flow":"purchase"}`)
	r.Act("notice-unsorted", "cancel", "")
	rig.Call[json.RawMessage](r.Client, http.MethodPost, "/v1/events",
		`{"event_id":"e-2","order_id":"paid-early","action":"pay","payment":{"provider":"stripe","reference":"pi_3"}}`)
	for _, id := range []string{"due", "paid-in-flight"} {
		r.Create(`{"id":"` + id + `","flow":"purchase","items":[{"sku":"A1","quantity":3}],` +
			`"holds":[{"kind":"coupon","id":"SAVE5"}],"timeout":"1s"}`)
		d := take(r, "timers", id)
		messages = append(messages, message{"timers", d.Type, d.ContentType, string(d.Body)})
	}
	return append(messages, message{
		Queue: "upstream",
		Body:  `{"event_id":"e-3","order_id":"paid-in-flight","action":"pay"}`,
	})
}

// readAll gives the replies for some paths, and for every order and its history.
func readAll(r *rig.Rig, paths ...string) map[string]json.RawMessage {
	var ids []string
	rig.Must(r.T, r.DB().SelectContext(r.T.Context(), &ids, `SELECT id FROM orders`))
	for _, id := range ids {
		paths = append(paths, "/v1/orders/"+id, "/v1/orders/"+id+"/history")
	}
	replies := map[string]json.RawMessage{}
	for _, path := range paths {
		replies[path] = rig.Call[json.RawMessage](r.Client, http.MethodGet, path, "")
	}
	return replies
}

func indented[T any](t *testing.T, value T) []byte {
	text, err := json.MarshalIndent(value, "", "  ")
	rig.Must(t, err)
	return append(text, '\n')
}

// unportable matches pg_dump's comments, psql's commands, and session settings,
// some of which older servers lack.
var unportable = regexp.MustCompile(`(?m)^(--.*|\\(un)?restrict .*|SET \w+ = .*;|SELECT pg_catalog\.set_config.*|)\n`)

func dump(t *testing.T, databaseURL string) []byte {
	program := filepath.Join(os.Getenv(testenv.EnvServerBin), "pg_dump")
	cmd := exec.CommandContext(t.Context(), program, "--column-inserts", "--no-owner", "--no-privileges",
		"--dbname", databaseURL)
	cmd.Env = append(os.Environ(), "PGTZ=UTC")
	cmd.Stderr = t.Output()
	text, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s, looked for in %s or else on PATH: %v", program, testenv.EnvServerBin, err)
	}
	return unportable.ReplaceAll(text, nil)
}
