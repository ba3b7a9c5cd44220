package upgrade

import (
	"bytes"
	"encoding/json"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/standin"
)

// recordedPhases has each order's summary as the new release first shows it, and once a
// consumer has done all that it can.
var recordedPhases = map[string]struct{ opened, settled string }{
	"asking-again":           {"WAIT_PAY asking", "CANCELLED by TIMEOUT"},
	"asking-switched":        {"WAIT_PAY asking", "PAID"},
	"asking-provider-paid":   {"WAIT_PAY asking", "PAID"},
	"asking-provider-unpaid": {"WAIT_PAY asking", "CANCELLED by TIMEOUT"},
	"asking-endpoint-paid":   {"WAIT_PAY asking", "PAID"},
	"asking-endpoint-unpaid": {"WAIT_PAY asking", "CANCELLED by TIMEOUT"},

	"held-event":    {"WAIT_PAY held unapplied_event", "WAIT_PAY held unapplied_event"},
	"held-provider": {"WAIT_PAY held payment_check_failed", "PAID"},
	"held-endpoint": {"WAIT_PAY held payment_check_failed", "WAIT_PAY held payment_check_failed"},
	"held-currency": {"WAIT_PAY held wrong_currency", "WAIT_PAY held wrong_currency"},
	"held-row":      {"WAIT_PAY held row_not_paid row open/0", "WAIT_PAY held row_not_paid row open/0"},
	"held-policy":   {"WAIT_PAY held", "WAIT_PAY held"},

	"released-event":    {"WAIT_PAY running", "CANCELLED by TIMEOUT"},
	"released-provider": {"WAIT_PAY running", "CANCELLED by TIMEOUT"},
	"released-endpoint": {"WAIT_PAY running", "CANCELLED by TIMEOUT"},
	"released-currency": {"WAIT_PAY running", "CANCELLED by TIMEOUT refund wrong_currency 700"},
	"released-row":      {"WAIT_PAY running row open/0", "CANCELLED by TIMEOUT refund late_payment 5000 row closed/1"},

	"closing-timeout":   {"WAIT_PAY closing row open/0", "CANCELLED by TIMEOUT row closed/1"},
	"closing-cancel":    {"WAIT_PAY closing row open/0", "CANCELLED by CUSTOMER row closed/1"},
	"closed-at-timeout": {"WAIT_PAY closing row closed/1", "CANCELLED by TIMEOUT row closed/1"},
	"closed-at-cancel":  {"WAIT_PAY closing row closed/1", "CANCELLED by CUSTOMER row closed/1"},
	"cancelled-paid":    {"CANCELLED by CUSTOMER closing payments", "CANCELLED by CUSTOMER refund late_payment 5000"},
	"cancelled-unpaid":  {"CANCELLED by CUSTOMER closing payments", "CANCELLED by CUSTOMER"},

	"running-row":   {"WAIT_PAY running row open/0", "WAIT_PAY running row open/0"},
	"part-paid":     {"WAIT_PAY running", "WAIT_PAY running"},
	"part-paid-due": {"WAIT_PAY running", "CANCELLED by TIMEOUT refund part_payment 2000"},
	"replaced":      {"WAIT_PAY running", "WAIT_PAY running"},
	"replaced-due":  {"WAIT_PAY running", "PAID"},

	"failed-timer": {"WAIT_PAY failed", "WAIT_PAY failed"},
	// Format 2 has outside the order that a close is out of tries, so it shows once a consumer has taken over.
	"failed-row": {"", "WAIT_PAY failed row open/0"},
}

func TestOrdersInEveryPhaseReadTheSameAndCarryOn(t *testing.T) {
	inEachSet(t, phasesFile, recordPhases, func(t *testing.T, path string) {
		subscriber := startHook(t)
		m := newMarket(t, rig.NoBroker, keepEverything, rig.Env{"LAPSE_SUBSCRIPTIONS": subscriber.subscription("#")})
		restore(m.Rig, path)
		isFormat2 := filepath.Base(filepath.Dir(path)) == "v2"
		owed := m.eventsOwed(isFormat2)
		m.restoreProviders()
		replies := readJSON[map[string]json.RawMessage](t, filepath.Join(filepath.Dir(path), phaseRepliesFile))
		if isFormat2 {
			correctFormat2(replies)
		}

		m.StartAPI()
		readsTheSame(m.Rig, replies)
		settled := map[string]string{}
		for id, summary := range recordedPhases {
			if summary.opened != "" {
				m.want(id, summary.opened)
			}
			settled[id] = summary.settled
		}

		m.StartConsumer()
		m.await(settled)
		rig.Equal(t, "a cancel's reason", m.Order("closed-at-cancel").CancelReason, "changed my mind")
		// An order that is still waiting reads the same in the new format too.
		for id, summary := range recordedPhases {
			if strings.HasPrefix(summary.settled, "WAIT_PAY") {
				path := "/v1/orders/" + id
				history := path + "/history"
				readsTheSame(m.Rig, map[string]json.RawMessage{path: replies[path], history: replies[history]})
			}
		}
		m.finishByHand()
		m.wantNothingPayable()

		for _, e := range owed {
			rig.Eventually(t, "an event of "+e.OrderID, func() bool { return subscriber.received(e.ID) != "" })
			rig.Equal(t, "an event of "+e.OrderID, subscriber.received(e.ID), e.Body)
		}
		m.wantFindings("cancelled_but_paid: held-row released-row")
	})
}

// correctFormat2 mends the replies in which that release was wrong: it counted nothing for
// a row that was held because it was paid, and showed a check that a release had waived.
func correctFormat2(replies map[string]json.RawMessage) {
	replace := func(id, wrong, right string) {
		replies["/v1/orders/"+id] = bytes.Replace(replies["/v1/orders/"+id], []byte(wrong), []byte(right), 1)
	}
	replace("held-row", `"amount_paid": 0`, `"amount_paid": 5000`)
	replace("released-row", `"amount_paid": 0`, `"amount_paid": 5000`)
	replace("released-provider", `"payment_check": true,`, "")
}

// eventsOwed reads the dump as it was written, before any migration. Only format 2 packed its events.
func (m market) eventsOwed(packed bool) (owed []notice) {
	rig.Must(m.T, m.DB().SelectContext(m.T.Context(), &owed,
		`SELECT order_id, event_id AS id, event AS body FROM history WHERE event_id IS NOT NULL`))
	rig.Equal(m.T, "events to send", len(owed) >= len(recordedPhases), true)
	found := m.Count(`SELECT count(*) FROM history_packed WHERE event NOT LIKE '{%'`)
	rig.Equal(m.T, "packed events", found > 0, packed)
	return owed
}

// The payments that are still payable at the upgrade.
var (
	payableAtStripe = []string{
		"asking-again", "asking-switched", "asking-provider-unpaid", "released-provider",
		"cancelled-unpaid", "replaced",
	}
	payableAtAlipay = []string{"closing-cancel", "closed-at-cancel", "replaced-due"}
)

// restoreProviders puts the payments as they stand by the time of the upgrade.
func (m market) restoreProviders() {
	set := func(p *standin.Provider, state standin.State, names ...string) {
		for _, name := range names {
			p.Set(name, price, state)
		}
	}
	set(m.stripe, standin.Payable, payableAtStripe...)
	set(m.alipay, standin.Payable, payableAtAlipay...)
	set(m.stripe, standin.Paid, "asking-provider-paid", "held-provider", "cancelled-paid", "replaced-due")
	set(m.alipay, standin.Paid, "asking-switched", "held-row", "released-row", "replaced")
	set(m.alipay, standin.Closed, "closing-timeout", "closed-at-timeout")
	m.statuses.Store("asking-endpoint-paid", "paid")
	m.statuses.Store("held-endpoint", "paid")
	m.statuses.Store("released-endpoint", "no idea")
}

// finishByHand does what buyers and operators would, for the orders that wait for them.
func (m market) finishByHand() {
	m.Act("held-event", "pay", "")
	m.MustRun(nil, "retime", "held-endpoint")
	m.MustRun(nil, "release", "held-currency", "held-row")
	m.Act("held-policy", "cancel", "")
	m.MustRun(nil, "dlq", "replay", "--kind", "timer")
	m.Act("part-paid", "pay", `{"payment":{"reference":"second-part","amount":3000}}`)
	rig.Equal(m.T, "the reply to a notice", m.notify(m.alipay, "replaced"), http.StatusOK)
	m.await(map[string]string{
		"held-event":    "SHIPPED running",
		"held-endpoint": "PAID",
		"held-currency": "CANCELLED by TIMEOUT refund wrong_currency 700",
		"held-row":      "CANCELLED by TIMEOUT refund late_payment 5000 row closed/1",
		"held-policy":   "CANCELLED by CUSTOMER",
		"failed-timer":  "CANCELLED by TIMEOUT",
		"failed-row":    "CANCELLED by TIMEOUT row closed/1",
		"part-paid":     "PAID",
		"replaced":      "PAID",
		"running-row":   "WAIT_PAY running row open/0",
	})
}

func (m market) wantNothingPayable() {
	for p, names := range map[*standin.Provider][]string{m.stripe: payableAtStripe, m.alipay: payableAtAlipay} {
		for _, name := range names {
			rig.Equal(m.T, "the payment of "+name, p.State(name), standin.Closed)
		}
	}
}
