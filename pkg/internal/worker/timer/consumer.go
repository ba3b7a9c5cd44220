package timer

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/lapse/lapse/pkg/internal/message"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/loop"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/wakeup"
)

const (
	prefetch = 1000
	// tooEarly is how far ahead of its time a message is sent back, not kept.
	tooEarly = 2*lead + 500*time.Millisecond
	// maxHold is how long a message is kept while its timers cannot be fired.
	maxHold = 10 * time.Second
)

// Consumer turns timer messages into timeouts.
//
// A message is only a wake-up. While the consumer holds any, it sleeps until the
// earliest timer in the database and fires all that is due; it acks a message
// once no timer up to that message's last is left. Losing, repeating or
// hastening a message therefore changes nothing but how soon a timeout happens.
type Consumer struct {
	*Firer
	Publisher *Publisher
}

// Run consumes until ctx ends.
func (c *Consumer) Run(ctx context.Context) {
	c.Publisher.carrier.Receive(ctx, prefetch, func(ctx context.Context, deliveries <-chan message.Delivery) {
		(&session{scheduler: scheduler{Firer: c.Firer}, publisher: c.Publisher}).run(ctx, deliveries)
	})
}

// session is one subscription and its unacked messages.
type session struct {
	scheduler
	publisher *Publisher
	held      []*heldMessage
}

type heldMessage struct {
	delivery   message.Delivery
	wakeup     wakeup.Wakeup
	unreadable error
	received   time.Time
	acked      bool
}

func (s *session) run(ctx context.Context, deliveries <-chan message.Delivery) {
	failures := loop.FailureLog{Log: s.Log, What: "firing timers"}
	alarm := time.NewTimer(0)
	defer alarm.Stop()
	for {
		select {
		case d := <-deliveries:
			s.admit(d)
		case <-alarm.C:
		case <-ctx.Done():
			return
		}
		for range len(deliveries) {
			s.admit(<-deliveries)
		}
		if len(s.held) == 0 {
			continue
		}
		l, err := s.step(ctx)
		if err == nil {
			err = s.settle(ctx, l.now, l.next)
		}
		s.held = slices.DeleteFunc(s.held, func(m *heldMessage) bool { return m.acked })
		if ctx.Err() != nil {
			return
		}
		// In an outage the messages are kept: requeueing would only spin them.
		failures.Report(err)
		alarm.Reset(l.wakeAt.Sub(s.DB.Now()))
	}
}

func (s *session) admit(d message.Delivery) {
	m := &heldMessage{delivery: d, received: time.Now()}
	if m.unreadable = json.Unmarshal(d.Body, &m.wakeup); m.unreadable == nil && m.wakeup.First.IsZero() {
		m.unreadable = errors.New("first: is missing")
	}
	s.held = append(s.held, m)
}

// settle acks the messages whose time is over, and sends back those that should not be kept.
func (s *session) settle(ctx context.Context, now, next time.Time) (err error) {
	var back []*heldMessage
	for _, m := range s.held {
		switch last := m.wakeup.Last; {
		case m.unreadable != nil:
			err = errors.Join(err, s.bury(ctx, m))
		case !last.After(now) && (next.IsZero() || last.Before(next)):
			m.ack()
		case m.wakeup.First.Sub(now) > tooEarly || time.Since(m.received) > maxHold:
			back = append(back, m)
		}
	}
	return errors.Join(err, s.sendBack(ctx, back))
}

// A failed ack means that the subscription is ending; the message comes again.
func (m *heldMessage) ack() { _, m.acked = m.delivery.Ack(), true }

// sendBack publishes messages afresh, with the orders that still need them.
func (s *session) sendBack(ctx context.Context, messages []*heldMessage) error {
	var (
		needed  []*heldMessage
		wakeups []wakeup.Wakeup
	)
	// A few at a time, so that firing is not kept waiting.
	for _, m := range messages[:min(len(messages), 50)] {
		w := m.wakeup
		var err error
		switch w.OrderIDs, err = s.DB.Timers.StillWaking(ctx, w.OrderIDs, w.Last); {
		case err != nil && postgres.Classify(err) == postgres.BadData:
			m.unreadable = err
		case err != nil:
			return err
		case len(w.OrderIDs) == 0:
			m.ack()
		default:
			needed, wakeups = append(needed, m), append(wakeups, w)
		}
	}
	if len(needed) == 0 {
		return nil
	}
	// One that the broker does not take stays held, and still wakes us on time.
	for i, err := range s.publisher.send(ctx, wakeups, time.Second) {
		if err == nil {
			needed[i].ack()
		}
	}
	return nil
}

func (s *session) bury(ctx context.Context, m *heldMessage) error {
	d := m.delivery
	err := s.DB.Letters.Add(ctx, []api.DeadLetter{{
		Kind: api.KindTimer, Reason: string(order.Malformed), Error: "not a timer message: " + m.unreadable.Error(), Attempts: 1,
		Exchange: d.Exchange, RoutingKey: d.RoutingKey, MessageID: d.ID, Headers: d.Headers(), Body: d.Body, MaybeStored: d.Redelivered,
	}})
	if err == nil {
		m.ack()
	}
	return err
}
