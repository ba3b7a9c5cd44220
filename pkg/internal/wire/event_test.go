package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/order/ledger"
)

const pay = `{"event_id":"e","order_id":"o","action":"pay"}`

var shop = Decoder{Sources: []Source{
	{Exchange: "shop", RoutingKey: "order.new.*", Action: "create", Flow: "purchase", Fields: map[string]string{
		"order_id":          "data.orderNo",
		"amount":            "data.total",
		"labels.City":       "data.to.1.City",
		"labels.gift":       "data.to[0].is.gift",
		"payment.reference": "data.trade",
		"customer_id":       "data.missing",
		"action":            "verb",
	}},
	{Exchange: "shop", RoutingKey: "order.native", Action: "ship"},
	{Exchange: "shop", RoutingKey: "order.#", Action: "pay", Fields: map[string]string{"order_id": "."}},
}}

func TestBatchForms(t *testing.T) {
	pretty := strings.ReplaceAll(strings.ReplaceAll(pay, ",", ",\r\n "), "{", "{\r\n ")
	const ok = order.Code("ok")
	for body, want := range map[string][]order.Code{
		"[]": {}, pretty: {ok}, pretty + "\n" + pretty: {ok, ok},
		"\ufeff" + pay + "\r\n\r\n\ufeff" + pay + "\r\n":      {ok, ok},
		"[" + pay + `,7,{"a":1,"a":"\ud800"},` + pretty + "]": {ok, order.Malformed, order.Invalid, ok},
		`{"order_id":` + "\n" + pay + "\nnonsense\n" + pay:    {order.Malformed, ok, order.Malformed, ok},
	} {
		parsed, err := Decoder{}.Events([]byte(body))
		got := []order.Code{}
		for _, p := range parsed {
			got = append(got, ok)
			if p.Err != nil {
				got[len(got)-1] = order.CodeOf(p.Err)
			}
			if replayed := (Decoder{}).Message(p.Input.Origin); p.Err == nil {
				same(t, p.Input, replayed[0].Input, replayed[0].Err)
			}
		}
		same(t, want, got, err)
	}
	for _, body := range []string{
		"", "7", "nonsense", "[" + pay, "[" + pay + ",]", "[]x", pay[:20], "{\n\"metadata\":\n" + pay + "\n",
	} {
		_, err := Decoder{}.Events([]byte(body))
		refused(t, err, order.Malformed, "", "")
	}
	parsed, err := Decoder{}.Events([]byte(strings.Repeat("{}\n", MaxBatch)))
	same(t, MaxBatch, len(parsed), err)
	_, err = Decoder{}.Events([]byte(strings.Repeat("{}\n", MaxBatch+1)))
	refused(t, err, order.TooLarge, "", "10000")
}

func TestUnknownFieldIsRefusedOnlyOverHTTP(t *testing.T) {
	body := []byte(`{"note":{"a":1},"order_id":12,"event_id":"e","action":"PAY","flow":"purchase","amount":5}`)
	parsed, err := Decoder{}.Events(body)
	same(t, order.Input{OrderID: "12", RequestID: "e", Origin: &order.Origin{Body: body}}, parsed[0].Input, err)
	refused(t, parsed[0].Err, order.Invalid, "note", "not a known field")
	p := Decoder{}.Message(&order.Origin{Body: body})[0]
	same(t, []string{"PAY", "12"}, []string{p.Input.Action().Name, p.Input.OrderID}, p.Err)
}

func TestCreateHasOneFingerprintByEveryPath(t *testing.T) {
	want, err := Decoder{}.Create([]byte(`{"id":"o","flow":"ride"}`))
	p := Decoder{}.Message(&order.Origin{
		Body: []byte(`{"id":"o","action":"Create","flow":"RIDE","labels":{},"items":[]}`),
	})[0]
	same(t, want.Fingerprint(), p.Input.Fingerprint(), errors.Join(err, p.Err))
}

func TestRequestID(t *testing.T) {
	id := func(key, messageID, body string) string {
		return Decoder{}.Message(&order.Origin{
			RoutingKey: key,
			MessageID:  messageID,
			Body:       []byte(body),
		})[0].Input.RequestID
	}
	const bare = `{"order_id":"o","action":"pay"}`
	same(t, "e", id("", "m", pay), nil)
	same(t, "m/pay", id("", "m", bare), nil)
	same(t, id("a", "", bare), id("a", "", bare), CheckID("id", id("", "\x00", bare)))
	if id("a", "", bare) == id("b", "", bare) || id("a", "", bare) == id("a", "", bare+" ") {
		t.Error("different messages share a request id")
	}
}

func TestImports(t *testing.T) {
	parsed, err := Decoder{}.Imports([]byte(`
{"id":1,"event_id":"e","flow":"ride","status":"driver-arrived","driver_id":2,` +
		`"arrived_at":1767323045,"created_at":1767320000}
{"flow":"ride"}
{"order_id":1,"flow":"ride","action":"pay"}`))
	same(t, Parsed{Input: order.Input{
		OrderID:   "1",
		RequestID: "e",
		Op: order.Import{
			Create: order.Create{Flow: "ride", DriverID: "2", OccurredAt: occurred},
			Status: "driver-arrived",
		},
	}}, parsed[0], err)
	refused(t, parsed[1].Err, order.Invalid, "order_id", "required")
	refused(t, parsed[2].Err, order.Invalid, "action", "not create")
}

func TestSourcesMapMessages(t *testing.T) {
	read := func(key, body string) Parsed {
		p := shop.Message(&order.Origin{Exchange: "shop", RoutingKey: key, MessageID: "m", Body: []byte(body)})[0]
		same(t, body, string(p.Input.Origin.Body), nil)
		p.Input.Origin = nil
		return p
	}
	create := order.Create{Flow: "purchase", Details: order.Details{
		Amount:  new(int64(5)),
		Labels:  map[string]string{"City": "Oslo", "gift": "true"},
		Payment: &ledger.Payment{Reference: "t"},
	}}
	same(t, Parsed{Input: order.Input{OrderID: "9223372036854775807", RequestID: "m", Op: create}}, read(
		"order.new.web",
		`{"data":{"to":[{"is.gift":true},{"City":"Oslo"}],"orderNo":9223372036854775807,"total":"5","trade":"t"}}`,
	), nil)

	for body, id := range map[string]string{
		"12345": "12345",
		`"o-1"`: "o-1",
		"o-1\n": "o-1",
		"007":   "007",
		"12e34": "12e34",
	} {
		same(t, Parsed{
			Input: order.Input{Op: order.Action{Name: "pay"}, OrderID: id, RequestID: "m/pay"},
		}, read("order.paid", body), nil)
	}
	same(t, "ship", read("order.native", pay).Input.Action().Name, nil)
	same(t, "cancel", read("order.new.web", `{"verb":"cancel","data":{"orderNo":1}}`).Input.Action().Name, nil)

	p := read("order.new.web", `{"data":{"total":25.9,"orderNo":"o"}}`)
	refused(t, p.Err, order.Invalid, "amount", `mapped from "data.total"`)
	same(t, "o", p.Input.OrderID, nil)
	p = read("order.new.web", `{"data":{"orderNo":"o","tot`)
	refused(t, p.Err, order.Malformed, "", "ends too soon")
	same(t, "o", p.Input.OrderID, nil)
	refused(t, read("order.new.web", `{}`).Err, order.Invalid, "order_id", "data.orderNo")
	refused(t, read("order.paid", "o\x00").Err, order.Invalid, "order_id", "NUL")
	refused(t, read("order.paid", "").Err, order.Malformed, "", "empty")
}

func TestTopicWithManyHashesEnds(t *testing.T) {
	same(t, false, MatchTopic(strings.Repeat("#.a.", 60)+"b", strings.Repeat("a.", 120)+"c"), nil)
}

func FuzzTopicAgreesWithItsDefinition(f *testing.F) {
	for _, pattern := range []string{"", "#", "*", "a.#", "#.b", "a.*.b", "#.a.#.b", "a.", "#.*"} {
		for _, key := range []string{"", "a", "a.b", "a.a.b", "a..b", "a."} {
			f.Add(pattern, key)
		}
	}
	var match func(p, k []string) bool
	match = func(p, k []string) bool {
		switch {
		case len(p) == 0:
			return len(k) == 0
		case p[0] == "#":
			return match(p[1:], k) || len(k) > 0 && match(p, k[1:])
		}
		return len(k) > 0 && (p[0] == "*" || p[0] == k[0]) && match(p[1:], k[1:])
	}
	split := func(s string) []string {
		if s == "" {
			return nil
		}
		return strings.Split(s, ".")
	}
	f.Fuzz(func(t *testing.T, pattern, key string) {
		if len(pattern)+len(key) < 40 {
			same(t, match(split(pattern), split(key)), MatchTopic(pattern, key), nil)
		}
	})
}

func FuzzWhateverIsReadCanBeStored(f *testing.F) {
	for _, seed := range []string{
		cleanCreate, pay, "[" + pay + ",1]", pay + "\n{\n" + pay, "o-1", "\xff\xfe{\x00}\x00",
		`{"\u0000":1}`, `{"on_hand":1}`, `{"data":{"orderNo":1,"to":[{"is.gift":1},{"City":"x"}]}}`,
		`{"flow":"f","match":{"labels":{"a":1}},"timeout":"1m"}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		before := bytes.Clone(body)
		in, err := shop.Create(body)
		_, badPolicy := shop.Policy("p", body)
		_, badStock := shop.Stock(body)
		events, badEvents := shop.Events(body)
		imports, badImports := shop.Imports(body)
		all := slices.Concat(events, imports, []Parsed{
			{Input: in, Err: err}, {Err: badPolicy}, {Err: badStock}, {Err: badEvents}, {Err: badImports},
		})
		for _, key := range []string{"other", "order.new.web", "order.paid"} {
			all = append(all, shop.Message(&order.Origin{Exchange: "shop", RoutingKey: key, Body: body})...)
		}
		for _, p := range all {
			text := p.Input.OrderID + " " + p.Input.RequestID + " " + p.Input.Action().Reason + " " +
				string(p.Input.Creation().Details.Metadata)
			if p.Err != nil {
				text += p.Err.Error()
			}
			var unfit error
			if p.Input.Op != nil {
				_, unfit = json.Marshal(&p.Input)
			}
			if unfit != nil || !utf8.ValidString(text) || strings.Contains(text, "\x00") ||
				p.Err != nil && order.CodeOf(p.Err) == order.Internal {
				t.Errorf("cannot store %q: %v", text, unfit)
			}
		}
		if !bytes.Equal(before, body) {
			t.Error("the body was changed")
		}
	})
}
