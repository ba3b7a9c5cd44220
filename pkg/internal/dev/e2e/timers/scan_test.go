package timers

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
)

func TestScanAlone(t *testing.T) { rig.InEachSetup(t, testScanAlone) }

func testScanAlone(t *testing.T, setup rig.Setup) {
	r := setup.New(t)
	r.StartAPI()
	// Whatever the API publishes timers to, a scan is given only the database.
	r.Env = rig.Env{"LAPSE_DATABASE_URL": r.DatabaseURL, "LAPSE_SCAN_GRACE": "0s", "LAPSE_SCAN_INTERVAL": "100ms"}
	spared := append(settledInTime(r), purchase(r, "running", "1h"))

	r.Step("one pass ends both kinds of order, and a dry run or the grace none", func(t *testing.T, r *rig.Rig) {
		unpaid := purchase(r, "unpaid", "1ms")
		noShow := waitingRide(r, "no-show", "1ms")
		awaitDue(r, "no-show")
		wantText(t, r.MustRun(nil, "--cron", "--once", "--dry-run"), "2 orders past their deadline",
			`"unpaid"`, `"no-show"`)
		wantText(t, r.MustRun(rig.Env{"LAPSE_SCAN_GRACE": "1h"}, "--cron", "--once"), " 0 timed out")
		wantUnchanged(r, unpaid, noShow)
		wantText(t, r.MustRun(nil, "--cron", "--once"), " 2 timed out, 0 failed")
		wantTimeout(r, unpaid, "scan")
		wantTimeout(r, noShow, "scan")
	})
	r.Step("a dry run counts the orders of a paused flow, and says that they are", func(t *testing.T, r *rig.Rig) {
		r.MustRun(nil, "pause")
		seedOverdue(r, "paused", 2)
		wantText(t, r.MustRun(nil, "--cron", "--once", "--dry-run"), "2 orders past their deadline",
			"2 of them are paused")
		r.MustRun(nil, "resume")
		wantText(t, r.MustRun(nil, "--cron", "--once"), " 2 timed out")
	})
	r.Step("one pass ends a backlog of a hundred batches", func(t *testing.T, r *rig.Rig) {
		seedOverdue(r, "mass", 10_000)
		wantText(t, r.MustRun(rig.Env{"LAPSE_SCAN_BATCH_SIZE": "100"}, "--cron", "--once"), " 10000 timed out")
		wantEnded(r, "mass", 10_000)
	})
	r.Step("orders that cannot be read are reported, put off and at last dead letters", func(t *testing.T, r *rig.Rig) {
		seedOverdue(r, "unreadable", 15)
		r.Exec(`UPDATE orders SET state = '[]' WHERE id LIKE 'unreadable%'`)
		passOver(r, "unreadable")
		if n := r.Count(`SELECT count(*) FROM orders WHERE attempts = 1 AND wake_at > now()`); n != 15 {
			t.Errorf("%d timers were put off, want 15", n)
		}
		r.Exec(`UPDATE orders SET wake_at = now() WHERE attempts = 1`)
		r.MustRun(rig.Env{"LAPSE_RETRY_MAX_ATTEMPTS": "2"}, "--cron", "--once")
		n := r.Count(`SELECT count(*) FROM dead_letters WHERE reason = 'timer_failed' AND attempts = 2
			AND order_id LIKE 'unreadable%'`)
		if n != 15 {
			t.Errorf("%d dead letters, want 15", n)
		}
	})
	r.Step("orders that cannot be written at all are reported", func(_ *testing.T, r *rig.Rig) {
		seedOverdue(r, "frozen", 15)
		defer refuseUpdates(r, "frozen")()
		passOver(r, "frozen")
	})
	r.Step("several scanners share the work and end each order once", func(t *testing.T, r *rig.Rig) {
		small := rig.Env{"LAPSE_SCAN_BATCH_SIZE": "10"}
		scanners := []*testenv.Process{r.StartCron(small), r.StartCron(small), r.StartCron(small)}
		seedOverdue(r, "shared", 500)
		wantTimeout(r, purchase(r, "last", "300ms"), "scan")
		rig.Eventually(t, "the scanners to have counted every order", func() bool {
			var total float64
			for _, p := range scanners {
				n, _ := rig.NewClient(t, p.URL()).Metric(`lapse_timeouts_total{flow="purchase",source="scan"}`)
				total += n
			}
			return int(total) == 500+15+1 // with the frozen ones, now mended, and the last
		})
		wantEnded(r, "shared", 500)
		for _, p := range scanners {
			rig.Must(t, p.Stop())
		}
	})
	r.Step("a pass that cannot reach the database exits 1", func(t *testing.T, r *rig.Rig) {
		proxy, url := testenv.Through(t, r.DatabaseURL)
		proxy.Refuse(true)
		if p, status := r.Run(rig.Env{"LAPSE_DATABASE_URL": url}, "--cron", "--once"); status != 1 {
			t.Errorf("exit status %d:\n%s", status, p.Output())
		}
	})
	wantUnchanged(r, spared...)
}

// passOver has one pass meet 15 failing orders ahead of 85 sound ones.
func passOver(r *rig.Rig, failing string) {
	r.T.Helper()
	seedOverdue(r, "behind-"+failing, 85)
	report := r.MustRun(rig.Env{"LAPSE_SCAN_BATCH_SIZE": "10", "LAPSE_RETRY_BACKOFF": "10m"}, "--cron", "--once")
	wantText(r.T, report, " 85 timed out, 15 failed")
	for i := 1; i <= 15; i++ {
		wantText(r.T, report, fmt.Sprintf(`failed: "%s-%d"`, failing, i))
	}
	wantEnded(r, "behind-"+failing, 85)
}

// seedOverdue copies the running order, with a deadline that has just passed.
func seedOverdue(r *rig.Rig, prefix string, n int) {
	r.T.Helper()
	r.Exec(`INSERT INTO orders (id, flow, status, version, last_seq, created_at, deadline, wake_at, details, state)
		SELECT $1 || '-' || n, flow, status, version, last_seq, created_at, now(), now(), details, state
		FROM orders, generate_series(1, $2::int) n WHERE id = 'running'`, prefix, n)
}

func awaitDue(r *rig.Rig, id string) {
	r.T.Helper()
	rig.Eventually(r.T, id+" to be due", func() bool {
		return r.Count(`SELECT count(*) FROM orders WHERE id = $1 AND deadline <= now()`, id) == 1
	})
}

func wantEnded(r *rig.Rig, prefix string, want int) {
	r.T.Helper()
	orders := r.Count(`SELECT count(*) FROM orders WHERE starts_with(id, $1) AND status = 'CANCELLED' AND version = 2`,
		prefix)
	rows := r.Count(`SELECT count(*) FROM history WHERE starts_with(order_id, $1) AND source = 'scan'`, prefix)
	if orders != want || rows != want {
		r.T.Errorf("%d orders ended, with %d history rows; want %d", orders, rows, want)
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}
