package upgrade

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/standin"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/order/expiry"
	"github.com/lapse/lapse/pkg/internal/order/ledger"
)

const (
	loadOrders = 400
	// loadPause is the time between two orders, and loadTimeout the time that each has.
	loadPause   = 40 * time.Millisecond
	loadTimeout = 2 * time.Second
)

// buyer plays one order against both releases, and remembers what became of the money.
//
// A buyer stays clear of what the last release gets wrong by itself: only today's API is
// told of a switch or of a doubt, and a buyer who switches loses no notice.
type buyer struct {
	last, today market
	random      *rand.Rand
	id, habit   string
	// publish sends an upstream event. Any goroutine may call it.
	publish func(body string)

	deadline time.Time // no later than Lapse's own
	paid     int64
	doubted  bool
}

var habits = map[string]func(*buyer){
	"gives-up": func(b *buyer) { b.create(offer(b.today.stripe, b.id, standin.Payable)) },
	"pays": func(b *buyer) {
		b.create(offer(b.today.stripe, b.id, standin.Payable))
		b.waitForDeadline()
		b.pay(b.today.stripe, b.random.IntN(2) == 0)
	},
	"cancels-and-pays": func(b *buyer) {
		b.create(offer(b.today.stripe, b.id, standin.Payable))
		b.send(b.either(), http.MethodPost, "/v1/orders/"+b.id+"/cancel", "")
		b.pay(b.today.stripe, b.random.IntN(2) == 0)
	},
	"switches": func(b *buyer) {
		b.create(offer(b.today.stripe, b.id, standin.Payable))
		b.waitForDeadline()
		second := offer(b.today.alipay, b.id, standin.Payable)
		b.send(b.today, http.MethodPatch, "/v1/orders/"+b.id, `{"payment":`+second+`}`)
		for _, p := range []*standin.Provider{b.today.stripe, b.today.alipay} {
			if b.random.IntN(3) > 0 {
				b.pay(p, true)
			}
		}
	},
	"pays-by-request": func(b *buyer) {
		b.create("null")
		b.waitForDeadline()
		b.send(b.either(), http.MethodPost, "/v1/orders/"+b.id+"/pay", `{"payment":{"reference":"cash","amount":5000}}`)
		b.paid += price
	},
	"pays-by-event": func(b *buyer) {
		b.create("null")
		b.waitForDeadline()
		b.publish(`{"order_id":"` + b.id + `","action":"pay","payment":{"reference":"cash","amount":5000}}`)
		b.paid += price
	},
	"is-doubted": func(b *buyer) {
		b.create(offer(b.today.stripe, b.id, standin.Payable))
		other := "other-" + b.id
		b.today.stripe.Set(other, 9900, standin.Paid)
		b.today.stripe.Describe(other, standin.Details{ForOrder: b.id})
		b.notify(b.today, b.today.stripe, other)
		b.doubted = time.Now().Before(b.deadline)
	},
	"is-a-row": func(b *buyer) {
		b.today.alipay.Set(b.id, price, standin.Payable)
		b.deadline = time.Now().Add(loadTimeout).Truncate(time.Microsecond)
		b.exec(`INSERT INTO sales (id, provider, trade_no, placed_at) VALUES ($1, 'alipay', $1, $2)`,
			b.id, b.deadline.Add(-30*time.Minute))
		b.waitForDeadline()
		if b.random.IntN(2) == 0 && b.today.alipay.Pay(b.id) {
			b.paid += price
			b.exec(`UPDATE sales SET state = 'paid' WHERE id = $1 AND state = 'open'`, b.id)
		}
	},
}

func (b *buyer) either() market { return []market{b.last, b.today}[b.random.IntN(2)] }

// waitForDeadline returns so close to the deadline, on either side, that the buyer races Lapse.
func (b *buyer) waitForDeadline() {
	time.Sleep(time.Until(b.deadline) + time.Duration(b.random.IntN(700)-300)*time.Millisecond)
}

// send repeats a request after a 503, as a client does, and lets its balancer pick the API anew.
func (b *buyer) send(to market, method, path, body string, headers ...string) {
	reply := to.Do(method, path, body, headers...)
	giveUp := time.Now().Add(rig.Patience)
	for reply.Status == http.StatusServiceUnavailable && time.Now().Before(giveUp) {
		if to.Bin != "" {
			to = b.either()
		}
		reply = to.Do(method, path, body, headers...)
	}
	if reply.Status/100 != 2 && reply.Status != http.StatusConflict {
		b.today.T.Errorf("%s %s: %d %s", method, path, reply.Status, reply.Body)
	}
}

func (b *buyer) exec(statement string, args ...any) {
	if _, err := b.today.DB().ExecContext(b.today.T.Context(), statement, args...); err != nil {
		b.today.T.Error(err)
	}
}

func (b *buyer) create(payment string) {
	b.deadline = time.Now().Add(loadTimeout).Truncate(time.Microsecond)
	b.send(b.either(), http.MethodPost, "/v1/orders", fmt.Sprintf(
		`{"id":%q,"flow":"purchase","deadline":%q,"amount":%d,"currency":"CNY","payment":%s}`,
		b.id, b.deadline.Format(time.RFC3339Nano), price, payment))
}

func (b *buyer) pay(p *standin.Provider, withNotice bool) {
	if !p.Pay(b.id) {
		return
	}
	b.paid += price
	if withNotice {
		b.notify(b.either(), p, b.id)
	}
}

func (b *buyer) notify(to market, p *standin.Provider, name string) {
	body, headers := p.Notice(name, standin.Genuine)
	b.send(to, http.MethodPost, "/v1/providers/"+string(p.Kind)+"/notices", body, headers...)
}

func TestBothReleasesShareALoadAndLoseNothing(t *testing.T) {
	last, today := besideLastRelease(t, rig.Env{"LAPSE_SCAN_INTERVAL": "1s", "LAPSE_RETRY_BACKOFF": "100ms"})
	// The last release starts first, and so has the upstream queue and reads the table.
	lastAPI := last.StartAPI()
	lastConsumer := rig.Healthy(t, last.StartConsumer())
	today.StartAPI()
	todaysConsumer := rig.Healthy(t, today.StartConsumer())

	buyers := playLoad(last, today)
	for name, consumer := range map[string]*testenv.Process{
		"the last release": lastConsumer,
		"today's":          todaysConsumer,
	} {
		if !strings.Contains(consumer.Output(), `"timed out"`) {
			t.Errorf("%s timed no order out, so the load proves too little", name)
		}
	}
	rig.Must(t, lastAPI.Stop())
	rig.Must(t, lastConsumer.Stop())

	today.Upstream(`{"order_id":"last-in-the-queue","action":"create","flow":"purchase","timeout":"1ms"}`)
	today.AwaitStatus("last-in-the-queue", "CANCELLED")
	rig.Eventually(t, "everything to settle", func() bool {
		return today.Count(`SELECT (SELECT count(*) FROM steps) + (SELECT count(*) FROM deferred)
			+ (SELECT count(*) FROM notices)
			+ (SELECT count(*) FROM orders WHERE check_at IS NOT NULL
				OR status = 'WAIT_PAY' AND held_reason IS DISTINCT FROM 'unmatched_payment')
			+ (SELECT count(*) FROM sales WHERE state = 'open')`) == 0
	})
	for _, b := range buyers {
		b.judge()
	}
	today.wantNoDeadLetters()
	today.wantFindings()
}

// playLoad returns once every buyer has done all that they meant to.
func playLoad(last, today market) (buyers []*buyer) {
	t := today.T
	channel := today.Channel()
	rig.Must(t, channel.Confirm(false))
	publish := func(body string) {
		confirm, err := channel.PublishWithDeferredConfirmWithContext(t.Context(), today.Broker.Prefix+".upstream",
			"test", false, false, amqp.Publishing{Body: []byte(body)})
		if err != nil || !confirm.Wait() {
			t.Errorf("the broker did not take %s: %v", body, err)
		}
	}
	var playing sync.WaitGroup
	defer playing.Wait()
	names := slices.Sorted(maps.Keys(habits))
	for i := range loadOrders {
		habit := names[i%len(names)]
		b := &buyer{last: last, today: today, id: fmt.Sprint(habit, "-", i), habit: habit, publish: publish}
		b.random = rand.New(rand.NewPCG(1, uint64(i)))
		buyers = append(buyers, b)
		playing.Go(func() { habits[habit](b) })
		time.Sleep(loadPause)
	}
	return buyers
}

func (b *buyer) judge() {
	m := b.today
	if b.habit == "is-a-row" {
		b.judgeRow()
		return
	}
	o := m.Order(b.id)
	const refunds = `SELECT coalesce(sum(amount), 0) FROM refunds WHERE order_id = $1 AND NOT withdrawn`
	refunded := int64(m.Count(refunds, b.id))
	unmatched := slices.ContainsFunc(o.Payments, func(p ledger.PaymentView) bool {
		return p.Status == ledger.StatusUnmatched
	})
	switch {
	case *o.AmountPaid+refunded != b.paid, (o.Status == "PAID") != (*o.AmountPaid == price):
		m.T.Errorf("%s paid %d, and has %d counted: %s", b.id, b.paid, *o.AmountPaid, m.summary(b.id))
	case b.doubted && (!unmatched || o.HeldReason != expiry.UnmatchedPayment):
		m.T.Errorf("%s has lost its doubt: %s", b.id, m.summary(b.id))
	case b.habit == "pays" && b.paid > 0 && o.Status != "PAID":
		m.T.Errorf("%s timed out, although its provider had the money", b.id)
	}
	b.wantNotEarly()
}

func (b *buyer) judgeRow() {
	m := b.today
	if b.paid == 0 {
		m.want(b.id, "CANCELLED by TIMEOUT row closed/1")
		b.wantNotEarly()
		return
	}
	// A row that was paid before a pass saw it open has no order.
	if m.Do(http.MethodGet, "/v1/orders/"+b.id, "").Status != http.StatusNotFound {
		m.want(b.id, "PAID row paid/0")
	}
}

func (b *buyer) wantNotEarly() {
	const early = `SELECT count(*) FROM history WHERE order_id = $1 AND changed AND action = 'timeout' AND at < $2`
	rig.Equal(b.today.T, "early timeouts of "+b.id, b.today.Count(early, b.id, b.deadline), 0)
}
