package business_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/scalar"
)

func TestEachPaymentMethodEndsAtTheLastDeadlineSet(t *testing.T) {
	rig.InEachSetup(t, func(t *testing.T, setup rig.Setup) {
		s := withAPI(t, setup, noScan)
		for method, want := range map[string]struct {
			timeout string
			lasts   time.Duration
		}{"card": {"30m", 30 * time.Minute}, "transfer": {"8d", 8 * scalar.Day}, "cash": {"never", 0}} {
			s.putPolicy(
				method,
				fmt.Sprintf(`{"flow":"purchase","match":{"labels":{"payment_method":%q}},"timeout":%q}`,
					method, want.timeout),
			)
			o := s.Create(fmt.Sprintf(`{"id":%q,"flow":"purchase","labels":{"payment_method":%[1]q}}`, method))
			equal(t, "timeout", lasts(o), want.lasts)
			equal(t, "policy", o.Policy, method)
		}
		// The message of this deadline stays in the broker after the deadline has moved on.
		s.move("card", "1ms")
		s.move("card", "2h")
		s.fireAllThatIsDue()
		equal(t, "status after the first deadline", s.Order("card").Status, "WAIT_PAY")

		last := *s.move("card", "500ms").Deadline
		if o := s.AwaitStatus("card", "CANCELLED"); o.CancelledAt.Before(last) {
			t.Errorf("cancelled at %s, before the deadline %s", o.CancelledAt, last)
		}
		equal(t, "history", s.actions("card"), []string{
			"create", "set-deadline", "set-deadline", "set-deadline", "timeout",
		})
		equal(t, "the others",
			[]string{s.Order("transfer").Status, s.Order("cash").Status}, []string{"WAIT_PAY", "WAIT_PAY"})
	})
}

func policyChange(t *testing.T, s site, other *rig.Client) {
	elsewhere := rig.NewClient(t, other.URL)
	const cart = `{"flow":"purchase","items":[{"sku":"changing"}]}`
	first := elsewhere.Create(cart)
	for _, timeout := range []time.Duration{5 * time.Hour, 7 * time.Hour} {
		s.putPolicy("changing", fmt.Sprintf(`{"flow":"purchase","match":{"sku":"changing"},"timeout":%q}`, timeout))
		equal(t, "timeout", lasts(elsewhere.Create(cart)), timeout)
	}
	equal(t, "delete", s.Do(http.MethodDelete, "/v1/policies/changing", "").Status, http.StatusNoContent)
	equal(t, "timeout with no policy", lasts(elsewhere.Create(cart)), 30*time.Minute)
	equal(t, "an earlier order's deadline", s.Order(first.ID).Deadline, first.Deadline)
}

func namesAsWritten(t *testing.T, s site) {
	for _, name := range []string{"FlashSale", "ride.noshow"} {
		s.putPolicy(name, fmt.Sprintf(`{"flow":"purchase","match":{"labels":{%q:"Yes"}},"timeout":"5h"}`, name))
		equal(t, "name", rig.Call[order.Policy](s.Client, http.MethodGet, "/v1/policies/"+name, "").Name, name)
	}
	s.Refused(http.StatusNotFound, order.NotFound, http.MethodGet, "/v1/policies/flashsale", "")
	for label, policy := range map[string]string{
		`"FlashSale":"Yes"`:   "FlashSale",
		`"ride.noshow":"Yes"`: "ride.noshow",
		`"flashsale":"Yes"`:   "",
		`"FlashSale":"yes"`:   "",
	} {
		equal(t, label, s.Create(`{"flow":"purchase","labels":{`+label+`}}`).Policy, policy)
	}
}

func reminders(t *testing.T, s site) {
	s.putPolicy("remind", `{"flow":"purchase","match":{"sku":"remind"},"timeout":"5h","remind_before":"1h"}`)
	create := func(id string, age time.Duration) {
		s.Create(fmt.Sprintf(`{"id":%q,"flow":"purchase","items":[{"sku":"remind"}],"occurred_at":%q}`,
			id, stamp(-age)))
	}
	// One request, so that the payment is in before the reminder, already due, can fire.
	reply := s.Do(http.MethodPost, "/v1/events", fmt.Sprintf(`[{"event_id":"p","order_id":"settled","action":"pay"},
		{"event_id":"c","order_id":"settled","action":"create","flow":"purchase","items":[{"sku":"remind"}],
		"occurred_at":%q}]`, stamp(-270*time.Minute)))
	equal(t, "events", reply.Status, http.StatusOK)

	create("reminded", 4*time.Hour-200*time.Millisecond)
	first := s.await("reminded", order.EventExpiring)
	if early := first.Data.Order.Deadline.Sub(first.Time); early > time.Hour {
		t.Errorf("reminded %s before the deadline", early)
	}
	s.move("reminded", "30m") // already reminded of a deadline this near
	s.move("reminded", "3h")
	moved := s.move("reminded", "1h1s")
	rig.Eventually(t, "a second reminder", func() bool { return len(s.events.Of("reminded", order.EventExpiring)) > 1 })
	equal(t, "deadline in the second",
		s.events.Of("reminded", order.EventExpiring)[1].Data.Order.Deadline, moved.Deadline)
	const sent = `SELECT count(*) FROM history WHERE order_id = $1 AND action = 'remind'`
	equal(t, "reminders", []int{s.Count(sent, "reminded"), s.Count(sent, "settled")}, []int{2, 0})
	equal(t, "the other order", s.Order("settled").Status, "PAID")
}

func extendAndAlert(t *testing.T, s site) {
	s.putPolicy("extend", `{"flow":"purchase","match":{"sku":"extend"},"timeout":"1ms","on_timeout":"extend",`+
		`"extend_by":"50ms","max_extensions":2}`)
	s.putPolicy("alert", `{"flow":"purchase","match":{"sku":"alert"},"timeout":"1ms","on_timeout":"alert"}`)
	s.Create(`{"id":"extended","flow":"purchase","items":[{"sku":"extend"}]}`)
	s.Create(`{"id":"alerted","flow":"purchase","items":[{"sku":"alert"}]}`)
	s.AwaitStatus("extended", "CANCELLED")
	equal(t, "history", s.actions("extended"), []string{"create", "extend", "extend", "timeout"})
	s.await("alerted", order.EventOverdue)
	equal(t, "status", s.Act("alerted", "pay", "").Status, "PAID")
}
