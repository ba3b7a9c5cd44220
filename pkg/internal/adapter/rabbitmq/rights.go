package rabbitmq

import (
	"context"
	"errors"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"go.uber.org/zap"
)

// refusalLasts is how long Status tells of a refusal that has not been repeated.
const refusalLasts = time.Minute

type refusal struct {
	text string
	at   time.Time
}

func isRefusal(err error) bool {
	e, ok := errors.AsType[*amqp.Error](err)
	return ok && e.Code == amqp.AccessRefused
}

// noteRefusal logs a right that Lapse's user lacks, and keeps it for Status.
func (b *Broker) noteRefusal(err error) {
	if !isRefusal(err) {
		return
	}
	if b.lastRefusal() == "" {
		b.log.Error("RabbitMQ refused Lapse's user; it needs configure, write and read on Lapse's own names and the subscriptions' queues", zap.Error(err))
	}
	b.refusal.Store(&refusal{err.Error(), time.Now()})
}

func (b *Broker) lastRefusal() string {
	if r := b.refusal.Load(); r != nil && time.Since(r.at) < refusalLasts {
		return r.text
	}
	return ""
}

// sendWithinRights sends a batch. A message for a queue goes through the default
// exchange if it may. That right opens every queue of the virtual host, so a
// careful user lacks it, and the message then goes through an exchange of Lapse's own.
func (p *Publisher) sendWithinRights(ctx context.Context, conn *connection, batch []outgoing) []error {
	toQueue := func(o outgoing) bool { return o.exchange == "" }
	if !p.broker.noDefaultExchange.Load() || !slices.ContainsFunc(batch, toQueue) {
		results := p.send(ctx, conn, batch)
		if !slices.ContainsFunc(batch, toQueue) || !slices.ContainsFunc(results, isRefusal) {
			return results
		}
		p.broker.noDefaultExchange.Store(true)
	}
	direct := exchange{name: p.broker.opts.Prefix + ".queues", kind: amqp.ExchangeDirect}
	var queues []string
	for i := range batch {
		if toQueue(batch[i]) {
			batch[i].exchange, queues = direct.name, append(queues, batch[i].key)
		}
	}
	// Bound again after any failure, since a queue that was deleted has lost its binding.
	for _, name := range slices.Compact(queues) {
		if p.bound[name] {
			continue
		}
		c := &caller{conn: conn}
		err := c.call(func(ch *amqp.Channel) error {
			if err := direct.declare(ch); err != nil {
				return err
			}
			return explain(ch.QueueBind(name, name, direct.name, false, nil), "bind queue", name)
		})
		c.close()
		if p.bound[name] = err == nil; err != nil && !isNotFound(err) {
			return slices.Repeat([]error{unavailable(err)}, len(batch))
		}
	}
	results := p.send(ctx, conn, batch)
	if errors.Join(results...) != nil {
		clear(p.bound)
	}
	return results
}
