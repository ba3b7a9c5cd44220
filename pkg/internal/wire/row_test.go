package wire

import (
	"slices"
	"strings"
	"testing"

	"github.com/lapse/lapse/pkg/internal/order"
)

func TestARowGivesTheSameOrderAsAnEvent(t *testing.T) {
	event := `{"action":"create","flow":"purchase","order_id":"1","customer_id":"7","driver_id":"9",
		"amount":2590,"currency":"CNY","holds":[{"kind":"coupon","id":"5"}],
		"items":[{"sku":"cup","quantity":2,"price":150},{"sku":"lid","quantity":1}],
		"labels":{"City":"say \"hi\"","bytes":"\ufffd\ufffd"},"metadata":{"note":"[1]"},
		"payment":{"provider":"stripe","reference":"pi_1"}}`
	parsed := Decoder{}.Message(&order.Origin{Body: []byte(event)})[0]
	if parsed.Err != nil {
		t.Fatal(parsed.Err)
	}
	want := parsed.Input.Creation()
	want.Flow = ""

	rows := map[string]Row{
		"a column for each value": {
			Values: map[string]string{
				"order_id": "1", "customer_id": "7", "driver_id": "9",
				"amount_decimal": "25.90000000", "currency": "CNY",
				"holds": `[{"kind": "coupon", "id": 5}]`, "items": "the lines take its place",
				"labels.City": `say "hi"`, "labels.bytes": "\xff\xfe", "metadata.note": "[1]",
				"payment.provider": "stripe", "payment.reference": "pi_1",
			},
			Lines: []map[string]*string{
				{"sku": new("cup"), "quantity": new("2.0"), "price_decimal": new("1.50"), "colour": new("red")},
				{"sku": new("lid"), "quantity": nil, "price": new("0.20")},
			},
		},
		"columns that hold JSON": {
			Values: map[string]string{
				"order_id": "1", "customer_id": "7", "driver_id": "9", "amount": "2590.0", "currency": "CNY",
				"holds":    `[{"kind": "coupon", "id": "5"}]`,
				"items":    `[{"sku": "cup", "quantity": "2", "price": 150, "colour": "red"}, {"sku": "lid"}]`,
				"labels":   `{"City": "say \"hi\"", "bytes": "\ufffd\ufffd", "none": null}`,
				"metadata": ` {"note": "[1]"} `,
				"payment":  `{"provider": "stripe", "reference": "pi_1"}`,
			},
		},
	}
	for name, row := range rows {
		t.Run(name, func(t *testing.T) {
			got, err := row.Create()
			same(t, want, got, err)
		})
	}
}

func TestAJSONNullInARowIsNotGiven(t *testing.T) {
	got, err := Row{Values: map[string]string{"order_id": "1", "items": "null", "metadata": "null"}}.Create()
	same(t, order.Create{}, got, err)
}

func TestABadValueInARowIsRefusedUnderItsField(t *testing.T) {
	with := func(field, text string) Row {
		return Row{Values: map[string]string{"order_id": "1", field: text}}
	}
	withLines := func(count int, line map[string]*string) Row {
		row := with("currency", "CNY")
		row.Lines = slices.Repeat([]map[string]*string{line}, count)
		return row
	}
	nested := strings.Repeat(`{"a":`, maxDepth) + "1" + strings.Repeat("}", maxDepth)
	for want, row := range map[string]Row{
		"order_id: is required":                             {},
		"order_id: must not contain control characters":     with("order_id", "a\nb"),
		"currency: is over the limit of 16 bytes":           with("currency", strings.Repeat("x", 17)),
		`amount: "25.00" has decimals`:                      with("amount", "25.00"),
		"amount_decimal: needs currency":                    with("amount_decimal", "25.90"),
		"labels.City: must not contain NUL":                 with("labels.City", "a\x00"),
		"labels.City: is over the limit of 1024 bytes":      with("labels.City", strings.Repeat("x", 1025)),
		"labels.a: is given twice":                          with("labels", `{"a": 1, "a": 2}`),
		"payment.reference: is over the limit of 255 bytes": with("payment.reference", strings.Repeat("x", 256)),
		"metadata: is over the limit of 64 KiB":             with("metadata.note", strings.Repeat("x", 64<<10)),
		"metadata: must be an object":                       with("metadata", "a:1:{i:0;i:1;}"),
		"is nested deeper than the limit of 32":             with("metadata", nested),
		"the body is over the limit of 1 MiB":               with("customer_id", strings.Repeat("x", MaxBody)),
		"items: must be an array":                           with("items", "cup, lid"),
		"items[0].sku: is required":                         withLines(1, map[string]*string{"sku": nil}),
		"items[0].quantity: must be 1 or more":              withLines(1, map[string]*string{"quantity": new("0")}),
		"items: has more than the limit of 500 entries":     withLines(501, map[string]*string{"sku": new("cup")}),
		`holds[0].kind: "stock" is reserved`:                with("holds", `[{"kind": "stock", "id": "cup"}]`),
	} {
		_, err := row.Create()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
