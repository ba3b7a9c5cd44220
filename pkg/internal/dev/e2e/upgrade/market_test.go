package upgrade

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/standin"
	"github.com/lapse/lapse/pkg/internal/order"
)

// price is that of every order and row.
const price = 5000

// market is an installation with every kind of party that an order can wait for: two
// providers, payment.url, and a watch on the table sales.
type market struct {
	*rig.Rig
	stripe, alipay *standin.Provider
	// statuses has what payment.url says of an order, by id. By default it says unpaid.
	statuses *sync.Map
}

// The shop's table is in Lapse's own database, so that one dump has both.
const salesTable = `CREATE TABLE sales (id text PRIMARY KEY, state text NOT NULL DEFAULT 'open',
	placed_at timestamptz NOT NULL DEFAULT now(), total bigint NOT NULL DEFAULT 5000, provider text, trade_no text,
	returned integer NOT NULL DEFAULT 0)`

const closeBySQL = `{"set":{"state":"closed"},"then":["UPDATE sales SET returned = returned + 1 WHERE id = :id"]}`

func newMarket(t *testing.T, env ...rig.Env) market {
	m := market{
		Rig:      rig.New(t, env...),
		stripe:   standin.Start(standin.Checkout),
		alipay:   standin.Start(standin.Alipay),
		statuses: new(sync.Map),
	}
	t.Cleanup(m.stripe.Close)
	t.Cleanup(m.alipay.Close)
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var asked struct{ Order struct{ ID string } }
		_ = json.NewDecoder(r.Body).Decode(&asked) // a question that broke off gets an answer that nobody reads
		status, _ := m.statuses.LoadOrStore(asked.Order.ID, "unpaid")
		fmt.Fprintf(w, `{"status":%q}`, status)
	}))
	t.Cleanup(endpoint.Close)
	m.Env["LAPSE_PAYMENT_URL"] = endpoint.URL
	m.Env["LAPSE_PAYMENT_PROVIDERS"] = "[" + m.stripe.Settings() + "," + m.alipay.Settings() + "]"
	m.Env["LAPSE_SCAN_GRACE"] = "0s"
	m.closeRowsBy(closeBySQL)
	return m
}

// closeRowsBy gives the watch its close, for the processes that start afterwards.
func (m market) closeRowsBy(how string) {
	m.Env["LAPSE_WATCHES"] = fmt.Sprintf(`[{"name":"shop","url":%q,"mode":"live","table":"sales","flow":"purchase",
		"interval":"100ms","currency":"CNY","close":%s,
		"statuses":{"WAIT_PAY":["open"],"PAID":["paid"],"CANCELLED":["closed"]},
		"columns":{"order_id":"id","status":"state","since":"placed_at","amount":"total",
			"payment.provider":"provider","payment.reference":"trade_no"}}]`, m.DatabaseURL, how)
}

// A process with these settings leaves the work of a party to others.
var (
	withoutWatch   = rig.Env{"LAPSE_WATCHES": ""}
	withoutParties = rig.Env{"LAPSE_WATCHES": "", "LAPSE_PAYMENT_PROVIDERS": "", "LAPSE_PAYMENT_URL": ""}
)

// pass does all the work that is due, once.
func (m market) pass(env rig.Env) {
	m.T.Helper()
	m.MustRun(env, "--cron", "--once")
}

// paymentAt is how an order names a payment.
func paymentAt(p *standin.Provider, name string) string {
	return fmt.Sprintf(`{"provider":%q,"reference":%q}`, p.Kind, p.Reference(name))
}

// offer starts a payment at a provider, and gives paymentAt.
func offer(p *standin.Provider, name string, state standin.State) string {
	p.Set(name, price, state)
	return paymentAt(p, name)
}

// order creates an order that has years to go. payment may be "".
func (m market) order(id, payment string) {
	m.T.Helper()
	m.Create(fmt.Sprintf(`{"id":%q,"flow":"purchase","timeout":"3650d","amount":%d,"currency":"CNY","payment":%s}`,
		id, price, cmp.Or(payment, "null")))
}

// row adds an open row. With a state other than Unknown, it names a payment at Alipay.
func (m market) row(id string, state standin.State) {
	m.T.Helper()
	if state == standin.Unknown {
		m.Exec(`INSERT INTO sales (id) VALUES ($1)`, id)
		return
	}
	m.alipay.Set(id, price, state)
	m.Exec(`INSERT INTO sales (id, provider, trade_no) VALUES ($1, 'alipay', $1)`, id)
}

func (m market) switchTo(id, payment string) {
	m.T.Helper()
	rig.Call[order.View](m.Client, http.MethodPatch, "/v1/orders/"+id, `{"payment":`+payment+`}`)
}

func (m market) setTimeout(id, timeout string) {
	m.T.Helper()
	rig.Call[order.View](m.Client, http.MethodPut, "/v1/orders/"+id+"/deadline", `{"timeout":"`+timeout+`"}`)
}

// expire brings orders to their deadlines.
func (m market) expire(ids ...string) {
	m.T.Helper()
	for _, id := range ids {
		m.setTimeout(id, "1ms")
	}
}

// notify sends a provider's notice of a payment, and gives the reply's status.
func (m market) notify(p *standin.Provider, name string) int {
	body, headers := p.Notice(name, standin.Genuine)
	return m.Do(http.MethodPost, "/v1/providers/"+string(p.Kind)+"/notices", body, headers...).Status
}

// summary gives an order's status, how it was cancelled or what it waits for, its
// refunds, and the state of its row with how often its stock went back.
func (m market) summary(id string) string {
	m.T.Helper()
	o := m.Order(id)
	words := []string{o.Status, o.Phase, string(o.HeldReason)}
	if o.CancelType != nil {
		words = append(words, "by", string(*o.CancelType))
	}
	if o.PaymentCheck && o.Phase == "" {
		words = append(words, "closing payments")
	}
	for _, refund := range m.Refunds(id) {
		words = append(words, "refund", refund)
	}
	var row []string
	query := `SELECT concat('row ', state, '/', returned) FROM sales WHERE id = $1`
	rig.Must(m.T, m.DB().SelectContext(m.T.Context(), &row, query, id))
	return strings.Join(strings.Fields(strings.Join(append(words, row...), " ")), " ")
}

func (m market) want(id, summary string) {
	m.T.Helper()
	rig.Equal(m.T, "order "+id, m.summary(id), summary)
}

// await waits for orders to have their summaries, and then reports those that do not.
func (m market) await(summaries map[string]string) {
	m.T.Helper()
	giveUp := time.Now().Add(rig.Patience)
	for id, summary := range summaries {
		for m.summary(id) != summary && time.Now().Before(giveUp) {
			time.Sleep(50 * time.Millisecond)
		}
		m.want(id, summary)
	}
}

// wantFindings runs reconcile, and compares what it finds, each as "kind: ids".
func (m market) wantFindings(want ...string) {
	m.T.Helper()
	p, _ := m.Run(nil, "reconcile", "--json")
	var report struct {
		Findings []struct {
			Kind   string
			Sample []string
		}
	}
	if err := json.Unmarshal([]byte(p.Stdout()), &report); err != nil {
		m.T.Fatalf("reconcile gave no report: %s", p.Output())
	}
	var found []string
	for _, f := range report.Findings {
		found = append(found, f.Kind+": "+strings.Join(f.Sample, " "))
	}
	rig.Equal(m.T, "what reconcile finds", found, want)
}
