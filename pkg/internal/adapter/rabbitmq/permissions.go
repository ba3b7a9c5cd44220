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

// noteRefusal logs a permission that Lapse's user lacks, and keeps it for Status. It ignores any other error.
func (l *Link) noteRefusal(err error) {
	if !isAccessRefused(err) {
		return
	}
	if l.lastRefusal() == "" {
		l.log.Error("RabbitMQ refused Lapse's user; "+
			"it needs configure, write and read on Lapse's own names and the subscriptions' queues", zap.Error(err))
	}
	l.refusal.Store(&refusal{text: err.Error(), at: time.Now()})
}

func (l *Link) lastRefusal() string {
	r := l.refusal.Load()
	if r == nil || time.Since(r.at) >= refusalLasts {
		return ""
	}
	return r.text
}

// sendAsPermitted sends a batch. A message for a queue goes through the default exchange if Lapse's user may
// write to it. That permission opens every queue of the virtual host, so a careful administrator withholds it.
// The message then goes through an exchange of Lapse's own.
func (p *Publisher) sendAsPermitted(ctx context.Context, conn *connection, batch []outgoing) []error {
	if !slices.ContainsFunc(batch, outgoing.usesDefaultExchange) {
		return p.send(ctx, conn, batch)
	}
	if !p.link.noDefaultExchange.Load() {
		results := p.send(ctx, conn, batch)
		if !slices.ContainsFunc(results, isAccessRefused) {
			return results
		}
		p.link.noDefaultExchange.Store(true)
	}
	return p.sendThroughOwnExchange(ctx, conn, batch)
}

func (o outgoing) usesDefaultExchange() bool { return o.exchange == "" }

func (p *Publisher) sendThroughOwnExchange(ctx context.Context, conn *connection, batch []outgoing) []error {
	own := exchange{name: p.link.opts.Prefix + ".queues", kind: amqp.ExchangeDirect}
	var queues []string
	for i := range batch {
		if batch[i].usesDefaultExchange() {
			batch[i].exchange = own.name
			queues = append(queues, batch[i].key)
		}
	}
	for _, name := range slices.Compact(queues) {
		if p.bound[name] {
			continue
		}
		err := bindByName(conn, own, name)
		p.bound[name] = err == nil
		if err != nil && !isNotFound(err) {
			return slices.Repeat([]error{unavailable(err)}, len(batch))
		}
	}
	results := p.send(ctx, conn, batch)
	if errors.Join(results...) != nil {
		// A queue may have been deleted, and its binding with it. The next batch binds again.
		clear(p.bound)
	}
	return results
}

// bindByName declares an exchange, and binds a queue to it with the queue's name as the key.
func bindByName(conn *connection, to exchange, queueName string) error {
	c := &caller{conn: conn}
	defer c.close()
	return c.call(func(ch *amqp.Channel) error {
		if err := to.declare(ch); err != nil {
			return err
		}
		return describeFailure(ch.QueueBind(queueName, queueName, to.name, false, nil), "bind queue", queueName)
	})
}
