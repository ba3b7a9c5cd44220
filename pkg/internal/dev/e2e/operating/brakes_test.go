package operating

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/order"
)

func pause(r *rig.Rig, action, body string) api.Paused {
	r.T.Helper()
	return rig.Call[api.Paused](r.Client, http.MethodPost, "/v1/admin/"+action, body)
}

// noShow makes a ride whose passenger's time has run out.
func noShow(r *rig.Rig, id, driver string) {
	r.T.Helper()
	r.Create(fmt.Sprintf(`{"id":%q,"flow":"ride"}`, id))
	r.Act(id, "accept", fmt.Sprintf(`{"driver_id":%q}`, driver))
	r.Act(id, "driver-arrived", "{"+overdue()+"}")
}

func TestBrakes(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, timersOnly)
	events := r.Subscribe()

	r.Step("a pause stops timeouts and reminders but not actions", func(t *testing.T, r *rig.Rig) {
		put(r, "/v1/policies/early", `{"flow":"purchase","match":{"sku":"early"},"remind_before":"30m"}`)
		equal(t, "paused", command[api.Paused](r, 0, "pause", "--as", "on-call").All, true)
		r.Create(cart("unpaid", "A1", overdue()))
		r.Create(cart("paid", "A1", overdue()))
		r.Create(cart("reminded", "early", fmt.Sprintf(`"timeout":"1h","occurred_at":%q`, ago(40*time.Minute))))
		noShow(r, "ride", "d-1")

		equal(t, "paused", command[api.Paused](r, 0, "resume", "--flow", "Ride", "--as", "on-call"),
			api.Paused{Flows: []string{"purchase"}})
		// The purchases fell due first, so they would have gone with the ride.
		r.AwaitStatus("ride", "CANCELLED")
		r.MustRun(rig.NoBroker, "--cron", "--once")
		equal(t, "rows for purchases", r.Count(`SELECT count(*) FROM history WHERE order_id <> 'ride'
			AND action <> 'create'`), 0)
		equal(t, "status", r.Act("paid", "pay", "").Status, "PAID")
		equal(t, "paused",
			rig.Call[api.Paused](r.Client, http.MethodGet, "/v1/admin/pause", "").Flows, []string{"purchase"})

		equal(t, "paused", pause(r, "resume", ""), api.Paused{Flows: []string{}})
		equal(t, "source", events.Await("unpaid", order.EventCancelled).Data.Source, "timer")
		events.Await("reminded", order.EventExpiring)
		equal(t, "audit log", actionsOf(r, "on-call"), []string{"pause", "resume"})
	})

	r.Step("retime applies the present policies and leaves a request's own deadline", func(t *testing.T, r *rig.Rig) {
		put(r, "/v1/policies/sale", `{"flow":"purchase","match":{"sku":"sale"},"timeout":"5h"}`)
		fresh := r.Create(cart("fresh", "sale", `"customer_id":"c-1"`))
		own := r.Create(cart("own", "sale", `"customer_id":"c-1","timeout":"9h"`))
		r.Create(cart("old", "sale", fmt.Sprintf(`"customer_id":"c-1","occurred_at":%q`, ago(3*time.Hour))))
		put(r, "/v1/policies/sale", `{"flow":"purchase","match":{"sku":"sale"},"timeout":"2h"}`)

		expect(t, post(r, "retime", `{"customer_id":"c-1","dry_run":true}`), counts{Done: 2, Unchanged: 1})
		equal(t, "deadline after a dry run", r.Order("fresh").Deadline, fresh.Deadline)
		expect(t, command[api.Report](r, 0, "retime", "--policy", "sale"), counts{Done: 2})
		equal(t, "deadline", *r.Order("fresh").Deadline, fresh.Deadline.Add(-3*time.Hour))
		equal(t, "source", lastChange(r, "fresh").Source, "operator")
		equal(t, "own deadline", r.Order("own").Deadline, own.Deadline)
		r.AwaitStatus("old", "CANCELLED")
	})

	r.Step("reopen retakes stock or is refused", func(t *testing.T, r *rig.Rig) {
		setStock(r, "scarce", 6)
		for _, id := range []string{"older", "newer"} {
			r.Create(cart(id, "scarce", `"customer_id":"c-2",`+overdue()))
			r.AwaitStatus(id, "CANCELLED")
		}
		r.Create(cart("rival", "scarce", `"timeout":"1h"`))
		report := command[api.Report](r, 1, "reopen", "--customer", "c-2", "--cancel-type", "timeout", "--since",
			"1h", "--timeout", "3h")
		expect(t, report, counts{Done: 1, Failed: 1})
		equal(t, "failure", report.Failures[0].ID+" "+report.Failures[0].Code, "older out_of_stock")
		equal(t, "stock", available(r, "scarce"), 0)
		e := events.Await("newer", order.EventReopened)
		equal(t, "retaken", e.Data.Retaken, []order.Hold{
			{Kind: "stock", ID: "scarce", Quantity: 3}, {Kind: "coupon", ID: "SAVE10", Quantity: 1},
		})
		equal(t, "deadline", *e.Data.Order.Deadline, e.Time.Add(3*time.Hour))
		equal(t, "status", r.Act("newer", "pay", "").Status, "PAID")
	})

	r.Step("reopen reverses a driver's compensation", func(t *testing.T, r *rig.Rig) {
		put(r, "/v1/policies/fair", `{"flow":"ride","compensation":700}`)
		noShow(r, "wronged", "d-2")
		earned := func() int { return r.Count(`SELECT sum(amount) FROM ledger WHERE driver_id = 'd-2'`) }
		r.AwaitStatus("wronged", "CANCELLED")
		equal(t, "ledger", earned(), 700)
		expect(t, post(r, "reopen", `{"ids":["wronged"],"timeout":"never"}`), counts{Done: 1})
		o := r.Order("wronged")
		equal(t, "ride",
			fmt.Sprint(o.Status, " ", o.Compensation, " ", earned(), " ", o.Deadline), "DRIVER_ARRIVED 0 0 <nil>")
	})

	r.Step("a bulk cancel pages through all that it selects and no more", func(t *testing.T, r *rig.Rig) {
		const n = 1100
		var batch []byte
		for i := range n {
			batch = fmt.Appendf(batch, `{"id":"bot-%d","flow":"purchase","customer_id":"bot"}`+"\n", i)
		}
		rig.Call[struct{}](r.Client, http.MethodPost, "/v1/imports", string(batch))
		r.Act("bot-7", "pay", "")
		expect(t, command[api.Report](r, 0, "cancel", "--customer", "bot", "--reason", "fraud"), counts{Done: n - 1})
		o := r.Order("bot-0")
		equal(t, "cancel", fmt.Sprint(*o.CancelType, " ", o.CancelReason), "OPERATOR fraud")
		equal(t, "all cancelled so", r.Count(`SELECT count(*) FROM orders
			WHERE state->'cancel'->>'type' = 'OPERATOR'`), n-1)

		report := post(r, "cancel", `{"ids":["bot-7","nobody"]}`)
		expect(t, report, counts{Failed: 2})
		equal(t, "codes",
			[]string{report.Failures[0].Code, report.Failures[1].Code}, []string{"invalid_transition", "not_found"})
	})

	r.Step("a request in doubt is refused by name and changes nothing", func(t *testing.T, r *rig.Rig) {
		r.Create(`{"id":"9007199254740993001","flow":"purchase"}`)
		logged := r.Count(`SELECT count(*) FROM audit`)
		for _, c := range []struct{ path, body, field string }{
			{"cancel", ``, "all"},
			{"cancel", `{"all":true,"dryrun":true}`, "dryrun"},
			{"cancel", `{"all":true,"dry_run":"yes"}`, "dry_run"},
			{"cancel", `{"flow":"purchase","ids":[]}`, "ids"},
			{"cancel", `{"flow":"purchase","customer_id":""}`, "customer_id"},
			{"cancel", `{"customer_id":"a\u0000"}`, "customer_id"},
			{"cancel", `{"flow":"purchas"}`, "flow"},
			{"cancel", `{"flow":"ride","status":"WAIT_PAY"}`, "status"},
			{"reopen", `{"cancel_type":"LATE"}`, "cancel_type"},
			{"reopen", `{"all":true,"timeout":30}`, "timeout"},
			{"retime", `{"since":"2026-01-02 03:04:05"}`, "since"},
			{"retime", `{"since":"2026-01-02T00:00:00Z","until":"2026-01-01T00:00:00Z"}`, "until"},
			{"resend", `{}`, "since"},
			{"pause", `{"flows":["ride"]}`, "flows"},
			{"dead-letters/discard", `{}`, "all"},
			{"dead-letters/replay", `{"all":true,"rate":-1}`, "rate"},
			{"dead-letters/replay", `{"kind":"timers"}`, "kind"},
			{"approvals/1/approve", `{"dry_run":true}`, "dry_run"},
		} {
			equal(t, c.path+" "+c.body,
				r.Refused(422, order.Invalid, http.MethodPost, "/v1/admin/"+c.path, c.body).Field, c.field)
		}
		for _, body := range []string{`{"all":true`, `[]`, `{"all":true,"all":true}`, `{"all":true} x`} {
			r.Refused(400, order.Invalid, http.MethodPost, "/v1/admin/cancel", body)
		}
		r.Refused(404, order.NotFound, http.MethodPost, "/v1/admin/dead-letters/404/discard", "")
		refused(r, "give ids or a filter", "cancel")
		refused(r, "--policy: must not be empty", "cancel", "--flow", "purchase", "--policy", "")
		refused(r, "--since: give a duration with its unit", "reopen", "--since", "30")
		equal(t, "audit entries", r.Count(`SELECT count(*) FROM audit`), logged)

		const fromWindows = "\ufeff{\"ids\":[9007199254740993001],\r\n" +
			"\"status\":\"wait-pay\",\"since\":1700000000,\"until\":null}\r\n"
		expect(t, post(r, "cancel", fromWindows), counts{Done: 1})
	})
}

func TestMaxRateSpreadsAMassClose(t *testing.T) {
	t.Parallel()
	const orders, perSecond, perBatch = 30, 20, 2
	r := rig.New(t, timersOnly, rig.Env{"LAPSE_TIMEOUTS_MAX_RATE": fmt.Sprint(perSecond)})
	r.StartAPI()
	r.StartConsumer()
	r.StartCron(rig.NoBroker, rig.Env{"LAPSE_SCAN_INTERVAL": "100ms"})
	pause(r, "pause", `{"flow":"purchase"}`)
	for i := range orders {
		r.Create(cart(fmt.Sprint(i), "A1", overdue()))
	}
	pause(r, "resume", `{"flow":"purchase"}`)
	rig.Eventually(t, "all to end", func() bool {
		return r.Count(`SELECT count(*) FROM orders
		WHERE status = 'CANCELLED'`) == orders
	})

	took := r.Count(`SELECT (extract(epoch FROM max(finished_at) - (SELECT at FROM audit WHERE action = 'resume')) *
		1000)::int FROM orders`)
	// Each of the two processes may have booked a turn before the resume.
	if least := (orders - 3*perBatch) * 1000 / perSecond; took < least {
		t.Errorf("two processes ended %d orders in %d ms; at %d a second it takes %d ms",
			orders, took, perSecond, least)
	}
	equal(t, "largest batch", r.Count(`SELECT max(n) FROM (SELECT count(*) n FROM orders
		GROUP BY finished_at) batches`), perBatch)
}
