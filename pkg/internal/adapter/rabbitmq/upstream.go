package rabbitmq

import (
	"context"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/lapse/lapse/pkg/internal/message"
)

// Upstream is the queue of other services' events.
type Upstream struct {
	*Link
	publisher *Publisher
	// idleCaller has the caller that counts messages, while no call of Drained is using it.
	idleCaller chan *caller
}

// Upstream returns a new Upstream. Keep it: its channels last as long as the connection.
func (l *Link) Upstream() Upstream {
	u := Upstream{Link: l, publisher: l.Publisher(), idleCaller: make(chan *caller, 1)}
	u.idleCaller <- new(caller)
	return u
}

// Receive is Consume for the upstream queue.
func (u Upstream) Receive(ctx context.Context, prefetch int, handle message.Handler) {
	u.Consume(ctx, u.Names().Upstream, prefetch, handle)
}

// Send puts a message of Lapse's own into the queue.
func (u Upstream) Send(ctx context.Context, m message.Outgoing) error {
	m.RoutingKey = u.Names().Upstream
	m.Mandatory = true
	return u.publisher.Publish(ctx, []message.Outgoing{m})[0]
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
	case c = <-u.idleCaller:
	case <-ctx.Done():
		return false, unavailable(ctx.Err())
	}
	if c.conn != s.conn {
		c = &caller{conn: s.conn}
	}

	// A call cannot be interrupted, so it runs apart from this function.
	var drained bool
	done := make(chan error, 1)
	go func() {
		done <- c.call(func(ch *amqp.Channel) (err error) {
			drained, err = u.isDrained(ch)
			return err
		})
		u.idleCaller <- c
	}()
	select {
	case err := <-done:
		if err != nil {
			u.noteRefusal(err)
			return false, unavailable(err)
		}
		return drained, nil
	case <-ctx.Done():
		return false, unavailable(ctx.Err())
	}
}

func (u Upstream) isDrained(ch *amqp.Channel) (bool, error) {
	events, err := ch.QueueDeclarePassive(u.Names().Upstream, true, false, false, false, nil)
	if err != nil {
		return false, err
	}
	dead, err := ch.QueueDeclarePassive(u.Names().Dead, true, false, false, false, nil)
	if err != nil {
		return false, err
	}
	// A quorum queue that cannot reach its leader counts no messages, and no consumers either.
	return events.Messages == 0 && events.Consumers > 0 && dead.Messages == 0, nil
}
