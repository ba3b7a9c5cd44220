// Package timers tests, on the built binaries, that orders end on time in each
// set-up: with no scan, and by the scan alone.
package timers

import (
	"fmt"
	"net/http"
	"time"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/order"
)

var scanOff = rig.Env{"LAPSE_SCAN_ENABLED": "false"}

func purchase(r *rig.Rig, id, timeout string) order.View {
	r.T.Helper()
	return r.Create(fmt.Sprintf(`{"id":%q,"flow":"purchase","timeout":%q}`, id, timeout))
}

func waitingRide(r *rig.Rig, id, timeout string) order.View {
	r.T.Helper()
	r.Create(fmt.Sprintf(`{"id":%q,"flow":"ride"}`, id))
	r.Act(id, "accept", `{"driver_id":"d-1"}`)
	return r.Act(id, "driver-arrived", fmt.Sprintf(`{"timeout":%q}`, timeout))
}

func moveDeadline(r *rig.Rig, id, timeout string) order.View {
	r.T.Helper()
	return rig.Call[order.View](r.Client, http.MethodPut, "/v1/orders/"+id+"/deadline",
		fmt.Sprintf(`{"timeout":%q}`, timeout))
}

// wantTimeout waits for an order to be cancelled: once, by source, and not
// before the deadline that o shows.
func wantTimeout(r *rig.Rig, o order.View, source string) {
	r.T.Helper()
	ended := r.AwaitStatus(o.ID, "CANCELLED")
	if *ended.CancelType != order.ByTimeout || ended.CancelledAt.Before(*o.Deadline) || ended.Version != o.Version+1 ||
		ended.Deadline != nil {
		r.T.Errorf("%s was due at %v, and ended at %v by %s as version %d",
			o.ID, o.Deadline, ended.CancelledAt, *ended.CancelType, ended.Version)
	}
	history := r.History(o.ID)
	last := history[len(history)-1]
	if last.Action != "timeout" || last.Source != source || len(history) != ended.Version {
		r.T.Errorf("the history of %s is %+v, want one timeout by %s", o.ID, history, source)
	}
}

func wantUnchanged(r *rig.Rig, orders ...order.View) {
	r.T.Helper()
	for _, was := range orders {
		if now := r.Order(was.ID); now.Status != was.Status || now.Version != was.Version {
			r.T.Errorf("%s went from %s to %s, version %d", was.ID, was.Status, now.Status, now.Version)
		}
	}
}

// settledInTime makes a purchase that is paid and a ride that is boarded, each
// with its timer already due. No consumer or scan may be running yet.
func settledInTime(r *rig.Rig) []order.View {
	r.T.Helper()
	purchase(r, "paid", "1ms")
	waitingRide(r, "boarded", "1ms")
	return []order.View{r.Act("paid", "pay", ""), r.Act("boarded", "passenger-onboard", "")}
}

func stamp(t time.Time) string { return t.Format(time.RFC3339Nano) }
