package rabbitmq

import (
	"errors"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/lapse/lapse/pkg/internal/message"
)

// envelope is the message.Envelope of an AMQP delivery.
type envelope struct{ raw *amqp.Delivery }

func newDelivery(raw *amqp.Delivery) message.Delivery {
	return message.Delivery{
		Exchange:    raw.Exchange,
		RoutingKey:  raw.RoutingKey,
		ID:          raw.MessageId,
		Type:        raw.Type,
		Redelivered: raw.Redelivered,
		Body:        raw.Body,
		Envelope:    envelope{raw},
	}
}

func (e envelope) Ack() error { return e.ack(false) }

// AckThrough acknowledges the message and all earlier ones of its subscription.
func (*Link) AckThrough(d message.Delivery) error {
	e, ok := d.Envelope.(envelope)
	if !ok {
		return errors.New("the message did not come from RabbitMQ")
	}
	return e.ack(true)
}

func (e envelope) ack(multiple bool) error {
	if err := e.raw.Ack(multiple); err != nil {
		return unavailable(err)
	}
	return nil
}
