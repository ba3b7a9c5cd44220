package orders

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
)

var placeholder = regexp.MustCompile(`\{\w+\}`)

func testSpecRoutes(t *testing.T, c *rig.Client) {
	type operation struct {
		ID string `json:"operationId"`
	}
	paths := rig.Call[struct {
		Paths map[string]map[string]operation `json:"paths"`
	}](c, get, "/openapi.json", "").Paths
	for _, route := range []string{
		"get /healthz", "get /readyz", "post /v1/orders", "get /v1/orders", "get /v1/orders/{id}",
		"patch /v1/orders/{id}", "post /v1/orders/{id}/{action}", "put /v1/orders/{id}/deadline",
		"get /v1/orders/{id}/history", "post /v1/events", "post /v1/imports", "get /v1/stock/{sku}",
		"put /v1/stock/{sku}", "get /v1/policies", "get /v1/policies/{name}", "put /v1/policies/{name}",
		"delete /v1/policies/{name}", "get /v1/customers/{id}", "get /v1/drivers/{id}",
		"get /v1/admin/refunds", "get /v1/admin/dead-letters",
	} {
		if method, path, _ := strings.Cut(route, " "); paths[path][method].ID == "" {
			t.Errorf("%s is not described", route)
		}
	}
	// A method that no route takes makes the router list those that it does.
	for path, operations := range paths {
		if !strings.HasPrefix(path, "/v1/") {
			continue
		}
		allowed := c.Do(http.MethodOptions, placeholder.ReplaceAllString(path, "x"), "").Header.Get("Allow")
		for method := range operations {
			if !strings.Contains(allowed, strings.ToUpper(method)) {
				t.Errorf("%s %s is described, but the router takes %q", method, path, allowed)
			}
		}
	}
}

func testSpecSchemas(t *testing.T, c *rig.Client) {
	parse := func(text []byte) any {
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
		rig.Must(t, err)
		return value
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	rig.Must(t, compiler.AddResource("urn:lapse", parse(c.Do(get, "/openapi.json", "").Body)))
	check := func(body []byte, place ...string) {
		t.Helper()
		pointer := "urn:lapse#/paths"
		for _, part := range place {
			pointer += "/" + url.PathEscape(strings.ReplaceAll(part, "/", "~1"))
		}
		schema, err := compiler.Compile(pointer + "/schema")
		rig.Must(t, err)
		if err := schema.Validate(parse(body)); err != nil {
			t.Errorf("%v: %v\n%s", place, err, body)
		}
	}
	const act = "/v1/orders/{id}/{action}"
	for _, r := range []struct {
		method, route, path, body string
		status                    int
	}{
		{post, "/v1/orders", "", fmt.Sprintf(fullOrder, "spec"), 201},
		{post, "/v1/orders", "", `{"id":"spec-ride","flow":"ride"}`, 201},
		{post, "/v1/orders", "", `{"id":"spec-ride","flow":"ride"}`, 200},
		{post, act, "/v1/orders/spec-ride/accept", `{"driver_id":"spec","exclusive":true}`, 200},
		{
			post,
			act,
			"/v1/orders/spec-ride/driver-arrived",
			`{"timeout":"4m","occurred_at":"2026-01-02T03:04:05Z"}`,
			200,
		},
		{post, act, "/v1/orders/spec-ride/cancel", `{"by":"DRIVER","reason":"gone"}`, 200},
		{post, act, "/v1/orders/spec-ride/finish", "", 409},
		{patch, "/v1/orders/{id}", "/v1/orders/spec", `{"labels":{"a":"b"},"metadata":{"a":[1]}}`, 200},
		{put, "/v1/orders/{id}/deadline", "/v1/orders/spec/deadline", `{"timeout":"never"}`, 200},
		{get, "/v1/orders/{id}", "/v1/orders/spec", "", 200},
		{get, "/v1/orders/{id}/history", "/v1/orders/spec/history", "", 200},
		{get, "/v1/orders", "/v1/orders?limit=1", "", 200},
		{get, "/v1/orders", "/v1/orders?customer_id=nobody", "", 200},
		{get, "/v1/orders", "/v1/orders?limit=x", "", 422},
		{post, "/v1/events", "", `[{"order_id":"spec","action":"ship"},{"order_id":"spec","action":"fly"},
			{"event_id":"e","order_id":"spec","action":"pay","payment":{"reference":"r"},
			"traceparent":"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"}]`, 200},
		{post, "/v1/imports", "", `[{"id":"spec-old","flow":"ride","status":"DRIVER_ARRIVED","driver_id":"spec",
			"created_at":"2026-01-02T03:00:00Z","arrived_at":"2026-01-02T03:04:05Z"}]`, 200},
		{put, "/v1/stock/{sku}", "/v1/stock/spec", `{"on_hand":5}`, 200},
		{
			put,
			"/v1/policies/{name}",
			"/v1/policies/spec",
			`{"flow":"purchase","status":"WAIT_PAY","match":{"sku":"spec"},"timeout":"5m"}`,
			200,
		},
		{get, "/v1/policies", "", "", 200},
		{get, "/v1/drivers/{id}", "/v1/drivers/spec", "", 200},
		{get, "/v1/customers/{id}", "/v1/customers/spec", "", 200},
		{get, "/healthz", "", "", 200},
		{get, "/readyz", "", "", 200},
	} {
		if r.path == "" {
			r.path = r.route
		}
		method := strings.ToLower(r.method)
		reply := wantStatus(t, c.Do(r.method, r.path, r.body), r.status)
		if r.body != "" {
			check([]byte(r.body), r.route, method, "requestBody", "content", "application/json")
		}
		response := strconv.Itoa(r.status)
		if r.status >= http.StatusBadRequest {
			response = "default"
		}
		check(reply.Body, r.route, method, "responses", response, "content", reply.Header.Get("Content-Type"))
	}
}
