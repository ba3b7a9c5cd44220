package guards

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/order"
)

func TestInput(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	// These wait for the server's own timeouts while the others run.
	checkSlowClients := startSlowClients(t, r)
	// So that a deadline in the past cannot end an order before it is compared.
	r.Exec(`UPDATE control SET paused_flows = '{*}'`)
	for name, test := range map[string]func(*testing.T, *rig.Rig){
		"forms of an order": formsOfAnOrder, "forms of names": formsOfNames, "refusals": refusals, "limits": limits,
	} {
		t.Run(name, func(t *testing.T) { test(t, r) })
	}
	t.Run("slow clients", checkSlowClients)
}

const cleanOrder = `{
  $ID,
  "flow": "purchase",
  "customer_id": "9223372036854775807",
  "amount": 2590,
  "items": [{"sku": "1001", "quantity": 2}],
  "occurred_at": "2026-01-02T03:04:05Z",
  "timeout": "240h"
}`

// overHTTP and overAMQP fill in what a path needs to name the order.
func overHTTP(body, id string) string { return strings.Replace(body, "$ID", `"id": `+id, 1) }
func overAMQP(body, id string) string {
	return strings.Replace(body, "$ID", `"action": "create", "order_id": `+id, 1)
}

func formsOfAnOrder(t *testing.T, r *rig.Rig) {
	with := func(was, now string) string {
		if !strings.Contains(cleanOrder, was) {
			t.Fatalf("the clean order has no %s", was)
		}
		return strings.Replace(cleanOrder, was, now, 1)
	}
	const at = `"2026-01-02T03:04:05Z"`
	forms := []string{
		fromWindows(cleanOrder),
		"\n\n" + strings.ReplaceAll(cleanOrder, "\n", "\n\n") + "\n\n",
		with(`"9223372036854775807"`, `9223372036854775807`), with(`"1001"`, `1001`),
		with(`2590`, `"2590"`), with(`"quantity": 2`, `"quantity": "2"`),
		with(`"purchase"`, `"Purchase"`), with(`"purchase"`, `"PURCHASE"`),
		with(`"flow"`, `"currency": null, "holds": null, "labels": null, "payment": null, "metadata": null,`+
			` "deadline": null, "flow"`),
		with(at, `"2026-01-02T08:34:05+05:30"`), with(at, `"2026-01-01T19:04:05-08:00"`),
		with(at, `"2026-01-02 03:04:05Z"`),
		with(at, `1767323045`), with(at, `1767323045000`), with(at, `"1767323045"`),
		with(`240h`, `10d`), with(`240h`, `864000s`), with(`240h`, `239h60m`), with(`240h`, `P10D`),
		with(`240h`, `PT14400M`),
	}
	want := r.Create(overHTTP(cleanOrder, `"clean"`))
	got := want.Deadline.Format("2006-01-02T15:04:05Z07:00")
	if got != "2026-01-12T03:04:05Z" || want.CustomerID != "9223372036854775807" {
		t.Fatalf("the clean order is %+v", want)
	}
	// The ids are 19-digit JSON numbers that a float64 would merge.
	id := func(path, form int) string { return fmt.Sprintf("9%d000000000000000%02d", path, form) }
	var messages []string
	for i, form := range forms {
		if reply := r.Do(http.MethodPost, "/v1/orders", overHTTP(form, id(1, i))); reply.Status != http.StatusCreated {
			t.Fatalf("%q: got %d %s", form, reply.Status, reply.Body)
		}
		r.Do(http.MethodPost, "/v1/events", overAMQP(form, id(2, i)))
		messages = append(messages, overAMQP(form, id(3, i)))
	}
	r.Upstream(messages...)
	for i, form := range forms {
		for p, path := range []string{"HTTP", "/v1/events", "AMQP"} {
			got := r.AwaitStatus(id(p+1, i), "WAIT_PAY")
			diff := cmp.Diff(want, got, cmpopts.IgnoreFields(order.View{}, "ID", "CreatedAt", "RemainingMS"))
			if diff != "" {
				t.Errorf("%q over %s:\n%s", form, path, diff)
			}
		}
	}
}

func formsOfNames(t *testing.T, r *rig.Rig) {
	r.Create(`{"id":"ride-1","flow":"RIDE"}`)
	r.Act("ride-1", "Accept", `{"driver_id":42,"reason":null}`)
	r.Act("ride-1", "DRIVER_ARRIVED", "")
	r.Upstream(`{"order_id":"ride-2","action":"CREATE","flow":"Ride"}`,
		`{"order_id":"ride-2","action":"Accept","driver_id":42,"reason":null}`,
		`{"order_id":"ride-2","action":"Driver_Arrived"}`)
	r.AwaitStatus("ride-2", "DRIVER_ARRIVED")
	r.Do(http.MethodPost, "/v1/imports",
		fromWindows("\n"+`{"id":"ride-3","flow":"ride","status":"driver-arrived","driver_id":42}`+"\n\n"))

	found := rig.Call[api.Page[order.View]](r.Client, http.MethodGet,
		"/v1/orders?flow=Ride&status=driver-arrived&driver_id=42", "").Items
	if len(found) != 3 {
		t.Errorf("found %d rides, want 3", len(found))
	}
	for _, o := range found {
		if o.Flow != "ride" || o.Status != "DRIVER_ARRIVED" {
			t.Errorf("%s is stored as %s %s", o.ID, o.Flow, o.Status)
		}
	}
}

// refusedBothWays wants a create with more fields refused over HTTP, and made a
// dead letter over AMQP, each time with all the words.
func refusedBothWays(t *testing.T, r *rig.Rig, id, fields string, status int, words ...string) {
	t.Helper()
	body := `{$ID, "flow": "purchase", ` + fields + `}`
	reply := r.Do(http.MethodPost, "/v1/orders", overHTTP(body, `"`+id+`"`))
	if reply.Status != status {
		t.Errorf("%s: got %d %.200s, want %d", id, reply.Status, reply.Body, status)
	}
	message := overAMQP(body, `"`+id+`"`)
	r.Upstream(message)
	var letter string
	rig.Eventually(t, "the dead letter of "+id, func() bool {
		return r.DB().GetContext(t.Context(), &letter, `SELECT error FROM dead_letters WHERE md5(body) = md5($1::text)`,
			message) == nil
	})
	for _, word := range words {
		if detail := reply.Problem().Detail; !strings.Contains(detail, word) || !strings.Contains(letter, word) {
			t.Errorf("%s: %q is missing from the reply %q or the dead letter %q", id, word, detail, letter)
		}
	}
	if r.Count(`SELECT count(*) FROM orders WHERE id = $1`, id) != 0 {
		t.Errorf("%s was stored", id)
	}
}

func refusals(t *testing.T, r *rig.Rig) {
	refusedBothWays(t, r, "no-unit", `"timeout": "1800"`, 422, "timeout", "unit")
	refusedBothWays(t, r, "number-as-duration", `"timeout": 1800`, 422, "timeout", "unit")
	refusedBothWays(t, r, "no-offset", `"occurred_at": "2026-01-02 03:04:05"`, 422, "occurred_at", "time_zone")
	refusedBothWays(t, r, "fraction", `"amount": 25.90`, 422, "amount", "minor units")
	refusedBothWays(t, r, "nul-in-id", `"customer_id": "c\u0000"`, 422, "customer_id", "NUL")
	refusedBothWays(t, r, "nul-in-metadata", `"metadata": {"note": "\u0000"}`, 422, "metadata", "NUL")

	const misspelt = `{$ID, "flow": "purchase", "timeuot": "5m"}`
	if p := r.Do(http.MethodPost, "/v1/orders", overHTTP(misspelt, `"misspelt"`)).Problem(); p.Field != "timeuot" {
		t.Errorf("an unknown field over HTTP got %+v", p)
	}
	// A publisher cannot be told, and has fields of its own.
	r.Upstream(overAMQP(misspelt, `"misspelt"`))
	r.AwaitStatus("misspelt", "WAIT_PAY")
}
