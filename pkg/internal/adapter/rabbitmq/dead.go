package rabbitmq

import (
	"context"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/lapse/lapse/pkg/internal/message"
)

// DeadQueue is the queue of the messages that the broker has dead-lettered.
type DeadQueue struct{ *Link }

// Receive is Consume for that queue.
func (q DeadQueue) Receive(ctx context.Context, prefetch int, handle message.Handler) {
	q.Consume(ctx, q.Names().Dead, prefetch, handle)
}

// IsTimers reports whether a queue that Death names is the timers queue.
func (q DeadQueue) IsTimers(queue string) bool { return queue == q.Names().Timers }

// Death describes the last time that the broker dead-lettered the message. It is zero if that never happened.
func (DeadQueue) Death(d message.Delivery) message.Death {
	e, ok := d.Envelope.(envelope)
	if !ok {
		return message.Death{}
	}
	deaths, _ := e.raw.Headers["x-death"].([]any)
	if len(deaths) == 0 {
		return message.Death{}
	}
	latest, _ := deaths[0].(amqp.Table)
	death := message.Death{
		Queue:    text(latest["queue"]),
		Reason:   text(latest["reason"]),
		Exchange: text(latest["exchange"]),
	}
	keys, _ := latest["routing-keys"].([]any)
	if len(keys) > 0 {
		death.RoutingKey = text(keys[0])
	}
	return death
}
