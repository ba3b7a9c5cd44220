package rabbitmq

import (
	"context"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/lapse/lapse/pkg/internal/message"
)

// Timers carries delayed messages to the timers queue.
type Timers struct {
	*Broker
	out *Publisher
}

// Timers returns a new Timers. Keep it, as one keeps a Publisher.
func (b *Broker) Timers() Timers { return Timers{b, b.Publisher()} }

// Send is Publisher.PublishDelayed.
func (t Timers) Send(ctx context.Context, messages []message.Delayed) []error {
	return t.out.PublishDelayed(ctx, messages)
}

// Receive is Consume for the timers queue.
func (t Timers) Receive(ctx context.Context, prefetch int, handle message.Handler) {
	t.Consume(ctx, t.Names().Timers, prefetch, handle)
}

// Dead is the queue of what the broker has given up on.
type Dead struct{ *Broker }

// Receive is Consume for that queue.
func (d Dead) Receive(ctx context.Context, prefetch int, handle message.Handler) {
	d.Consume(ctx, d.Names().Dead, prefetch, handle)
}

// IsTimers reports whether a queue that Death names is the timers queue.
func (d Dead) IsTimers(queue string) bool { return queue == d.Names().Timers }

// Upstream is the queue of other services' events.
type Upstream struct {
	*Broker
	out *Publisher
	// turn holds the channel that counts messages, while nobody is using it.
	turn chan *caller
}

// Upstream returns a new Upstream. Keep it, as one keeps a Publisher.
func (b *Broker) Upstream() Upstream {
	u := Upstream{b, b.Publisher(), make(chan *caller, 1)}
	u.turn <- new(caller)
	return u
}

// Receive is Consume for the upstream queue.
func (u Upstream) Receive(ctx context.Context, prefetch int, handle message.Handler) {
	u.Consume(ctx, u.Names().Upstream, prefetch, handle)
}

// Send puts a message of Lapse's own into the queue.
func (u Upstream) Send(ctx context.Context, m message.Outgoing) error {
	m.RoutingKey, m.Mandatory = u.Names().Upstream, true
	return u.out.Publish(ctx, []message.Outgoing{m})[0]
}

// Drained reports whether every message in the queue, and every one that the
// broker has dead-lettered, has been handed to a consumer.
func (u Upstream) Drained(ctx context.Context) (bool, error) {
	s := u.session.Load()
	if !s.live() || s.conn.isBlocked() {
		return false, unavailable(errDisconnected)
	}
	var c *caller
	select {
	case c = <-u.turn:
	case <-ctx.Done():
		return false, unavailable(ctx.Err())
	}
	if c.conn != s.conn {
		c = &caller{conn: s.conn}
	}
	var events, dead amqp.Queue
	done := make(chan error, 1)
	go func() { // a call cannot be interrupted
		done <- c.call(func(ch *amqp.Channel) (err error) {
			if events, err = ch.QueueDeclarePassive(u.Names().Upstream, true, false, false, false, nil); err == nil {
				dead, err = ch.QueueDeclarePassive(u.Names().Dead, true, false, false, false, nil)
			}
			return err
		})
		u.turn <- c
	}()
	select {
	case err := <-done:
		if err != nil {
			u.noteRefusal(err)
			return false, unavailable(err)
		}
		// A quorum queue that cannot reach its leader counts no messages, and no consumers either.
		return events.Messages == 0 && events.Consumers > 0 && dead.Messages == 0, nil
	case <-ctx.Done():
		return false, unavailable(ctx.Err())
	}
}
