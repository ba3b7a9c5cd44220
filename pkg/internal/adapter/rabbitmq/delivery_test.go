package rabbitmq

import (
	"math"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/lapse/lapse/pkg/internal/dev/messagetest"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/message"
)

func TestMessageArrivesWholeAndPersistent(t *testing.T) {
	t.Parallel()
	b := start(t, options(testenv.Broker(t), ModeLadder))
	m := message.Outgoing{
		Exchange: b.Names().Upstream, RoutingKey: "a.b", ID: "id-1", Type: "pay", ContentType: "application/json",
		Headers: map[string]string{"trace": "t-1"}, Body: []byte("{}"),
	}
	messagetest.Must(t, b.Publisher().Publish(t.Context(), []message.Outgoing{m})...)

	d := messagetest.Next(t, b.consume(t, b.Names().Upstream, 1).Deliveries)
	got := [...]string{
		d.Exchange, d.RoutingKey, d.ID, d.Type, d.Envelope.(envelope).raw.ContentType,
		d.Header("trace"), d.Header("absent"), string(d.Body),
	}
	want := [...]string{m.Exchange, "a.b", "id-1", "pay", "application/json", "t-1", "", "{}"}
	if got != want {
		t.Errorf("received %q, want %q", got, want)
	}
	if d.Envelope.(envelope).raw.DeliveryMode != amqp.Persistent {
		t.Error("the message is not persistent")
	}
}

func TestAnyHeadersBecomeJSON(t *testing.T) {
	t.Parallel()
	d := newDelivery(&amqp.Delivery{
		Type: "property", Priority: 3, Timestamp: time.Unix(0, 0),
		Headers: amqp.Table{
			"type":    "header",
			"nul\x00": []byte("a\x00\xff"),
			"list":    []any{math.NaN(), float32(1.5), nil, true, amqp.Table{"n": int64(7)}},
			"price":   amqp.Decimal{Scale: 2, Value: 1999},
			"far":     time.Date(12000, 1, 1, 0, 0, 0, 0, time.UTC),
		},
	})
	const want = `{"far":"12000-01-01T00:00:00Z","list":["NaN",1.5,null,true,{"n":7}],` +
		"\"nul\uFFFD\":\"a\uFFFD" + `\ufffd",` +
		`"price":"19.99","priority":3,"property.type":"property","timestamp":"1970-01-01T00:00:00Z","type":"header"}`
	got := string(d.Headers())
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestMalformedDeathHeaderSaysNothing(t *testing.T) {
	t.Parallel()
	for _, header := range []any{nil, "text", []any{}, []any{7}, []any{amqp.Table{"routing-keys": "text"}}} {
		got := DeadQueue{}.Death(newDelivery(&amqp.Delivery{Headers: amqp.Table{"x-death": header}}))
		if got != (message.Death{}) {
			t.Errorf("x-death %v gave %q", header, got)
		}
	}
}
