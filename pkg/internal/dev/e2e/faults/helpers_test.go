// Package faults breaks the database and the broker under running programs, one
// way at a time.
package faults

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
)

var (
	noScan    = rig.Env{"LAPSE_SCAN_ENABLED": "false"}
	eagerScan = rig.Env{"LAPSE_SCAN_INTERVAL": "200ms", "LAPSE_SCAN_GRACE": "0s"}
)

func purchase(id, timeout string) string {
	return fmt.Sprintf(`{"id":%q,"flow":"purchase","timeout":%q}`, id, timeout)
}

func payEvent(id string) string {
	return fmt.Sprintf(`{"event_id":"pay-%s","order_id":%q,"action":"pay"}`, id, id)
}

// createMany makes the purchases <prefix>-000 and up, due in half an hour.
func createMany(r *rig.Rig, prefix string, n int) {
	r.T.Helper()
	var events strings.Builder
	for i := range n {
		fmt.Fprintf(&events, `{"order_id":"%s-%03d","action":"create","flow":"purchase"}`+"\n", prefix, i)
	}
	rig.Call[api.List[api.EventResult]](r.Client, http.MethodPost, "/v1/events", events.String())
}

// makeDue brings deadlines into the past, in the order of the ids, without the
// new timer message that the API would send.
func makeDue(r *rig.Rig, prefix string) {
	r.T.Helper()
	r.Exec(`UPDATE orders SET deadline = due, wake_at = due
		FROM (SELECT id, now() - row_number() OVER (ORDER BY id DESC) * interval '1 ms' AS due FROM orders
			WHERE id LIKE $1 || '%') d
		WHERE orders.id = d.id`, prefix)
}

func cancelled(r *rig.Rig, prefix string) int {
	r.T.Helper()
	return r.Count(`SELECT count(*) FROM orders WHERE id LIKE $1 || '%' AND status = 'CANCELLED'`, prefix)
}

// awaitTimeouts waits for n orders to be cancelled, each once and by the source.
func awaitTimeouts(r *rig.Rig, prefix string, n int, source string) {
	r.T.Helper()
	rig.Eventually(r.T, fmt.Sprintf("%d timeouts of %s", n, prefix), func() bool { return cancelled(r, prefix) == n })
	const cancels = `SELECT count(*) FROM history WHERE order_id LIKE $1 || '%' AND to_status = 'CANCELLED' AND changed`
	all := r.Count(cancels, prefix)
	right := r.Count(cancels+` AND source = $2 AND at >= deadline`, prefix, source)
	if all != n || right != n {
		r.T.Fatalf("%s: %d cancels, %d of them by %s and not early; want %d", prefix, all, right, source, n)
	}
}

func wantNoDeadLetters(r *rig.Rig) {
	r.T.Helper()
	if n := r.Count(`SELECT count(*) FROM dead_letters`); n != 0 {
		r.T.Errorf("%d dead letters, want none", n)
	}
}

func health(c *rig.Client) (status int, h api.Health) {
	reply := c.Do(http.MethodGet, "/readyz", "")
	_ = json.Unmarshal(reply.Body, &h) // no answer leaves it empty
	return reply.Status, h
}

func awaitHealth(t *testing.T, c *rig.Client, status int, holds func(api.Health) bool) {
	t.Helper()
	rig.Eventually(t, fmt.Sprintf("/readyz to answer %d as expected", status), func() bool {
		got, h := health(c)
		return got == status && holds(h)
	})
}

func healthy(h api.Health) bool { return h.Status == "ok" }

func awaitLog(t *testing.T, p *testenv.Process, text string) {
	t.Helper()
	rig.Eventually(t, "the log to say "+text, func() bool { return strings.Contains(p.Output(), text) })
}

// insist creates an order, through any 503s.
func insist(t *testing.T, c *rig.Client, body string) {
	t.Helper()
	if reply := c.Insist(http.MethodPost, "/v1/orders", body); reply.Status/100 != 2 {
		t.Fatalf("%s: %d %s", body, reply.Status, reply.Body)
	}
}

func wantUnavailable(t *testing.T, c *rig.Client, method, path, body string) {
	t.Helper()
	reply := c.Do(method, path, body)
	if reply.Status != http.StatusServiceUnavailable || reply.Problem().Code != "unavailable" ||
		reply.Header.Get("Retry-After") == "" {
		t.Fatalf("%s %s: got %d %s, want 503 with Retry-After", method, path, reply.Status, reply.Body)
	}
}

// subscribed adds a queue that Lapse declares itself, and so misses no event.
func subscribed(r *rig.Rig) (queue string) {
	queue = r.Broker.Name("inbox")
	r.Env["LAPSE_SUBSCRIPTIONS"] = fmt.Sprintf(`[{"name":"inbox","queue":%q}]`, queue)
	return queue
}
