package upkeep_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/wire"
	"github.com/lapse/lapse/pkg/internal/worker/upkeep"
)

var tables = []string{
	"orders", "history", "stock", "ledger", "refunds", "dead_letters", "control", "holdoffs", "reconciliation",
}

// installation has an order in each state that the checks must tell from damage.
type checked struct {
	*rig.Rig
	db *postgres.DB
}

func newInstallation(t *testing.T) checked {
	r := rig.New(t, rig.Env{"LAPSE_SCAN_GRACE": "1ms"})
	r.StartAPI()
	db, err := postgres.Open(postgres.Options{URL: r.DatabaseURL, MaxConnections: 4, Timeout: rig.Patience})
	rig.Must(t, err)
	t.Cleanup(func() { _ = db.Close() })

	put := func(path, body string) { rig.Call[struct{}](r.Client, http.MethodPut, path, body) }
	put("/v1/stock/A", `{"on_hand":100}`)
	put("/v1/policies/watch", `{"flow":"purchase","match":{"labels":{"watch":"yes"}},"on_timeout":"alert"}`)
	put("/v1/policies/fares", `{"flow":"ride","compensation":500}`)
	past := fmt.Sprintf(`"occurred_at":%q`, time.Now().Add(-2*time.Hour).Format(time.RFC3339))
	buy := func(id, more string) {
		r.Create(`{"flow":"purchase","id":"` + id + `","items":[{"sku":"A","quantity":2},{"sku":"B"},{"sku":"A"}],` +
			more + `}`)
	}
	for _, id := range []string{"open", "paid", "cancelled", "moved", "done"} {
		buy(id, `"customer_id":"c"`)
	}
	put("/v1/stock/B", `{"on_hand":5}`) // counted only by the orders after this
	buy("never", `"timeout":"never"`)
	buy("lapsed", past)
	buy("alerted", `"labels":{"watch":"yes"},`+past)
	buy("failing", past)
	rig.Must(t, db.Timers.Fail(t.Context(), "failing", errors.New("it failed"), postgres.Retries{MaxAttempts: 1}))
	r.Act("paid", "pay", "")
	r.Act("cancelled", "cancel", "")
	r.Act("done", "pay", "")
	r.Act("done", "complete", "")
	put("/v1/orders/moved/deadline", `{"timeout":"3d"}`)
	for _, id := range []string{"no-show", "boarded"} {
		r.Create(`{"flow":"ride","id":"` + id + `"}`)
		r.Act(id, "accept", `{"driver_id":"d-1"}`)
		r.Act(id, "reassign", `{"driver_id":"d-2"}`)
		r.Act(id, "driver-arrived", "{"+past+"}")
	}
	r.Act("boarded", "passenger-onboard", "")
	rig.Call[struct{}](r.Client, http.MethodPost, "/v1/imports",
		`[{"id":"imported","flow":"purchase","status":"SHIPPED","items":[{"sku":"A"}]}]`)
	r.MustRun(rig.Env{"LAPSE_RECONCILE_INTERVAL": "never"}, "--cron", "--once")
	r.Refused(http.StatusConflict, order.LatePayment, http.MethodPost, "/v1/orders/lapsed/pay", "")
	rig.Call[struct{}](r.Client, http.MethodPatch, "/v1/orders/alerted", `{"metadata":{"seen":true}}`)
	buy("due", past)

	for _, table := range tables {
		r.Exec(`CREATE TABLE healthy_` + table + ` AS TABLE ` + table)
	}
	return checked{r, db}
}

func (in checked) heal() {
	script := `UPDATE outbox SET created_at = now();`
	for _, table := range tables {
		script += fmt.Sprintf(`DELETE FROM %[1]s; INSERT INTO %[1]s OVERRIDING SYSTEM VALUE TABLE healthy_%[1]s;`,
			table)
	}
	in.Exec(script)
}

func (in checked) last() *api.Reconciliation {
	report, err := in.db.Reconciliations.Last(in.T.Context())
	rig.Must(in.T, err)
	return report
}

const (
	longDue = `UPDATE orders SET wake_at = now() - interval '1h' WHERE id = 'due';`
	heldOff = `UPDATE control SET upstream_in_use = true, watermark = now() - interval '2h';`
)

var damages = []struct{ name, plant, want string }{
	{"nothing", `SELECT`, ""},
	{"a timer that nobody fires", longDue, "overdue due"},
	{"a paused flow", longDue + `UPDATE control SET paused_flows = '{purchase}'`, ""},
	{"a pause of another flow", longDue + `UPDATE control SET paused_flows = '{ride}'`, "overdue due"},
	{"a hold-off", longDue + heldOff + `INSERT INTO holdoffs VALUES (now())`, ""},
	{"a watermark that nobody tends", longDue + heldOff, "overdue due"},
	{"a payment check under way", `UPDATE orders SET wake_at = NULL, check_at = now() WHERE id = 'due'`, ""},
	{"a payment check that nobody makes", `UPDATE orders SET wake_at = NULL, check_at = now() - interval '1h'
		WHERE id = 'due'`, "overdue due"},
	{"a timer that waits for its next try", `UPDATE orders SET attempts = 1, wake_at = now() + interval '9m'
		WHERE id = 'due'`, ""},
	{"an early timeout", `UPDATE history SET deadline = at + interval '1ms' WHERE order_id = 'lapsed'
		AND action = 'timeout'`, "early_timeout lapsed"},
	{"a deadline that nothing wakes for", `UPDATE orders SET wake_at = NULL WHERE id = 'open'`, "broken_timer open"},
	{
		"a wake-up after the deadline",
		`UPDATE orders SET wake_at = deadline + interval '1d' WHERE id = 'open'`,
		"broken_timer open",
	},
	{
		"a timer on a finished order",
		`UPDATE orders SET deadline = now(), wake_at = now() WHERE id = 'done'`,
		"broken_timer done",
	},
	{"a discarded timer", `UPDATE dead_letters SET state = 'discarded'`, "broken_timer failing"},
	{"a status edited by hand", `UPDATE orders SET status = 'SHIPPED' WHERE id = 'paid'`, "order_mismatch paid"},
	{
		"a deadline removed by hand",
		`UPDATE orders SET deadline = NULL, wake_at = NULL WHERE id = 'moved'`,
		"order_mismatch moved",
	},
	{
		"a final status that is not finished",
		`UPDATE orders SET finished_at = NULL WHERE id = 'done'`,
		"order_mismatch done",
	},
	{"a deleted order", `DELETE FROM orders WHERE id = 'done'`, "order_mismatch done"},
	{"a gap in history", `DELETE FROM history WHERE order_id = 'done' AND seq = 2`, "broken_history done"},
	{
		"a move outside the flow",
		`UPDATE history SET action = 'ship' WHERE order_id = 'paid' AND action = 'pay'`,
		"illegal_move paid",
	},
	{"a held count that is off", `UPDATE stock SET held = held + 1 WHERE sku = 'A'`, "stock_mismatch A"},
	{"a deleted SKU", `DELETE FROM stock WHERE sku = 'B'`, "stock_mismatch B"},
	{"stock both paid for and released", `UPDATE orders SET state = replace(state::text, 'taken', 'released')::json
		WHERE id = 'paid'`, "hold_mismatch paid"},
	{"double compensation", `INSERT INTO ledger SELECT gen_random_uuid(), order_id, driver_id, customer_id, no_shows,
		amount, currency, no_show_at, at FROM ledger`,
		"compensation_mismatch no-show"},
	{"missing compensation", `DELETE FROM ledger`, "compensation_mismatch no-show"},
	{"compensation from a purged order of the same id", `INSERT INTO ledger
		VALUES (gen_random_uuid(), 'boarded', 'd', 'c', 1, 500, '', 'epoch', 'epoch')`, ""},
	{"a double refund", `INSERT INTO refunds (order_id, reason, provider, reference, currency, at)
		SELECT order_id, reason, provider, reference, currency, at FROM refunds`,
		"refund_mismatch lapsed"},
	{"a double refund of a named payment", `UPDATE refunds SET reference = 'p'; INSERT INTO refunds (order_id, reason,
		provider, reference, currency, at)
		SELECT order_id, reason, provider, reference, currency, at
			FROM refunds`, "double_refund lapsed refund_mismatch lapsed"},
	{"an event stuck in the outbox", `INSERT INTO outbox (subscription, next_at, size, order_ids, seqs, event_keys,
		created_at)
		VALUES ('exchange', now(), 1, '{never}', '{1}', '{purchase.order.created}',
			now() - interval '1h')`, "undelivered_events never"},
}

func named(report *api.Reconciliation) string {
	var found []string
	for _, f := range report.Findings {
		found = append(append(found, f.Kind), f.Sample...)
	}
	return strings.Join(found, " ")
}

func TestReconcile(t *testing.T) {
	in := newInstallation(t)

	for _, d := range damages {
		t.Run("with "+d.name, func(t *testing.T) {
			in.heal()
			in.Exec(d.plant)
			p, status := in.Run(rig.NoBroker, "reconcile", "--json")
			var report api.Reconciliation
			if err := json.Unmarshal([]byte(p.Stdout()), &report); err != nil {
				t.Fatalf("%v:\n%s", err, p.Output())
			}
			if got := named(&report); got != d.want || status != min(len(report.Findings), 1) {
				t.Errorf("found %q and exited with %d, want %q", got, status, d.want)
			}
			if diff := cmp.Diff(&report, in.last()); diff != "" {
				t.Errorf("the stored report differs from the printed one:\n%s", diff)
			}
		})
	}

	t.Run("the text counts all and names ten", func(t *testing.T) {
		in.heal()
		in.Exec(`UPDATE outbox SET created_at = 'epoch'`)
		p, _ := in.Run(rig.NoBroker, "reconcile")
		for _, want := range []string{"Checked 13 orders", "undelivered_events (12)", `  "alerted"`, "and 2 more"} {
			if !strings.Contains(p.Stdout(), want) {
				t.Errorf("no %q in:\n%s", want, p.Stdout())
			}
		}
		if n, _ := in.Metric("lapse_reconcile_findings"); n != 1 {
			t.Errorf("lapse_reconcile_findings is %v, want 1", n)
		}
		if age, _ := in.Metric("lapse_reconcile_age_seconds"); age <= 0 {
			t.Errorf("lapse_reconcile_age_seconds is %v", age)
		}
	})

	t.Run("a single pass reports when due and does not fail on a finding", func(t *testing.T) {
		in.heal()
		in.Exec(`DELETE FROM ledger`)
		p, status := in.Run(rig.NoBroker, "--cron", "--once")
		if status != 0 || !strings.Contains(p.Output(), "compensation_mismatch") {
			t.Fatalf("exit status %d:\n%s", status, p.Output())
		}
		first := in.last().CheckedAt
		in.MustRun(rig.NoBroker, "--cron", "--once")
		if !in.last().CheckedAt.Equal(first) {
			t.Error("reconciled again within the interval")
		}
		in.MustRun(rig.Env{"LAPSE_RECONCILE_INTERVAL": "1ms"}, "--cron", "--once")
		if !in.last().CheckedAt.After(first) {
			t.Error("did not reconcile after the interval")
		}
	})

	t.Run("the daily pass reads what has changed or has a timer, and forgets no finding", func(t *testing.T) {
		in.heal()
		daily := func(what string, orders int64, want string) {
			in.MustRun(rig.Env{"LAPSE_RECONCILE_INTERVAL": "1ms"}, "--cron", "--once")
			rig.Equal(t, what+": orders", in.last().Orders, orders)
			rig.Equal(t, what+": findings", named(in.last()), want)
		}
		daily("the first", 13, "")
		// As if that had been an hour ago, and only the no-show had changed since.
		in.Exec(`UPDATE history SET at = at - interval '2h', deadline = deadline - interval '2h'
			WHERE order_id <> 'no-show';
			UPDATE orders SET status = 'SHIPPED' WHERE id = 'paid'; DELETE FROM ledger`)
		timed := int64(in.Count(`SELECT count(*) FROM orders WHERE deadline IS NOT NULL`))
		daily("the second", timed+1, "compensation_mismatch no-show")
		since := in.last().Since
		in.Exec(`UPDATE stock SET held = held + 1 WHERE sku = 'A'`)
		daily("the third", timed+1, "compensation_mismatch no-show stock_mismatch A")
		rig.Equal(t, "since", in.last().Since, since)
		in.Run(rig.NoBroker, "reconcile")
		daily("after the command found older damage",
			13, "order_mismatch paid compensation_mismatch no-show stock_mismatch A")
	})

	t.Run("one process of a fleet reports and none that has just started", func(t *testing.T) {
		in.heal()
		flows, err := order.LoadFlows(nil, nil)
		rig.Must(t, err)
		core, logs := observer.New(zap.InfoLevel)
		fleet := func(notBefore time.Time) int {
			var passes sync.WaitGroup
			for range 4 {
				passes.Go(func() {
					s := upkeep.Reconciler{
						Check: func(ctx context.Context, _ time.Time) (*api.Reconciliation, error) {
							return in.db.Reconciliations.Check(ctx, postgres.Promises{
								Flows:   flows,
								Grace:   time.Hour,
								Matches: wire.MatchTopic,
							})
						},
						DB: in.db, Interval: time.Hour, NotBefore: notBefore, Log: zap.New(core),
					}
					if _, err := s.Pass(t.Context()); err != nil {
						t.Error(err)
					}
				})
			}
			passes.Wait()
			return logs.FilterMessage("reconciled").Len()
		}
		if n := fleet(time.Now().Add(time.Hour)); n != 0 || in.last() != nil {
			t.Errorf("%d reports too soon after the start", n)
		}
		if n := fleet(time.Now()); n != 1 {
			t.Errorf("%d reports, want 1", n)
		}
	})
}
