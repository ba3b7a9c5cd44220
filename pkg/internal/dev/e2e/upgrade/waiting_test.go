package upgrade

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/order"
)

// waitingFile is a set's second database: of an installation in trouble.
const waitingFile = "waiting.sql"

// recordWaiting leaves a timer's dead letter, a payment check under way, and a timeout
// that is held off for the upstream queue.
func recordWaiting(t *testing.T, dir string) {
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	t.Cleanup(silent.Close)
	r := rig.New(t, rig.Env{
		"LAPSE_PAYMENT_URL":          silent.URL,
		"LAPSE_RETRY_MAX_ATTEMPTS":   "1",
		"LAPSE_UPSTREAM_MAX_HOLDOFF": "never",
		"LAPSE_SCAN_GRACE":           "0s",
	})
	api := r.StartAPI()
	consumer := r.StartConsumer()
	r.Exec(`ALTER TABLE orders ADD CONSTRAINT broken CHECK (id <> 'failed' OR attempts > 0 OR wake_at IS NOT NULL)`)
	for id, timeout := range map[string]string{"failed": "1ms", "checking": "1ms", "held-off": "1h"} {
		r.Create(fmt.Sprintf(`{"id":%q,"flow":"purchase","timeout":%q,"amount":1000,"currency":"EUR",`+
			`"items":[{"sku":"A","quantity":2},{"sku":"B"}]}`, id, timeout))
	}
	r.Upstream(`{"order_id":"by-queue","action":"create","flow":"purchase","timeout":"never"}`)
	rig.Eventually(t, "the letter and the check", func() bool {
		return r.Count(`SELECT count(*) FROM dead_letters`) == 1 && r.Order("checking").PaymentCheck &&
			r.Count(`SELECT count(*) FROM orders`) == 4
	})
	consumer.Kill()
	r.Exec(`ALTER TABLE orders DROP CONSTRAINT broken`)
	r.Upstream(`{"order_id":"held-off","action":"pay"}`)
	rig.Call[order.View](r.Client, http.MethodPut, "/v1/orders/held-off/deadline", `{"timeout":"1ms"}`)
	rig.Eventually(t, "the hold-off", func() bool {
		return strings.Contains(r.MustRun(nil, "--cron", "--once"), " 1 held off")
	})
	rig.Must(t, api.Stop())
	rig.Must(t, os.WriteFile(filepath.Join(dir, waitingFile), dump(t, r.DatabaseURL), 0o644))
}

func TestWorkThatAReleaseLeftWaitingIsFinished(t *testing.T) {
	inEachSet(t, waitingFile, recordWaiting, func(t *testing.T, path string) {
		endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			fmt.Fprintf(w, `{"status":%q}`,
				map[bool]string{true: "paid", false: "unpaid"}[bytes.Contains(body, []byte(`"id":"checking"`))])
		}))
		t.Cleanup(endpoint.Close)
		r := rig.New(t, rig.Env{"LAPSE_UPSTREAM_MAX_HOLDOFF": "never", "LAPSE_SCAN_GRACE": "0s"})
		restore(r, path)
		r.StartAPI()
		r.Upstream(`{"order_id":"held-off","action":"pay"}`)
		r.MustRun(nil, "--cron", "--once") // which knows neither the endpoint nor the queue's messages
		rig.Equal(t, "open orders", r.Count(`SELECT count(*) FROM orders WHERE status = 'WAIT_PAY'`), 4)

		r.StartConsumer(rig.Env{"LAPSE_PAYMENT_URL": endpoint.URL})
		r.AwaitStatus("held-off", "PAID")
		r.AwaitStatus("checking", "PAID")
		r.MustRun(nil, "dlq", "replay", "--reason", "timer_failed")
		r.AwaitStatus("failed", "CANCELLED")
		report := rig.Call[api.List[api.ReportRow]](r.Client, http.MethodGet,
			fmt.Sprint("/v1/reports/timeouts?by=sku&until=", r.Order("failed").CreatedAt.Unix()+3600), "")
		rig.Equal(t, "the report on orders that have no summary", report.Items, []api.ReportRow{
			{Created: 1}, {Key: "A", Currency: "EUR", Created: 3, Paid: 2, TimedOut: 1, AmountLost: 666},
			{Key: "B", Currency: "EUR", Created: 3, Paid: 2, TimedOut: 1, AmountLost: 334},
		})
	})
}

// inEachSet runs a test on the path of one file of each release's set, after recording it if that was asked for.
func inEachSet(t *testing.T, file string, write func(*testing.T, string), test func(*testing.T, string)) {
	if *recordTo != "" && !t.Run("record", func(t *testing.T) { write(t, *recordTo) }) {
		return
	}
	t.Parallel()
	paths, err := filepath.Glob(filepath.Join("testdata", "*", file))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no %s in testdata: %v", file, err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) { test(t, path) })
	}
}
