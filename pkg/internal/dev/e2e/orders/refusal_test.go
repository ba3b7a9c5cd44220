package orders

import (
	"net/http"
	"strings"
	"testing"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/order"
)

func testRefusals(t *testing.T, c *rig.Client) {
	c.Create(`{"id":"intact","flow":"purchase"}`)
	with := func(field string) string { return `{"id":"refused","flow":"purchase",` + field + `}` }
	for _, r := range []struct {
		method, path, body string
		status             int
		code               order.Code
		field              string
	}{
		{post, "", with(`"timeout":1800`), 422, order.Invalid, "timeout"},
		{post, "", with(`"timeout":"1800"`), 422, order.Invalid, "timeout"},
		{post, "", with(`"timeout":0`), 422, order.Invalid, "timeout"},
		{post, "", with(`"timeout":"0s"`), 422, order.Invalid, "timeout"},
		{post, "", with(`"timeout":"-5m"`), 422, order.Invalid, "timeout"},
		{post, "", with(`"timeout":"4000d"`), 422, order.Invalid, "timeout"},
		{post, "", with(`"timeuot":"5m"`), 422, order.Invalid, "timeuot"},
		{post, "", with(`"amount":25.9`), 422, order.Invalid, "amount"},
		{post, "", with(`"occurred_at":"2026-01-02 03:04:05"`), 422, order.Invalid, "occurred_at"},
		{post, "", with(`"customer_id":"a\u0000"`), 422, order.Invalid, "customer_id"},
		{post, "", with(`"items":[{"sku":"A1","quantity":0}]`), 422, order.Invalid, "items[0].quantity"},
		{post, "", with(`"metadata":{"a":"` + strings.Repeat("x", 1<<20) + `"}`), 413, order.TooLarge, ""},
		{post, "", `{"id":"refused"}`, 422, order.Invalid, "flow"},
		{post, "", `{"id":"refused","flow":"rental"}`, 422, order.Invalid, "flow"},
		{post, "", `{"id":"refused","flow":"ride","timeout":"5m"}`, 422, order.Invalid, "timeout"},
		{post, "", `{"id":`, 400, order.Invalid, ""},
		{post, "", ``, 400, order.Invalid, ""},
		{post, "/intact/teleport", ``, 422, order.Invalid, "action"},
		{post, "/intact/ship", ``, 409, order.InvalidTransition, ""},
		{patch, "/intact", `{"flow":"ride"}`, 422, order.Invalid, "flow"},
		{put, "/intact/deadline", `{}`, 422, order.Invalid, "deadline"},
		{get, "?limit=0", ``, 422, order.Invalid, "limit"},
		{get, "?cursor=abc", ``, 422, order.Invalid, "cursor"},
		{get, "?overdue=perhaps", ``, 422, order.Invalid, "overdue"},
		{get, "?custmer_id=1", ``, 422, order.Invalid, "custmer_id"},
		{get, "?customer_id=%00", ``, 422, order.Invalid, "customer_id"},
		{get, "?customer_id=%FF", ``, 422, order.Invalid, "customer_id"},
		{get, "/a%00", ``, 422, order.Invalid, "id"},
		{post, "/refused/pay", ``, 404, order.NotFound, ""},
		{patch, "/refused", `{}`, 404, order.NotFound, ""},
		{put, "/refused/deadline", `{"timeout":"1m"}`, 404, order.NotFound, ""},
		{get, "/refused/history", ``, 404, order.NotFound, ""},
		{get, "/refused", ``, 404, order.NotFound, ""},
	} {
		reply := c.Do(r.method, "/v1/orders"+r.path, r.body)
		got := reply.Problem()
		want := api.Problem{
			Type: "about:blank", Title: http.StatusText(r.status), Status: r.status, Code: r.code, Field: r.field,
			Detail: got.Detail, OrderStatus: got.OrderStatus,
		}
		if reply.Status != r.status || got != want || got.Detail == "" || !strings.HasPrefix(got.Detail, r.field) ||
			reply.Header.Get("Content-Type") != "application/problem+json" {
			t.Errorf("%s %s %.80s: got %d %s, want %d %s on %q",
				r.method, r.path, r.body, reply.Status, reply.Body, r.status, r.code, r.field)
		}
	}
	same(t, "the version after refusals", c.Order("intact").Version, 1)
}

func testUnknownRoutes(t *testing.T, c *rig.Client) {
	c.Refused(http.StatusNotFound, order.NotFound, get, "/v1/odrers", "")
	reply := wantStatus(t, c.Do(http.MethodDelete, "/v1/orders/o-1", ""), http.StatusMethodNotAllowed)
	same(t, "Allow", reply.Header.Get("Allow"), "GET, PATCH")
	same(t, "the code", reply.Problem().Code, "method_not_allowed")
}

func TestBadSettingStopsTheStartAndIsNamed(t *testing.T) {
	t.Parallel()
	for _, value := range []string{"1800", "0", "-5m"} {
		p := testenv.Launch(t, testenv.API, testenv.ProcessOptions{Env: rig.Env{
			"LAPSE_DATABASE_URL": "postgres://" + testenv.FreeAddr() + "/unused", "LAPSE_SCAN_INTERVAL": value,
		}})
		status, err := p.Wait(t.Context())
		if err != nil || status == 0 || !strings.Contains(p.Output(), "scan.interval") {
			t.Errorf("%s: exit status %d, %v:\n%s", value, status, err, p.Output())
		}
	}
}

func TestReadinessFollowsTheDatabase(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	proxy, url := testenv.Through(t, r.DatabaseURL)
	r.StartAPI(rig.Env{"LAPSE_DATABASE_URL": url})
	proxy.Refuse(true)
	proxy.Cut()
	wantStatus(t, r.Do(get, "/healthz", ""), http.StatusOK)
	wantStatus(t, r.Do(get, "/readyz", ""), http.StatusServiceUnavailable)
	const body = `{"id":"o-1","flow":"purchase"}`
	for _, reply := range []rig.Reply{
		r.Do(post, "/v1/orders", body), r.Do(get, "/v1/orders/o-1", ""),
		r.Do(post, "/v1/events", `{"order_id":"o-1","action":"pay"}`),
	} {
		if reply.Status != http.StatusServiceUnavailable || reply.Problem().Code != order.Unavailable ||
			reply.Header.Get("Retry-After") == "" {
			t.Errorf("got %d %v %s", reply.Status, reply.Header, reply.Body)
		}
	}
	proxy.Refuse(false)
	rig.Eventually(t, "readiness", func() bool { return r.Do(get, "/readyz", "").Status == http.StatusOK })
	wantStatus(t, r.Do(post, "/v1/orders", body), http.StatusCreated)
}
