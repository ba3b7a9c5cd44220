package events

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
)

// Each example gets the messages of two orders: 71 is paid, and 72 is cancelled at the shop.
var exampleMessages = map[string]struct {
	bodies []string
	want   string
	// doubtful is order 74, in a status that the example does not know.
	doubtful string
}{
	"shopify": {[]string{
		shopify(71, "pending", "null"), shopify(72, "pending", "null"), shopify(71, "paid", "null"),
		shopify(72, "voided", `"2099-01-02T03:05:00Z"`),
	}, "2590 EUR [{A 2} {55 1}] [SAVE]", shopify(74, "partially_paid", "null")},
	"woocommerce": {[]string{
		woo(73, "checkout-draft"), woo(71, "pending"), woo(72, "on-hold"), woo(71, "processing"),
		woo(71, "completed"), woo(72, "cancelled"),
	}, "2590 EUR [{A 2} {55 1}] [SAVE]", woo(74, "deposit-paid")},
	"debezium": {[]string{
		debezium("r", 73, "NEW"), debezium("c", 71, "NEW"), `{"schema":{},"payload":` + debezium("c", 72, "NEW") + `}`,
		debezium("u", 71, "PAID"), debezium("u", 72, "CANCELLED"), `null`,
	}, "2590 USD [] []", ""},
	"canal": {[]string{
		`{"table":"orders","type":"ALTER","isDdl":true,"data":null}`, canal("INSERT", "NEW", "NEW"),
		canal("UPDATE", "PAID", "CANCELLED"),
	}, "2590 CNY [{A 2}] []", ""},
}

func shopify(id int, status, cancelledAt string) string {
	return fmt.Sprintf(`{"id":%d,"financial_status":%q,"cancelled_at":%s,"created_at":%q,
		"total_price":"25.90","currency":"EUR","customer":null,
		"line_items":[{"id":1,"sku":"A","quantity":2,"price":"10.00"},
			{"id":2,"sku":"","variant_id":55,"quantity":1,"price":"5.90"}],
		"discount_codes":[{"code":"SAVE"}]}`, id, status, cancelledAt, placed.Format(time.RFC3339))
}

func woo(id int, status string) string {
	return fmt.Sprintf(`{"id":%d,"status":%q,"date_created_gmt":%q,
		"total":"25.90","currency":"EUR","customer_id":0,"payment_method":"",
		"line_items":[{"sku":"A","quantity":2},{"sku":"","variation_id":0,"product_id":55,"quantity":1}],
		"coupon_lines":[{"code":"SAVE"}],
		"modified":%[2]q}`, id, status, placed.Format("2006-01-02T15:04:05"))
}

func debezium(op string, id int, status string) string {
	return fmt.Sprintf(`{"op":%q,"source":{"table":"purchaseorder"},
		"after":{"id":%d,"status":%q,"total":"25.90","orderdate":%d}}`,
		op, id, status, placed.UnixMicro())
}

func canal(kind, first, second string) string {
	const row = `{"order_number":"%d","status":%q,"total":"25.90","product_id":"A","quantity":"2"}`
	return fmt.Sprintf(`{"table":"orders","type":%q,"es":%d,"data":[`+row+`,`+row+`]}`, kind, placed.UnixMilli(), 71,
		first, 72, second)
}

var placed = time.Now().UTC().Truncate(time.Second)

func TestExampleSourcesFollowTheirShopsOrders(t *testing.T) {
	rig.InEachSetup(t, testExampleSourcesFollowTheirShopsOrders)
}

func testExampleSourcesFollowTheirShopsOrders(t *testing.T, setup rig.Setup) {
	route := regexp.MustCompile(`(?m)^ +(exchange|routing_key|signature):.*\n`)
	for name, c := range exampleMessages {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile("../../../../../configs/sources/" + name + ".yaml")
			rig.Must(t, err)
			r := setup.New(t)
			r.MustRun(settingsFile(t, string(text)), "config", "check")
			maps.Copy(r.Env, settingsFile(t, route.ReplaceAllString(string(text), "")))
			r.StartAPI()
			for _, body := range append(c.bodies, c.bodies...) {
				reply := r.Do(http.MethodPost, "/v1/sources/"+name, body)
				rig.Equal(t, body, reply.Status, http.StatusOK)
			}

			o := r.Order("71")
			var items, coupons []string
			for _, item := range o.Items {
				items = append(items, fmt.Sprintf("{%s %d}", item.SKU, item.Quantity))
			}
			for _, hold := range o.Holds {
				coupons = append(coupons, hold.ID)
			}
			rig.Equal(t, "order", fmt.Sprint(*o.Amount, " ", o.Currency, " ", items, coupons), c.want)
			rig.Equal(t, "statuses", o.Status+" "+r.Order("72").Status, "PAID CANCELLED")
			rig.Equal(t, "orders, changes, letters and refunds", r.Count(`SELECT (SELECT count(*)
				FROM orders) * 1000 + (SELECT count(*) FROM history) * 100
				+ (SELECT count(*) FROM dead_letters) * 10 + (SELECT count(*) FROM refunds)`), 2400)
			if c.doubtful != "" {
				r.Do(http.MethodPost, "/v1/sources/"+name, c.doubtful)
				rig.Equal(t, "the dead letter's order", openLetters(r, 1)[0].OrderID, "74")
			}
		})
	}
}
