package main

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	// More drains a burst no faster, and makes a steady load later.
	handPrefetch = 200
	// The broker counts a delay from its receipt of the message, so one sent for the deadline comes late.
	handEarly  = 900 * time.Millisecond
	handWindow = 500
)

func handSettings(plugin bool) string {
	delay := "one TTL queue"
	if plugin {
		delay = "the delayed-message plugin"
	}
	return fmt.Sprintf("%s, a classic queue, prefetch %d with as many workers, %d connections, messages due %s early",
		delay, handPrefetch, peerConns, handEarly)
}

// handWritten is the usual design: one delayed message and one statement an order.
type handWritten struct {
	*shop
	url        string
	plugin     bool
	delay, due string
	consumer   *broker
	workers    sync.WaitGroup
	stop       context.CancelFunc
}

func openHandWritten(ctx context.Context, db *database, to *subscriber, url string, plugin bool) (entrant, error) {
	s, err := openShop(ctx, db, to, peerConns)
	if err != nil {
		return nil, err
	}
	name := "bench-" + newTag()
	h := &handWritten{shop: s, url: url, plugin: plugin, delay: name + ".delay", due: name + ".due"}
	ctx, h.stop = context.WithCancel(ctx)
	if err := h.start(ctx); err != nil {
		h.close(ctx)
		return nil, err
	}
	return h, nil
}

func (h *handWritten) declare() error {
	if _, err := h.consumer.QueueDeclare(h.due, true, false, false, false, nil); err != nil {
		return err
	}
	if !h.plugin {
		_, err := h.consumer.QueueDeclare(h.delay, true, false, false, false,
			amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": h.due})
		return err
	}
	err := h.consumer.ExchangeDeclare(h.delay, "x-delayed-message",
		true, false, false, false, amqp.Table{"x-delayed-type": "fanout"})
	if err != nil {
		return err
	}
	return h.consumer.QueueBind(h.due, "", h.delay, false, nil)
}

func (h *handWritten) start(ctx context.Context) (err error) {
	h.consumer, err = dialBroker(h.url)
	if err != nil {
		return err
	}
	if err := h.declare(); err != nil {
		return err
	}
	if err := h.consumer.Qos(handPrefetch, 0, false); err != nil {
		return err
	}
	deliveries, err := h.consumer.Consume(h.due, "", false, false, false, false, nil)
	if err != nil {
		return err
	}
	for range handPrefetch {
		h.workers.Go(func() {
			for d := range deliveries {
				if err := h.handle(ctx, &d); err != nil {
					h.fail(err)
				}
			}
		})
	}
	return nil
}

func (h *handWritten) handle(ctx context.Context, d *amqp.Delivery) error {
	deadline, err := strconv.ParseInt(string(d.Body), 10, 64)
	if err != nil {
		return err
	}
	if err := h.timeOut(ctx, job{OrderID: d.MessageId, Deadline: deadline}); err != nil {
		return err
	}
	return d.Ack(false)
}

func (h *handWritten) load(ctx context.Context, s schedule) error {
	if err := h.insertOrders(ctx, s); err != nil {
		return err
	}
	exchange := ""
	key := h.delay
	if h.plugin {
		exchange = h.delay
		key = ""
	}
	return publishAll(ctx, h.url, exchange, key, s.orders, handWindow, func(i int) amqp.Publishing {
		j := s.job(i)
		m := amqp.Publishing{MessageId: j.OrderID, Body: strconv.AppendInt(nil, j.Deadline, 10)}
		delay := max(time.Until(s.deadline(i))-handEarly, 0).Milliseconds()
		if h.plugin {
			m.Headers = amqp.Table{"x-delay": delay}
		} else {
			m.Expiration = strconv.FormatInt(delay, 10)
		}
		return m
	})
}

func (h *handWritten) close(context.Context) {
	h.stop()
	if h.consumer != nil {
		h.consumer.close()
	}
	h.workers.Wait()
	deleteTopology(h.url, []string{h.due, h.delay}, []string{h.delay})
	h.disconnect()
}
