package timer

import (
	"context"
	"encoding/json"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/dev/core"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/installation"
	"github.com/lapse/lapse/pkg/internal/message"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/scalar"
	"github.com/lapse/lapse/pkg/internal/wakeup"
)

// scripted is a Carrier that fails and delivers when the test says, as no broker can be made to.
type scripted struct {
	refusal    error
	sent       chan message.Delayed
	deliveries chan message.Delivery
}

func (s *scripted) Send(_ context.Context, messages []message.Delayed) (results []error) {
	for _, m := range messages {
		results = append(results, s.refusal)
		if s.refusal == nil {
			s.sent <- m
		}
	}
	return results
}

func (s *scripted) Receive(ctx context.Context, _ int, handle message.Handler) {
	handle(ctx, s.deliveries)
}

func (*scripted) Status() message.Status { return message.Status{Connected: true} }

type envelope struct{ acked atomic.Bool }

func (e *envelope) Ack() error         { e.acked.Store(true); return nil }
func (*envelope) Header(string) string { return "" }
func (*envelope) Headers() []byte      { return []byte("{}") }

// deliver hands a consumer a message, and waits for its ack.
func (s *scripted) deliver(t *testing.T, body []byte) {
	t.Helper()
	var e envelope
	s.deliveries <- message.Delivery{Body: body, Envelope: &e}
	rig.Eventually(t, "the ack", e.acked.Load)
}

// wantSent takes the one message that was sent, for orders whose deadline is a while away.
func (s *scripted) wantSent(t *testing.T, toDeadline time.Duration, ids ...string) []byte {
	t.Helper()
	delay := toDeadline - time.Minute // the reminder comes first
	if len(s.sent) != 1 {
		t.Fatalf("%d messages were sent, want 1", len(s.sent))
	}
	var w wakeup.Wakeup
	m := <-s.sent
	rig.Must(t, json.Unmarshal(m.Body, &w))
	rig.Equal(t, "the orders named", w.OrderIDs, ids)
	if m.Delay > delay-earlyBy || m.Delay < delay-time.Minute {
		t.Errorf("the delay is %s, want a little under %s", m.Delay, delay)
	}
	return m.Body
}

func withCarrier(t *testing.T) (*core.Core, *scripted, *Publisher) {
	c := core.New(t, installation.Part{PartID: installation.PartID{Kind: installation.PartBroker}})
	carrier := &scripted{sent: make(chan message.Delayed, 10), deliveries: make(chan message.Delivery, 1)}
	return c, carrier, NewPublisher(c.DB, carrier, core.Horizon, c.Metrics)
}

func promote(t *testing.T, p *Publisher) {
	t.Helper()
	_, err := p.Promote(t.Context())
	rig.Must(t, err)
}

func TestAFarTimerIsPublishedWhenItComesWithinTheHorizon(t *testing.T) {
	c, carrier, p := withCarrier(t)
	c.Apply("far", order.Create{Flow: "purchase", Timing: order.Timing{Timeout: scalar.Duration(24 * time.Hour)}})
	c.Move(22 * time.Hour)
	promote(t, p)
	rig.Equal(t, "messages sent", len(carrier.sent), 0)
	c.Move(70 * time.Minute)
	promote(t, p)
	carrier.wantSent(t, 50*time.Minute, "far")
}

func TestATimerIsKeptUntilConfirmedAndSentAgainToAnEmptiedCarrier(t *testing.T) {
	c, carrier, p := withCarrier(t)
	c.Create("o")
	carrier.refusal = message.ErrUnavailable
	if _, err := p.Promote(t.Context()); err == nil {
		t.Fatal("the carrier's failure was not reported")
	}
	carrier.refusal = nil
	c.Move(10 * time.Minute)
	promote(t, p)
	carrier.wantSent(t, 20*time.Minute, "o")

	c.Move(10 * time.Minute)
	promote(t, p)
	rig.Equal(t, "messages sent after the confirm", len(carrier.sent), 0)
	p.Emptied()
	promote(t, p)
	carrier.wantSent(t, 10*time.Minute, "o")
}

func TestAMessageThatComesEarlyGoesBackWithTheOrdersThatStillNeedIt(t *testing.T) {
	c, carrier, p := withCarrier(t)
	deadline := c.DB.Now().Add(30 * time.Minute)
	for _, id := range []string{"paid", "unpaid"} {
		c.Apply(id, order.Create{Flow: "purchase", Timing: order.Timing{Deadline: deadline}})
	}
	promote(t, p)
	body := carrier.wantSent(t, 30*time.Minute, "paid", "unpaid")
	c.Go((&Consumer{Firer: newFirer(c), Publisher: p}).Run)

	c.Apply("paid", order.Action{Name: "pay"})
	c.Move(20 * time.Minute)
	carrier.deliver(t, body)
	body = carrier.wantSent(t, 10*time.Minute, "unpaid")
	c.Want("paid=PAID unpaid=WAIT_PAY", core.Orders)

	c.Move(10 * time.Minute)
	for range 2 { // a repeat changes nothing
		carrier.deliver(t, body)
		c.Want("paid=PAID/2 unpaid=CANCELLED/2", `SELECT id || '=' || status || '/' || version FROM orders`)
	}
	rig.Equal(t, "messages sent at the deadline", len(carrier.sent), 0)
}

func TestAnUnreadableMessageIsStoredBeforeItsAck(t *testing.T) {
	c, carrier, p := withCarrier(t)
	c.Go((&Consumer{Firer: newFirer(c), Publisher: p}).Run)
	carrier.deliver(t, []byte(`{"order_ids":["o"]}`))
	c.Want("timer/malformed/1", core.DeadLetters)
}
