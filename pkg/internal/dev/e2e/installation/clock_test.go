package installation

import (
	"net/http"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/order"
)

func TestAdvancingTheClockDoesAllThatFallsDueInOrder(t *testing.T) {
	rig.InEachSetup(t, func(t *testing.T, setup rig.Setup) {
		r := setup.Start(t, rig.TestClock)
		inbox := r.Subscribe()
		rig.Call[order.Policy](r.Client, http.MethodPut, "/v1/policies/patient",
			`{"flow":"purchase","match":{"labels":{"patient":"yes"}},"timeout":"1h","on_timeout":"extend",`+
				`"extend_by":"1h","max_extensions":2}`)
		r.Upstream(`{"order_id":"unpaid","action":"create","flow":"purchase"}`)
		deadline := *r.AwaitStatus("unpaid", "WAIT_PAY").Deadline
		r.Create(`{"id":"extended","flow":"purchase","labels":{"patient":"yes"}}`)

		r.Advance("20m")
		rig.Equal(t, "before its deadline", r.Order("unpaid").Status, "WAIT_PAY")
		r.MustRun(nil, "clock", "advance", "1d")
		late := r.Order("unpaid").CancelledAt
		if late == nil || late.Before(deadline) || late.Sub(deadline) > 10*time.Minute {
			t.Errorf("due at %v, it ended at %v", deadline, late)
		}
		o := r.Order("extended")
		if o.Status != "CANCELLED" || o.CancelledAt.Sub(o.CreatedAt).Round(time.Hour) != 3*time.Hour {
			t.Errorf("after two extensions of an hour: %+v", o)
		}
		if setup != rig.RabbitMQ { // where the test's own consumer may still be reading
			rig.Equal(t, "cancels already delivered", len(inbox.Of("", order.EventCancelled)), 2)
		}
		now := rig.Call[api.Clock](r.Client, http.MethodGet, "/v1/admin/clock", "").Now
		if time.Until(now) < 24*time.Hour {
			t.Errorf("the clock says %v", now)
		}
		r.MustRun(nil, "reconcile")
	})
}
