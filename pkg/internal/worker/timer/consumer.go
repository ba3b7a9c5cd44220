package timer

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/loop"
	"github.com/lapse/lapse/pkg/internal/message"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/wakeup"
)

const (
	prefetch = 1000
	// tooEarly is how far ahead of its time a message must arrive to be published again, and not kept.
	tooEarly = 2*earlyBy + 500*time.Millisecond
	// maxUnacked is how long a message is kept while its timers cannot be fired.
	maxUnacked = 10 * time.Second
	// republishAtOnce is small, so that firing is not kept waiting.
	republishAtOnce = 50
)

// Consumer turns timer messages into timeouts.
//
// A message is only a wake-up. While the consumer has any that it has not acked, it sleeps
// until the earliest timer in the database and fires all that is due. It acks a message
// once no timer is left up to the time Last in that message. Losing, repeating or
// hastening a message therefore changes nothing but how soon a timeout happens.
type Consumer struct {
	*Firer
	Publisher *Publisher
}

// Run consumes until ctx ends.
func (c *Consumer) Run(ctx context.Context) {
	c.Publisher.carrier.Receive(ctx, prefetch, func(ctx context.Context, deliveries <-chan message.Delivery) {
		s := session{scheduler: scheduler{Firer: c.Firer}, publisher: c.Publisher}
		s.run(ctx, deliveries)
	})
}

// session is one subscription and its unacked messages.
type session struct {
	scheduler
	publisher *Publisher
	unacked   []*timerMessage
}

type timerMessage struct {
	delivery message.Delivery
	wakeup   wakeup.Wakeup
	// unreadable, if not nil, says why the message must become a dead letter.
	unreadable error
	receivedAt time.Time
	acked      bool
}

// ack ignores a failure. That means that the subscription is ending, and the message comes again.
func (m *timerMessage) ack() {
	_ = m.delivery.Ack()
	m.acked = true
}

func (s *session) run(ctx context.Context, deliveries <-chan message.Delivery) {
	failures := loop.FailureLog{Log: s.Log, What: "firing timers"}
	alarm := time.NewTimer(0)
	defer alarm.Stop()
	for {
		select {
		case d := <-deliveries:
			s.add(d)
		case <-alarm.C:
		case <-ctx.Done():
			return
		}
		for range len(deliveries) {
			s.add(<-deliveries)
		}
		if len(s.unacked) == 0 {
			continue
		}
		// In an outage of the database the messages are kept. Requeued, they would only come straight back.
		result, err := s.step(ctx)
		if err == nil {
			err = s.ackOrRepublish(ctx, result.now, result.earliest)
		}
		s.unacked = slices.DeleteFunc(s.unacked, func(m *timerMessage) bool { return m.acked })
		if ctx.Err() != nil {
			return
		}
		failures.Report(err)
		alarm.Reset(result.againAt.Sub(s.DB.Now()))
	}
}

func (s *session) add(d message.Delivery) {
	m := &timerMessage{delivery: d, receivedAt: time.Now()}
	m.unreadable = json.Unmarshal(d.Body, &m.wakeup)
	if m.unreadable == nil && m.wakeup.First.IsZero() {
		m.unreadable = errors.New("first: is missing")
	}
	s.unacked = append(s.unacked, m)
}

// ackOrRepublish acks the messages whose timers have all fired, and publishes again those that should not
// be kept. earliest is the time of the earliest timer in the database, or zero for none.
func (s *session) ackOrRepublish(ctx context.Context, now, earliest time.Time) (err error) {
	var toRepublish []*timerMessage
	for _, m := range s.unacked {
		last := m.wakeup.Last
		switch {
		case m.unreadable != nil:
			err = errors.Join(err, s.deadLetter(ctx, m))
		case !last.After(now) && !isDue(earliest, last):
			m.ack()
		case m.wakeup.First.Sub(now) > tooEarly || time.Since(m.receivedAt) > maxUnacked:
			toRepublish = append(toRepublish, m)
		}
	}
	return errors.Join(err, s.republish(ctx, toRepublish))
}

// republish publishes the first few messages afresh, with the orders that still need them.
func (s *session) republish(ctx context.Context, messages []*timerMessage) error {
	var (
		needed  []*timerMessage
		wakeups []wakeup.Wakeup
	)
	for _, m := range messages[:min(len(messages), republishAtOnce)] {
		w := m.wakeup
		ids, err := s.DB.Timers.StillWaking(ctx, w.OrderIDs, w.Last)
		switch {
		case err != nil && postgres.Classify(err) == postgres.BadData:
			m.unreadable = err
		case err != nil:
			return err
		case len(ids) == 0:
			m.ack()
		default:
			w.OrderIDs = ids
			needed = append(needed, m)
			wakeups = append(wakeups, w)
		}
	}
	if len(needed) == 0 {
		return nil
	}
	// If the broker does not take the new message, the old one stays unacked, and still wakes this consumer on time.
	for i, err := range s.publisher.send(ctx, wakeups, time.Second) {
		if err == nil {
			needed[i].ack()
		}
	}
	return nil
}

// deadLetter stores an unreadable message, and then acks it.
func (s *session) deadLetter(ctx context.Context, m *timerMessage) error {
	d := m.delivery
	letter := api.DeadLetter{
		Kind:        api.KindTimer,
		Reason:      string(order.Malformed),
		Error:       "not a timer message: " + m.unreadable.Error(),
		Attempts:    1,
		Exchange:    d.Exchange,
		RoutingKey:  d.RoutingKey,
		MessageID:   d.ID,
		Headers:     d.Headers(),
		Body:        d.Body,
		MaybeStored: d.Redelivered,
	}
	if err := s.DB.Letters.Add(ctx, []api.DeadLetter{letter}); err != nil {
		return err
	}
	m.ack()
	return nil
}
