package doubts

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/order/expiry"
)

func TestAnEventThatFailedHoldsItsOrder(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, eager, rig.Env{"LAPSE_UPSTREAM_PARK_FOR": "300ms"})
	// The time has no zone, so the event is refused until time_zone is set.
	const badPay = `{"order_id":%q,"action":"pay","occurred_at":"2026-01-02 03:04:05"}`
	held := func(r *rig.Rig, id string) {
		r.T.Helper()
		create(r, "1h", id)
		r.Upstream(events(badPay, id)...)
		awaitLetters(r, 1, id)
		timeOutNow(r, id)
		passTime(r)
		o := r.Order(id)
		if o.Status != "WAIT_PAY" || o.HeldReason != expiry.UnappliedEvent || o.OverdueSince.IsZero() {
			r.T.Fatalf("the order is not held: %+v", o)
		}
	}

	r.Step("it says why, and is paid by the replay", func(t *testing.T, r *rig.Rig) {
		inbox := r.Subscribe()
		held(r, "replayed")
		rig.Equal(t, "the event's reason", inbox.Await("replayed", order.EventOverdue).Data.Reason, "unapplied_event")
		count, _ := r.Metric(`lapse_held_orders_by_reason{reason="unapplied_event"}`)
		rig.Equal(t, "the metric", count, 1)
		r.MustRun(nil, "retime", "--held")
		rig.Equal(t, "after a retime", r.Order("replayed").HeldReason, expiry.UnappliedEvent)
		r.MustRun(rig.Env{"LAPSE_TIME_ZONE": "UTC"}, "dlq", "replay", "--order", "replayed")
		wantPaid(r, "replayed")
	})
	r.Step("it times out once the letter is discarded", func(_ *testing.T, r *rig.Rig) {
		held(r, "discarded")
		r.MustRun(nil, "dlq", "discard", "--order", "discarded")
		r.AwaitStatus("discarded", "CANCELLED")
	})
	r.Step("an operator can release it, and reconcile then names the payment", func(t *testing.T, r *rig.Rig) {
		held(r, "released")
		r.MustRun(nil, "release", "released")
		r.AwaitStatus("released", "CANCELLED")
		if p, status := r.Run(nil, "reconcile"); status != 1 || !strings.Contains(p.Stdout(), "unapplied_payment (1)") {
			t.Errorf("reconcile exited with %d:\n%s", status, p.Output())
		}
	})
	r.Step("a letter that could not have saved the order does not hold it", func(_ *testing.T, r *rig.Rig) {
		create(r, "1h", "conflicting")
		r.Upstream(`{"order_id":"conflicting","action":"create","flow":"purchase","amount":1}`)
		awaitLetters(r, 1, "conflicting")
		timeOutNow(r, "conflicting")
		r.AwaitStatus("conflicting", "CANCELLED")
	})
	for name, reasons := range map[string][]string{
		"creates":  {"out_of_stock", "parked_too_long"},
		"payments": {"parked_too_long", "out_of_stock"},
	} {
		r.Step("orders and their payments all come right when "+name+
			" are replayed first", func(t *testing.T, r *rig.Rig) {
			orders := ids(name, 5)
			stock := "/v1/stock/" + name
			rig.Call[json.RawMessage](r.Client, http.MethodPut, stock, `{"on_hand":0}`)
			r.Upstream(
				events(
					`{"order_id":%q,"action":"create","flow":"purchase","timeout":"1ms","items":[{"sku":"`+name+`"}]}`,
					orders...,
				)...,
			)
			r.Upstream(events(pay, orders...)...)
			awaitLetters(r, 10, orders...)
			rig.Call[json.RawMessage](r.Client, http.MethodPut, stock, `{"on_hand":5}`)
			for _, reason := range reasons {
				r.MustRun(nil, "dlq", "replay", "--reason", reason)
				passTime(r)
			}
			// Payments that were replayed first may have waited too long once more.
			r.MustRun(nil, "dlq", "replay", "--reason", "parked_too_long")
			wantPaid(r, orders...)
			rig.Equal(t, "refunds", r.Count(`SELECT count(*) FROM refunds`), 0)
		})
	}
}
