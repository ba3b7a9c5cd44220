package money

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/order/expiry"
)

// purchase creates an order of 100 euros. more is further JSON members, each after a comma.
func purchase(r *rig.Rig, id, more string) {
	r.T.Helper()
	r.Create(fmt.Sprintf(`{"id":%q,"flow":"purchase","amount":10000,"currency":"EUR"%s}`, id, more))
}

func pay(r *rig.Rig, id, payment string) {
	r.Do(http.MethodPost, "/v1/orders/"+id+"/pay", `{"payment":`+payment+`}`)
}

func want(r *rig.Rig, id, status string, refunds ...string) {
	r.T.Helper()
	rig.Equal(r.T, id+"'s status", r.Order(id).Status, status)
	rig.Equal(r.T, id+"'s refunds", r.Refunds(id), refunds)
}

const depositFlow = `name: booking
initial: OFFERED
actions:
  - {name: deposit, from: [OFFERED], to: RESERVED}
  - {name: pay, from: [RESERVED], to: CONFIRMED, effect: pay}
timeouts:
  - {status: RESERVED, after: 1h, to: CANCELLED}
`

func TestCountingPayments(t *testing.T) {
	t.Parallel()
	flows := t.TempDir()
	rig.Must(t, os.WriteFile(filepath.Join(flows, "booking.yaml"), []byte(depositFlow), 0o600))
	r := rig.Start(t, rig.NoBroker, rig.TestClock, rig.Env{"LAPSE_FLOWS_DIR": flows})

	r.Step("too little, or another currency, leaves the order open", func(t *testing.T, r *rig.Rig) {
		purchase(r, "little", "")
		purchase(r, "yen", "")
		pay(r, "little", `{"reference":"a","amount":100,"currency":"EUR"}`)
		pay(r, "yen", `{"reference":"a","amount":10000,"currency":"JPY"}`)
		want(r, "little", "WAIT_PAY")
		rig.Equal(t, "paid with too little", *r.Order("little").AmountPaid, 100)
		rig.Equal(t, "paid in yen", *r.Order("yen").AmountPaid, 0)
		r.Advance("30m")
		want(r, "little", "CANCELLED", "part_payment 100")
		rig.Equal(t, "why it is held", r.Order("yen").HeldReason, expiry.WrongCurrency)
	})
	r.Step("a gift card and a card add up", func(_ *testing.T, r *rig.Rig) {
		purchase(r, "split", "")
		pay(r, "split", `{"provider":"gift","reference":"a","amount":3000}`)
		pay(r, "split", `{"provider":"card","reference":"b","amount_decimal":"70.00","currency":"EUR"}`)
		want(r, "split", "PAID")
	})
	r.Step("late notices are refunded once for each payment", func(_ *testing.T, r *rig.Rig) {
		for id, payments := range map[string][]string{
			"one": {`{}`, `{"reference":"a"}`},
			"two": {`{"provider":"x","reference":"a"}`, `{"provider":"y","reference":"a"}`},
		} {
			purchase(r, id, "")
			r.Act(id, "cancel", "")
			pay(r, id, payments[0])
			pay(r, id, payments[1])
		}
		want(r, "one", "CANCELLED", "late_payment 10000")
		want(r, "two", "CANCELLED", "late_payment 10000", "late_payment 10000")
	})
	r.Step("the failure of a replaced attempt cancels nothing", func(_ *testing.T, r *rig.Rig) {
		purchase(r, "again", `,"payment":{"reference":"a"}`)
		rig.Call[order.View](r.Client, http.MethodPatch, "/v1/orders/again", `{"payment":{"reference":"b"}}`)
		r.Refused(http.StatusConflict, order.Conflict,
			http.MethodPost, "/v1/orders/again/cancel", `{"payment":{"reference":"a"}}`)
		want(r, "again", "WAIT_PAY")
	})
	r.Step("a reopen warns of a late payment, and can accept it", func(t *testing.T, r *rig.Rig) {
		purchase(r, "late", "")
		r.Act("late", "cancel", "")
		pay(r, "late", `{"reference":"a"}`)
		said := r.MustRun(nil, "reopen", "late", "--dry-run")
		if !strings.Contains(said, "--accept-payment") {
			t.Errorf("no warning of the money in: %s", said)
		}
		r.MustRun(nil, "reopen", "late", "--accept-payment")
		want(r, "late", "PAID")
	})
	r.Step("a deposit goes back when its order expires", func(_ *testing.T, r *rig.Rig) {
		r.Create(`{"id":"room","flow":"booking","amount":10000,"currency":"EUR"}`)
		r.Act("room", "deposit", `{"payment":{"reference":"d","amount":2000}}`)
		r.Advance("1h")
		want(r, "room", "CANCELLED", "part_payment 2000")
	})
	r.Step("decimals go in a field of their own", func(t *testing.T, r *rig.Rig) {
		for body, field := range map[string]string{
			`"amount":"5999.00"`:                      "amount",
			`"amount":59.90`:                          "amount",
			`"items":[{"sku":"a","price":"1.00"}]`:    "items[0].price",
			`"amount_decimal":"1"`:                    "amount_decimal",
			`"amount_decimal":"1.5","currency":"JPY"`: "amount_decimal",
		} {
			problem := r.Refused(http.StatusUnprocessableEntity, order.Invalid,
				http.MethodPost, "/v1/orders", `{"flow":"purchase",`+body+`}`)
			if problem.Field != field || !strings.Contains(problem.Detail, "_decimal") {
				t.Errorf("%s: %+v", body, problem)
			}
		}
		o := r.Create(`{"flow":"purchase","amount":2590.0,"currency":"KWD",
			"items":[{"sku":"a","price_decimal":1.25},{"sku":"b","price":7}]}`)
		rig.Equal(t, "amounts", []int64{*o.Amount, *o.Items[0].Price, *o.Items[1].Price}, []int64{2590, 1250, 7})
	})
	r.Step("stock follows a changed cart", func(t *testing.T, r *rig.Rig) {
		rig.Call[api.Stock](r.Client, http.MethodPut, "/v1/stock/cup", `{"on_hand":3}`)
		purchase(r, "cart", `,"items":[{"sku":"cup","quantity":1}]`)
		o := rig.Call[order.View](r.Client, http.MethodPatch, "/v1/orders/cart",
			`{"items":[{"sku":"cup","quantity":3}],"amount":30000}`)
		rig.Equal(t, "the amount", *o.Amount, 30000)
		rig.Equal(t, "stock held", rig.Call[api.Stock](r.Client, http.MethodGet, "/v1/stock/cup", "").Held, 3)
		tooMany := r.Do(http.MethodPatch, "/v1/orders/cart", `{"items":[{"sku":"cup","quantity":4}]}`)
		rig.Equal(t, "more than there is", tooMany.Status, http.StatusConflict)
	})
	r.Step("a driver has a total for each currency", func(t *testing.T, r *rig.Rig) {
		rig.Call[order.Policy](r.Client, http.MethodPut, "/v1/policies/fares", `{"flow":"ride","compensation":500}`)
		for _, currency := range []string{"EUR", "JPY"} {
			r.Create(fmt.Sprintf(`{"id":%q,"flow":"ride","currency":%[1]q}`, currency))
			r.Act(currency, "accept", `{"driver_id":"d"}`)
			r.Act(currency, "driver-arrived", "")
			r.Advance("1h")
		}
		totals := rig.Call[api.DriverRecord](r.Client, http.MethodGet, "/v1/drivers/d", "").Totals
		rig.Equal(t, "currencies", len(totals), 2)
		rig.Equal(t, "the first total", totals[0].Amount, 500)
	})
	r.MustRun(nil, "reconcile")
}
