package events

import (
	"bytes"
	"compress/gzip"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/order/expiry"
	"github.com/lapse/lapse/pkg/internal/order/ledger"
	"github.com/lapse/lapse/pkg/internal/wire"
)

const shopSources = `upstream:
  sources:
    - name: psp
      signature: {header: X-Signature, secret: shared}
      jq: 'select(.result == "authorised") |
        {order_id: .ref, action: "pay", payment: {provider: $headers["x-psp"], reference: .id}}'
    - name: endless
      jq: 'if .endless then last(repeat(1))
        else {order_id: "env", action: "create", flow: "purchase", metadata: {env: env}} end'
    - {ROWS, flow: purchase,
       jq: '.rows[] | {order_id: .no, action: .op, amount_decimal: .total, currency: "USD",
         labels: {key: "by \($routing_key)"}} # one for each row'}
    - {PLAIN}
`

func settingsFile(t *testing.T, text string) rig.Env {
	path := filepath.Join(t.TempDir(), "lapse.yaml")
	rig.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return rig.Env{"LAPSE_CONFIG": path}
}

func zipped(t *testing.T, text string) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, text)
	rig.Must(t, errors.Join(err, w.Close()))
	return packed.Bytes()
}

func signature(body string) []string {
	mac := hmac.New(sha256.New, []byte("shared"))
	mac.Write([]byte(body))
	return []string{"X-Signature", base64.StdEncoding.EncodeToString(mac.Sum(nil)), "X-PSP", "adyen"}
}

func openLetters(r *rig.Rig, n int) (all []api.DeadLetter) {
	r.T.Helper()
	rig.Eventually(r.T, fmt.Sprint(n, " dead letters"), func() bool {
		all = rig.Call[api.Page[api.DeadLetter]](r.Client, http.MethodGet, "/v1/admin/dead-letters", "").Items
		return len(all) == n
	})
	return all
}

func TestSourcesMapATeamsOwnEvents(t *testing.T) { rig.InEachSetup(t, testSourcesMapATeamsOwnEvents) }

func testSourcesMapATeamsOwnEvents(t *testing.T, setup rig.Setup) {
	r := setup.New(t)
	exchange, from := ownExchange(r)
	settings := strings.NewReplacer("ROWS", from("rows"), "PLAIN", from("plain")).Replace(shopSources)
	maps.Copy(r.Env, settingsFile(t, settings))
	r.StartAPI()
	r.StartConsumer()
	purchase := func(r *rig.Rig, id string) { r.Create(fmt.Sprintf(`{"id":%q,"flow":"purchase"}`, id)) }
	exists := func(r *rig.Rig, id string) {
		rig.Eventually(r.T, "order "+id, func() bool {
			return r.Do(http.MethodGet, "/v1/orders/"+id, "").Status == http.StatusOK
		})
	}

	r.Step("a packed message is unpacked, within the limit", func(t *testing.T, r *rig.Rig) {
		purchase(r, "zip")
		const pay = `{"order_id":"zip","action":"pay"}`
		send(r, exchange, "plain", amqp.Publishing{
			ContentEncoding: "gzip",
			Body:            zipped(t, pay+strings.Repeat(" ", 2<<20)),
		})
		rig.Equal(t, "reason", openLetters(r, 1)[0].Reason, string(order.TooLarge))
		send(r, exchange, "plain", amqp.Publishing{ContentEncoding: "gzip:UTF-8", Body: zipped(t, pay)})
		r.AwaitStatus("zip", "PAID")
		rig.Equal(t, "over HTTP",
			r.Do(http.MethodPost, "/v1/events", string(zipped(t, pay)), "Content-Encoding", "gzip").Status,
			http.StatusOK)
		r.MustRun(nil, "dlq", "discard", "--all")
	})
	r.Step("a signed webhook pays only if it says so", func(t *testing.T, r *rig.Rig) {
		purchase(r, "card")
		const declined = `{"ref":"card","id":"a","result":"declined"}`
		const authorised = `{"ref":"card","id":"b","result":"authorised"}`
		rig.Equal(t, "declined",
			r.Do(http.MethodPost, "/v1/sources/psp", declined, signature(declined)...).Status, http.StatusOK)
		rig.Equal(t, "forged", r.Do(http.MethodPost, "/v1/sources/psp", authorised, signature(declined)...).Status,
			http.StatusUnauthorized)
		skipped, _ := r.Metric(`lapse_upstream_events_total{outcome="skipped"}`)
		rig.Equal(t, "status and skips", fmt.Sprint(r.Order("card").Status, skipped), "WAIT_PAY1")
		r.Do(http.MethodPost, "/v1/sources/psp?topic=own", authorised, signature(authorised)...)
		rig.Equal(t, "payment",
			*r.AwaitStatus("card", "PAID").Payment, ledger.Payment{Provider: "adyen", Reference: "b"})
	})
	r.Step("each row of a message is applied once, and exactly", func(t *testing.T, r *rig.Rig) {
		message := amqp.Publishing{Body: []byte(`{"rows":[
			{"no":18446744073709551615,"op":"create","total":92233720368547758.07},
			{"no":"r2","op":"create","total":"25.90"},{"no":"r2","op":"pay"}]}`)}
		send(r, exchange, "rows",
			message, message, amqp.Publishing{Body: []byte(`{"rows":[{"no":"after","op":"create"}]}`)})
		exists(r, "after")
		o := r.Order("18446744073709551615")
		rig.Equal(t, "amount and versions",
			fmt.Sprint(*o.Amount, o.Version, r.Order("r2").Version), "9223372036854775807 1 2")
		rig.Equal(t, "has the routing key", o.Labels["key"] == "by rows", setup == rig.RabbitMQ)
	})
	r.Step("a row that fails holds its order, and is mapped afresh on replay", func(t *testing.T, r *rig.Rig) {
		purchase(r, "bad")
		const body = `{"rows":[{"no":"bad","op":"paid"},{"no":"good","op":"create"}]}`
		send(r, exchange, "rows", amqp.Publishing{Body: []byte(body)})
		exists(r, "good")
		letter := openLetters(r, 1)[0]
		rig.Equal(t, "kept bytes", r.Count(`SELECT count(*) FROM dead_letters WHERE id = $1 AND body = $2`,
			letter.ID, []byte(body)), 1)
		rig.Call[order.View](r.Client, http.MethodPut, "/v1/orders/bad/deadline", `{"timeout":"1ms"}`)
		r.AwaitHeld("bad", expiry.UnappliedEvent)
		r.MustRun(settingsFile(t, strings.Replace(settings, "action: .op", `action: (.op | sub("paid"; "pay"))`, 1)),
			"dlq", "replay", "--all")
		r.AwaitStatus("bad", "PAID")
	})
	r.Step("a program is stopped in time, and sees no environment", func(t *testing.T, r *rig.Rig) {
		r.Do(http.MethodPost, "/v1/sources/endless", `{"endless":true}`)
		rig.Equal(t, "reason", openLetters(r, 1)[0].Reason, string(wire.ProgramFailed))
		r.Do(http.MethodPost, "/v1/sources/endless", `{}`)
		rig.Equal(t, "metadata", string(r.Order("env").Metadata), `{"env":{}}`)
	})
	r.Step("one event changes the way of paying and so the deadline", func(t *testing.T, r *rig.Rig) {
		rig.Call[order.Policy](r.Client, http.MethodPut, "/v1/policies/bank",
			`{"flow":"purchase","match":{"labels":{"method":"bank"}},"timeout":"8d"}`)
		purchase(r, "switch")
		r.Upstream(`{"order_id":"switch","action":"update","labels":{"method":"bank"},"retime":true}`)
		rig.Eventually(t, "the longer timeout", func() bool { return r.Order("switch").Policy == "bank" })
		r.Upstream(`{"order_id":"switch","action":"set-deadline","timeout":"1ms"}`)
		r.AwaitStatus("switch", "CANCELLED")
	})
	r.Step("a program that is wrong stops the start", func(t *testing.T, r *rig.Rig) {
		p, status := r.Run(settingsFile(t, strings.Replace(settings, "select(", "selekt(", 1)), "config", "check")
		if status == 0 || !strings.Contains(p.Output(), "upstream.sources[0].jq") {
			t.Errorf("exit %d: %s", status, p.Output())
		}
	})
}
