package client_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/client"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
)

func (s server) schemas(t *testing.T) {
	type description struct {
		Components struct {
			Schemas map[string]struct{ Properties map[string]json.RawMessage }
		}
	}
	schemas := rig.Call[description](s.rig.Client, http.MethodGet, "/openapi.json", "").Components.Schemas
	for name, value := range map[string]any{
		"Order":         client.Order{},
		"ItemFields":    client.Item{},
		"Hold":          client.Hold{},
		"PaymentFields": client.Payment{},
		"Change":        client.Change{},
		"NewOrder":      client.NewOrder{},
		"ActionRequest": client.Action{},
		"OrderPatch":    client.OrderUpdate{},
		"Timing":        client.NewDeadline{},
		"UpstreamEvent": client.UpstreamEvent{},
		"ImportedOrder": client.ImportedOrder{},
		"EventResult":   client.Result{},
		"Stock":         client.Stock{},
		"Policy":        client.Policy{},
		"Match":         client.Match{},
		"Customer":      client.Customer{},
		"Driver":        client.Driver{},
		"LedgerEntry":   client.LedgerEntry{},
	} {
		var fields []string
		for _, f := range reflect.VisibleFields(reflect.TypeOf(value)) {
			if field, _, _ := strings.Cut(f.Tag.Get("json"), ","); field != "" && field != "-" {
				fields = append(fields, field)
			}
		}
		slices.Sort(fields)
		if want := slices.Sorted(maps.Keys(schemas[name].Properties)); !slices.Equal(fields, want) {
			t.Errorf("%T has %v, and the schema %s has %v", value, fields, name, want)
		}
	}
}

// leaves lists a JSON text's values by path, leaving out those that read as zero in Go.
func leaves(t *testing.T, text []byte) map[string]string {
	found := map[string]string{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch v := value.(type) {
		case map[string]any:
			for key, member := range v {
				walk(path+"."+key, member)
			}
		case []any:
			for i, member := range v {
				walk(fmt.Sprint(path, ".", i), member)
			}
		default:
			if v != nil && v != false && v != "" && v != json.Number("0") {
				found[path] = fmt.Sprint(v)
			}
		}
	}
	var value any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	rig.Must(t, decoder.Decode(&value))
	walk("", value)
	return found
}

func losesNothing[T any](t *testing.T, read T, sent []byte) {
	t.Helper()
	same(t, leaves(t, must(json.Marshal(read))(t)), leaves(t, sent))
}

// receiver is a user's service: a webhook and a payment endpoint.
type receiver struct {
	mu     sync.Mutex
	events map[string]client.Event // by body
	checks map[string]client.Order
}

func (rc *receiver) start(t *testing.T, verifier *client.Verifier) string {
	rc.events = map[string]client.Event{}
	rc.checks = map[string]client.Order{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		rc.mu.Lock()
		defer rc.mu.Unlock()
		var body strings.Builder
		r.Body = io.NopCloser(io.TeeReader(r.Body, &body))
		if r.URL.Path == "/events" {
			if e, err := verifier.Event(r); err == nil {
				rc.events[body.String()] = e
			}
		} else if o, err := verifier.PaymentCheck(r); err == nil {
			rc.checks[body.String()] = o
			_ = json.NewEncoder(w).Encode(client.PaymentReply{Status: client.Verdict(o.Labels["verdict"])})
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func (rc *receiver) await(t *testing.T, id string, kind client.EventType) (event client.Event) {
	t.Helper()
	rig.Eventually(t, string(kind)+" of "+id, func() bool {
		rc.mu.Lock()
		defer rc.mu.Unlock()
		for _, event = range rc.events {
			if event.Subject == id && event.Type == kind {
				return true
			}
		}
		return false
	})
	return event
}

func TestRealEventsAndChecksAreVerifiedAndLoseNoField(t *testing.T) {
	t.Parallel()
	const paymentSecret = "plain text, not base64"
	var rc receiver
	url := rc.start(t, must(client.NewVerifier(secret, paymentSecret))(t))
	r := rig.Start(t, rig.Env{
		"LAPSE_SUBSCRIPTIONS": `[{"name":"hook","url":"` + url + `/events","secret":"` + secret + `"}]`,
		"LAPSE_PAYMENT_URL":   url + "/check", "LAPSE_PAYMENT_SECRET": paymentSecret,
	})
	ctx := t.Context()
	c := connect(t, r.URL, client.Options{})
	soon := client.Duration(time.Millisecond)
	must(c.SetStock(ctx, "A1", 10))(t)
	for _, p := range []client.Policy{
		{
			Name:      "alert",
			Flow:      "purchase",
			Match:     client.Match{Labels: map[string]string{"case": "alert"}},
			OnTimeout: "alert",
		},
		{
			Name:          "revive",
			Flow:          "purchase",
			Match:         client.Match{Labels: map[string]string{"case": "revive"}},
			OnLatePayment: "reactivate",
		},
		{
			Name:         "remind",
			Flow:         "purchase",
			Status:       "SHIPPED",
			Timeout:      new(client.Duration(time.Hour)),
			RemindBefore: new(client.Duration(time.Hour - time.Second)),
		},
		{
			Name:             "fees",
			Flow:             "ride",
			FreeWait:         new(client.Duration(0)),
			WaitFeePerMinute: new(int64(50)),
			Compensation:     new(int64(300)),
		},
	} {
		must(c.SetPolicy(ctx, p))(t)
	}
	// A change of policy may take a moment to reach the engine.
	rig.Eventually(t, "the policies", func() bool {
		o := must(c.CreateOrder(ctx, purchase("")))(t)
		must(c.Act(ctx, o.ID, "pay", client.Action{}))(t)
		return must(c.Act(ctx, o.ID, "ship", client.Action{}))(t).Policy == "remind"
	})
	for id, verdict := range map[string]client.Verdict{
		"refund": client.Unpaid,
		"revive": client.Unpaid,
		"alert":  client.Unpaid,
		"paid":   client.Paid,
	} {
		must(c.CreateOrder(ctx, client.NewOrder{
			ID:         id,
			Flow:       "purchase",
			CustomerID: "c",
			Amount:     990,
			Currency:   "EUR",
			Timeout:    soon,
			Metadata:   json.RawMessage(`{"a":[1]}`),
			Items:      []client.Item{{SKU: "A1", Quantity: 2}},
			Labels:     map[string]string{"case": id, "verdict": string(verdict)},
		}))(t)
	}
	r.Create(`{"id":"ride","flow":"ride","customer_id":"c","currency":"EUR"}`)
	must(c.Act(ctx, "ride", "accept", client.Action{DriverID: "d"}))(t)
	must(c.Act(ctx, "ride", "driver-arrived", client.Action{Timeout: soon}))(t)
	const trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	rig.Call[client.Order](r.Client, http.MethodPost, "/v1/orders", `{"id":"traced","flow":"ride"}`,
		"traceparent", trace)

	stock := []client.Hold{{Kind: "stock", ID: "A1", Quantity: 2}}
	same(t, rc.await(t, "traced", client.OrderCreated).TraceParent, trace)
	same(t, rc.await(t, "paid", client.OrderChanged).Data.Order.Status, "PAID")
	must(c.Act(ctx, "paid", "ship", client.Action{}))(t)
	same(t, rc.await(t, "refund", client.OrderCancelled).Data.Released, stock)
	late := client.Action{Payment: client.Payment{Provider: "stripe", Reference: "pi_1"}}
	_, err := c.Act(ctx, "refund", "pay", late)
	is(t, err, client.ErrLatePayment)
	same(t, rc.await(t, "refund", client.OrderRefundRequired).Data.Payment, late.Payment)
	rc.await(t, "revive", client.OrderCancelled)
	must(c.Act(ctx, "revive", "pay", late))(t)
	same(t, rc.await(t, "revive", client.OrderReopened).Data.Retaken, stock)
	rc.await(t, "alert", client.OrderOverdue)
	rc.await(t, "paid", client.OrderExpiring)
	same(t, rc.await(t, "ride", client.OrderCancelled).Data.Order.Compensation, 300)

	sent := func(path string) []byte { return r.Do(http.MethodGet, path, "").Body }
	for _, id := range []string{"ride", "alert", "refund"} {
		losesNothing(t, must(c.Order(ctx, id))(t), sent("/v1/orders/"+id))
	}
	same(t, must(c.Customer(ctx, "c"))(t), client.Customer{
		ID:      "c",
		NoShows: 1,
		Window:  client.Duration(720 * time.Hour),
		Tags:    []string{},
	})
	// The window is the same length in other words.
	losesNothing(t, must(c.Driver(ctx, "d"))(t),
		bytes.Replace(sent("/v1/drivers/d"), []byte(`"30d"`), []byte(`"720h0m0s"`), 1))

	rc.mu.Lock()
	defer rc.mu.Unlock()
	for body, event := range rc.events {
		losesNothing(t, event, []byte(body))
	}
	for body, o := range rc.checks {
		losesNothing(t, map[string]client.Order{"order": o}, []byte(body))
	}
}
