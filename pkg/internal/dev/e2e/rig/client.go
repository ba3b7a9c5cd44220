package rig

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/order/expiry"
)

// Client sends raw requests to one process.
type Client struct {
	URL string
	Key string

	t    testing.TB
	http *http.Client
}

// NewClient makes a client for a base URL.
func NewClient(t testing.TB, base string) *Client {
	c := &Client{
		URL:  base,
		t:    t,
		http: &http.Client{Timeout: 2 * Patience, Transport: &http.Transport{MaxIdleConnsPerHost: 64}},
	}
	t.Cleanup(c.http.CloseIdleConnections)
	return c
}

// Reply is an answer. Status is 0, and Body the error, if none came.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// Problem reads a refusal. It is zero for any other reply.
func (r Reply) Problem() (p api.Problem) {
	if r.Status >= http.StatusBadRequest {
		_ = json.Unmarshal(r.Body, &p)
	}
	return p
}

// Do sends a request, with headers as names and values in turn. It never fails
// the test, so any goroutine may call it.
func (c *Client) Do(method, path, body string, headers ...string) Reply {
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.URL+path, strings.NewReader(body))
	if err != nil {
		return Reply{Body: []byte(err.Error())}
	}
	if c.Key != "" {
		request.Header.Set("Authorization", "Bearer "+c.Key)
	}
	for i := 0; i+1 < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
		if headers[i] == "Host" {
			request.Host = headers[i+1]
		}
	}
	response, err := c.http.Do(request)
	if err != nil {
		return Reply{Body: []byte(err.Error())}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return Reply{Body: []byte(err.Error())}
	}
	return Reply{response.StatusCode, response.Header, text}
}

// Insist is Do, repeated after each 503 as a client is meant to, for as long as Patience.
func (c *Client) Insist(method, path, body string) Reply {
	for deadline := time.Now().Add(Patience); ; time.Sleep(50 * time.Millisecond) {
		reply := c.Do(method, path, body)
		if reply.Status != http.StatusServiceUnavailable || time.Now().After(deadline) {
			return reply
		}
	}
}

// Call sends a request that must succeed, and decodes the reply.
func Call[T any](c *Client, method, path, body string, headers ...string) (value T) {
	c.t.Helper()
	reply := c.Do(method, path, body, headers...)
	if reply.Status/100 != 2 {
		c.t.Fatalf("%s %s: %d %s", method, path, reply.Status, reply.Body)
	}
	Must(c.t, json.Unmarshal(reply.Body, &value))
	return value
}

// Refused sends a request that must be refused with a status and a code.
func (c *Client) Refused(status int, code order.Code, method, path, body string, headers ...string) api.Problem {
	c.t.Helper()
	reply := c.Do(method, path, body, headers...)
	if reply.Status != status || reply.Problem().Code != code {
		c.t.Fatalf("%s %s: got %d %s, want %d %s", method, path, reply.Status, reply.Body, status, code)
	}
	return reply.Problem()
}

func orderPath(id string) string { return "/v1/orders/" + url.PathEscape(id) }

// Create creates an order.
func (c *Client) Create(body string) order.View {
	c.t.Helper()
	return Call[order.View](c, http.MethodPost, "/v1/orders", body)
}

// Act applies an action.
func (c *Client) Act(id, action, body string) order.View {
	c.t.Helper()
	return Call[order.View](c, http.MethodPost, orderPath(id)+"/"+action, body)
}

// Order gets an order.
func (c *Client) Order(id string) order.View {
	c.t.Helper()
	return Call[order.View](c, http.MethodGet, orderPath(id), "")
}

// History gets an order's changes.
func (c *Client) History(id string) []api.Change {
	c.t.Helper()
	return Call[api.List[api.Change]](c, http.MethodGet, orderPath(id)+"/history", "").Items
}

// AwaitStatus waits for an order to exist and be in a status.
func (c *Client) AwaitStatus(id, status string) (o order.View) {
	c.t.Helper()
	Eventually(c.t, "order "+id+" to be "+status, func() bool {
		o = order.View{}
		reply := c.Do(http.MethodGet, orderPath(id), "")
		return reply.Status == http.StatusOK && json.Unmarshal(reply.Body, &o) == nil && o.Status == status
	})
	return o
}

// Metric reads one series, such as `lapse_timeouts_total{flow="ride",source="scan"}`.
func (c *Client) Metric(series string) (value float64, found bool) {
	for line := range strings.Lines(string(c.Do(http.MethodGet, "/metrics", "").Body)) {
		if text, ok := strings.CutPrefix(line, series+" "); ok {
			value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
			return value, err == nil
		}
	}
	return 0, false
}

// AwaitHeld waits until an order is held for a reason.
func (c *Client) AwaitHeld(id string, reason expiry.Reason) {
	c.t.Helper()
	Eventually(c.t, fmt.Sprintf("order %s to be held for %s", id, reason), func() bool {
		return c.Order(id).HeldReason == reason
	})
}

// Refunds lists the reason and amount of each refund that is due for an order.
func (c *Client) Refunds(id string) (due []string) {
	c.t.Helper()
	for _, r := range Call[api.Page[api.Refund]](c, http.MethodGet, "/v1/admin/refunds?limit=1000", "").Items {
		if r.OrderID == id && r.ResolvedAt.IsZero() {
			due = append(due, fmt.Sprint(r.Reason, " ", *cmp.Or(r.Amount, new(int64))))
		}
	}
	slices.Sort(due)
	return due
}
