package upgrade

import (
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/standin"
)

// A set's third database has orders in every phase. The replies are the release's own.
const (
	phasesFile       = "phases.sql"
	phaseRepliesFile = "phases.json"
)

// keepEverything lets a set be opened on any day.
var keepEverything = rig.Env{
	"LAPSE_UPSTREAM_PARK_FOR":      "3650d",
	"LAPSE_RETENTION_ORDERS":       "never",
	"LAPSE_RETENTION_DEAD_LETTERS": "never",
}

// recordPhases runs no consumer. Single passes, each with some of the parties, take
// each order just as far as it is to go. None has the subscriber, which is owed every event.
func recordPhases(t *testing.T, dir string) {
	m := newMarket(t, rig.NoBroker, keepEverything)
	m.Exec(salesTable)
	api := m.StartAPI(rig.Env{"LAPSE_SUBSCRIPTIONS": startHook(t).subscription("#")})
	m.recordHeldAndFailed()
	m.recordClosing()
	m.recordAsking()
	m.recordUnfired()

	replies := readAll(m.Rig, "/v1/admin/dead-letters", "/v1/admin/refunds")
	rig.Must(t, api.Stop())
	rig.Must(t, os.WriteFile(filepath.Join(dir, phaseRepliesFile), indented(t, replies), 0o644))
	rig.Must(t, os.WriteFile(filepath.Join(dir, phasesFile), dump(t, m.DatabaseURL), 0o644))
}

// doubts ends the ids of two orders each: one that stays held, and one that is released.
var doubts = []string{"event", "provider", "endpoint", "currency", "row"}

func (m market) recordHeldAndFailed() {
	for _, fate := range []string{"held-", "released-"} {
		m.order(fate+"event", "")
		rig.Call[json.RawMessage](m.Client, http.MethodPost, "/v1/events",
			`{"order_id":"`+fate+`event","action":"ship"}`)
		m.order(fate+"provider", paymentAt(m.stripe, fate+"provider"))
		m.order(fate+"endpoint", "")
		m.statuses.Store(fate+"endpoint", "no idea")
		m.order(fate+"currency", "")
		m.Act(fate+"currency", "pay", `{"payment":{"reference":"dollars","amount":700,"currency":"USD"}}`)
		m.row(fate+"row", standin.Paid)
	}
	rig.Call[json.RawMessage](m.Client, http.MethodPut, "/v1/policies/alert",
		`{"flow":"purchase","match":{"category":"bespoke"},"on_timeout":"alert"}`)
	m.Create(`{"id":"held-policy","flow":"purchase","items":[{"sku":"A","category":"bespoke"}]}`)
	m.order("failed-timer", "")
	m.row("failed-row", standin.Unknown)
	m.pass(nil)

	for _, doubt := range doubts {
		m.expire("held-"+doubt, "released-"+doubt)
	}
	m.expire("held-policy", "failed-timer", "failed-row")
	m.Exec(`ALTER TABLE orders ADD CONSTRAINT broken
			CHECK (id <> 'failed-timer' OR attempts > 0 OR wake_at IS NOT NULL);
		ALTER TABLE sales ADD CONSTRAINT broken CHECK (id <> 'failed-row' OR state = 'open')`)
	m.pass(rig.Env{"LAPSE_PAYMENT_MAX_CHECKS": "1", "LAPSE_RETRY_MAX_ATTEMPTS": "1", "LAPSE_RETRY_BACKOFF": "30s"})
	m.Exec(`ALTER TABLE orders DROP CONSTRAINT broken; ALTER TABLE sales DROP CONSTRAINT broken`)
}

func (m market) recordClosing() {
	rows := []string{"closed-at-timeout", "closed-at-cancel", "closing-timeout", "closing-cancel", "running-row"}
	for _, id := range rows {
		m.row(id, standin.Payable)
	}
	m.pass(nil)
	m.setTimeout("running-row", "3650d")

	// The shop commits these closes, and Lapse's own database refuses the record of them.
	m.expire("closed-at-timeout")
	m.Act("closed-at-cancel", "cancel", `{"reason":"changed my mind"}`)
	m.Exec(`ALTER TABLE orders ADD CONSTRAINT broken CHECK (id NOT LIKE 'closed-%' OR status = 'WAIT_PAY')`)
	m.Run(nil, "--cron", "--once")
	m.Exec(`ALTER TABLE orders DROP CONSTRAINT broken`)
	rig.Equal(m.T, "closed rows", m.Count(`SELECT count(*) FROM sales WHERE state = 'closed'`), 2)

	m.expire("closing-timeout")
	m.pass(withoutWatch)
	m.Act("closing-cancel", "cancel", "")
}

func (m market) recordAsking() {
	// The provider knows neither payment yet, so each has had a check with no verdict.
	for _, id := range []string{"asking-again", "asking-switched"} {
		m.order(id, paymentAt(m.stripe, id))
		m.expire(id)
	}
	slowRetries := rig.Env{"LAPSE_RETRY_BACKOFF": "30s"}
	maps.Copy(slowRetries, withoutWatch)
	m.pass(slowRetries)
	m.switchTo("asking-switched", paymentAt(m.alipay, "asking-switched"))

	for _, outcome := range []string{"paid", "unpaid"} {
		m.order("asking-provider-"+outcome, paymentAt(m.stripe, "asking-provider-"+outcome))
		m.order("asking-endpoint-"+outcome, "")
		m.expire("asking-provider-"+outcome, "asking-endpoint-"+outcome)
	}
	m.pass(withoutParties)
}

func (m market) recordUnfired() {
	for _, doubt := range doubts {
		m.MustRun(nil, "release", "released-"+doubt)
	}
	for _, id := range []string{"cancelled-paid", "cancelled-unpaid"} {
		m.order(id, paymentAt(m.stripe, id))
		m.Act(id, "cancel", "")
	}
	for _, id := range []string{"part-paid", "part-paid-due"} {
		m.order(id, "")
		m.Act(id, "pay", `{"payment":{"reference":"first-part","amount":2000}}`)
	}
	for _, id := range []string{"replaced", "replaced-due"} {
		m.order(id, paymentAt(m.stripe, id))
		m.switchTo(id, paymentAt(m.alipay, id))
	}
	m.expire("part-paid-due", "replaced-due")
}
