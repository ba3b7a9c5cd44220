package main

import (
	"context"
	"errors"
	"log"

	amqp "github.com/rabbitmq/amqp091-go"
)

// broker is a connection with one channel.
type broker struct {
	*amqp.Channel
	conn *amqp.Connection
}

func dialBroker(url string) (*broker, error) {
	conn, err := amqp.Dial(url)
	if err != nil {
		return nil, err
	}
	channel, err := conn.Channel()
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return &broker{Channel: channel, conn: conn}, nil
}

func (b *broker) close() { _ = b.conn.Close() }

// publishAll sends n persistent messages in order, with at most window of them unconfirmed.
func publishAll(
	ctx context.Context, url, exchange, key string, n, window int, message func(i int) amqp.Publishing,
) error {
	b, err := dialBroker(url)
	if err != nil {
		return err
	}
	defer b.close()
	if err := b.Confirm(false); err != nil {
		return err
	}
	pending := make([]*amqp.DeferredConfirmation, window)
	for i := range n + window {
		if i >= window {
			acked, err := pending[i%window].WaitContext(ctx)
			if err != nil {
				return err
			}
			if !acked {
				return errors.New("the broker refused a message")
			}
		}
		if i < n {
			m := message(i)
			m.DeliveryMode = amqp.Persistent
			pending[i%window], err = b.PublishWithDeferredConfirm(exchange, key, false, false, m)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// deleteTopology removes queues and exchanges, whether or not they exist.
func deleteTopology(url string, queues, exchanges []string) {
	b, err := dialBroker(url)
	if err == nil {
		defer b.close()
		for _, name := range exchanges {
			err = errors.Join(err, b.ExchangeDelete(name, false, false))
		}
		for _, name := range queues {
			_, deleteErr := b.QueueDelete(name, false, false, false)
			err = errors.Join(err, deleteErr)
		}
	}
	if err != nil {
		log.Printf("queues such as %s were left behind: %v", queues[0], err)
	}
}
