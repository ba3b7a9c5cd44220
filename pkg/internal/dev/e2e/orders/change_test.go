package orders

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/order/ledger"
)

const fullOrder = `{"id":%q,"flow":"purchase","customer_id":"c-7","amount":2590,"currency":"CNY",
	"items":[{"sku":"A1","quantity":2,"category":"tickets"}],"holds":[{"kind":"coupon","id":"SAVE10"}],
	"labels":{"payment_method":"card"},"payment":{"provider":"stripe","reference":"pi_1"},
	"timeout":"45m","metadata":{"cart":12345678901234567890}}`

func testCreate(t *testing.T, c *rig.Client) {
	body := fmt.Sprintf(fullOrder, "shop/1 订单")
	location := wantStatus(t, c.Do(post, "/v1/orders", body), http.StatusCreated).Header.Get("Location")
	o := rig.Call[order.View](c, get, location, "")
	if left := o.RemainingMS; left == nil || *left <= 0 || *left > (45*time.Minute).Milliseconds() {
		t.Errorf("remaining_ms is %v", left)
	}
	same(t, "the order", o, order.View{
		ID: "shop/1 订单", Flow: "purchase", Status: "WAIT_PAY", Phase: "running", Version: 1, CustomerID: "c-7",
		CreatedAt: o.CreatedAt, Deadline: new(o.CreatedAt.Add(45 * time.Minute)), RemainingMS: o.RemainingMS,
		AmountPaid: new(int64(0)),
		Details: order.Details{
			Amount:   new(int64(2590)),
			Currency: "CNY",
			Items:    []order.Item{{SKU: "A1", Quantity: 2, Category: "tickets"}},
			Holds:    []order.Hold{{Kind: "coupon", ID: "SAVE10", Quantity: 1}},
			Labels:   map[string]string{"payment_method": "card"},
			Payment:  &ledger.Payment{Provider: "stripe", Reference: "pi_1"},
			Metadata: json.RawMessage(`{"cart":12345678901234567890}`),
		},
	})

	c.Act(o.ID, "pay", "")
	wantStatus(t, c.Do(post, "/v1/orders", body), http.StatusOK)
	c.Refused(http.StatusConflict, order.Conflict, post, "/v1/orders", strings.Replace(body, "2590", "2591", 1))
	c.Refused(http.StatusConflict, order.Conflict, post, "/v1/orders", strings.Replace(body, "45m", "46m", 1))
	same(t, "the status after repeats", c.Order(o.ID).Status, "PAID")

	one := c.Create(`{"flow":"purchase"}`)
	other := c.Create(`{"flow":"purchase"}`)
	if one.ID == "" || one.ID == other.ID {
		t.Errorf("generated ids %q and %q", one.ID, other.ID)
	}
	same(t, "the default timeout", c.Order(one.ID).Deadline.Sub(one.CreatedAt), 30*time.Minute)
}

func testLooseInput(t *testing.T, c *rig.Client) {
	loose := "\ufeff{\r\n" + `"id":9223372036854775807,"flow":"PURCHASE","amount":"100","currency":null,
		"timeout":"PT30M","occurred_at":"2026-01-02 08:34:05+05:30"}`
	same(t, "the deadline", *c.Create(loose).Deadline, time.Date(2026, 1, 2, 3, 34, 5, 0, time.UTC))
	clean := `{"id":"9223372036854775807","flow":"purchase","amount":100,"timeout":"30m",` +
		`"occurred_at":"2026-01-02T03:04:05Z"}`
	wantStatus(t, c.Do(post, "/v1/orders", clean), http.StatusOK)
}

func testActions(t *testing.T, c *rig.Client) {
	type move struct {
		action, body, status string
		timeout              time.Duration
	}
	accept := move{"accept", `{"driver_id":"d-1"}`, "ACCEPTED", 0}
	arrive := move{"Driver_Arrived", "", "DRIVER_ARRIVED", 5 * time.Minute}
	pay := move{"pay", "", "PAID", 0}
	for flow, stories := range map[string][][]move{
		"purchase": {
			{pay, {"ship", "", "SHIPPED", 240 * time.Hour}, {"complete", "", "COMPLETED", 0}},
			{pay, {"complete", "", "COMPLETED", 0}},
			{{"cancel", "", "CANCELLED", 0}},
		},
		"ride": {
			{
				accept, {"driver-arriving", "", "DRIVER_ARRIVING", 0}, arrive,
				{"passenger-onboard", "", "TRIP_STARTED", 0}, {"trip-progress", "", "TRIP_IN_PROGRESS", 0},
				{"finish", "", "TRIP_FINISHED", 0},
			},
			{
				accept,
				arrive,
				{"reassign", `{"driver_id":"d-2"}`, "ACCEPTED", 0},
				arrive,
				{"cancel", "", "CANCELLED", 0},
			},
		},
	} {
		for _, story := range stories {
			o := c.Create(fmt.Sprintf(`{"flow":%q}`, flow))
			for i, m := range story {
				o = c.Act(o.ID, m.action, m.body)
				var timeout time.Duration
				if o.Deadline != nil {
					timeout = o.Deadline.Sub(c.History(o.ID)[i+1].At)
				}
				if o.Status != m.status || o.Version != i+2 || timeout != m.timeout ||
					(o.RemainingMS == nil) != (timeout == 0) {
					t.Errorf("%s %s: %s, version %d, timeout %v", flow, m.action, o.Status, o.Version, timeout)
				}
			}
			refusal := c.Refused(http.StatusConflict, order.InvalidTransition, post, "/v1/orders/"+o.ID+"/cancel", "")
			same(t, "order_status", refusal.OrderStatus, o.Status)
		}
	}
	for by, want := range map[string]order.CancelType{
		"":         order.ByCustomer,
		"driver":   order.ByDriver,
		"OPERATOR": order.ByOperator,
	} {
		o := c.Act(c.Create(`{"flow":"ride"}`).ID, "cancel", fmt.Sprintf(`{"by":%q,"reason":"rain"}`, by))
		if *o.CancelType != want || o.CancelReason != "rain" || o.CancelledAt == nil {
			t.Errorf("a cancel by %q gave %s, %q, %v", by, *o.CancelType, o.CancelReason, o.CancelledAt)
		}
	}
}

func testHistory(t *testing.T, c *rig.Client) {
	id := c.Create(`{"flow":"purchase"}`).ID
	wantStatus(t, c.Do(post, "/v1/orders/"+id+"/pay", "", "Idempotency-Key", "history-pay"), http.StatusOK)
	c.Act(id, "pay", "")
	wantStatus(t, c.Do(post, "/v1/events", `{"event_id":"e-1","action":"ship","order_id":"`+id+`"}`), http.StatusOK)
	history := c.History(id)
	var got []string
	for _, h := range history {
		from, _ := json.Marshal(h.From)
		got = append(got, fmt.Sprintf("%d %s %s %s %s", h.Version, h.Action, from, h.To, h.Source))
	}
	same(t, "history", got, []string{
		`1 create null WAIT_PAY api`, `2 pay "WAIT_PAY" PAID api`, `3 ship "PAID" SHIPPED upstream`,
	})
	same(t, "request ids", []string{history[1].RequestID, history[2].RequestID}, []string{"history-pay", "e-1"})
}

func testPatch(t *testing.T, c *rig.Client) {
	body := fmt.Sprintf(fullOrder, "patched")
	want := c.Create(body)
	change := func(body string) {
		t.Helper()
		got := rig.Call[order.View](c, patch, "/v1/orders/patched", body)
		want.RemainingMS = got.RemainingMS
		same(t, "after "+body, got, want)
		same(t, "what is stored", c.Order("patched").Details, want.Details)
	}
	want.Version = 2
	want.Labels = map[string]string{"FlashSale": "yes"}
	change(`{"labels":{"FlashSale":"yes"}}`)
	change(`{"labels":{"FlashSale":"yes"},"metadata":null}`)
	want.Version = 3
	want.Labels = nil
	want.Payment = &ledger.Payment{Provider: "alipay", Reference: "2"}
	want.Metadata = json.RawMessage(`{"a":1}`)
	change(`{"payment":{"provider":"alipay","reference":"2"},"metadata":{"a":1},"labels":{}}`)
	wantStatus(t, c.Do(post, "/v1/orders", body), http.StatusOK)
}

func testDeadline(t *testing.T, c *rig.Client) {
	id := c.Create(`{"flow":"purchase"}`).ID
	path := "/v1/orders/" + id + "/deadline"
	at := time.Now().Add(48 * time.Hour).Truncate(time.Second)
	same(t, "an absolute deadline",
		*rig.Call[order.View](c, put, path, fmt.Sprintf(`{"deadline":%d}`, at.Unix())).Deadline, at)
	if o := rig.Call[order.View](c, put, path, `{"timeout":"never"}`); o.Deadline != nil || o.RemainingMS != nil {
		t.Errorf("never left %v", o.Deadline)
	}
	o := rig.Call[order.View](c, put, path, `{"timeout":"10m"}`)
	same(t, "a timeout from now", o.Deadline.Sub(c.History(id)[3].At), 10*time.Minute)
	same(t, "remaining_ms once overdue",
		*rig.Call[order.View](c, put, path, `{"deadline":"2020-01-01T00:00:00Z"}`).RemainingMS, 0)
	same(t, "a payment before the cancel commits", c.Act(id, "pay", "").Status, "PAID")
	c.Refused(http.StatusConflict, order.InvalidTransition, put, path, `{"timeout":"10m"}`)
}
