package rabbitmq

import (
	"context"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/lapse/lapse/pkg/internal/message"
)

// confirmChannel is a channel in confirm mode. It carries one batch of messages at a time,
// so every returned message that it has belongs to that batch.
type confirmChannel struct {
	conn    *connection
	amqp    *amqp.Channel
	returns chan amqp.Return
	closes  chan *amqp.Error
	// overdue means that confirms are still outstanding, and the channel must not be used again.
	overdue bool
}

func openConfirmChannel(conn *connection) (*confirmChannel, error) {
	c := &caller{conn: conn}
	if err := c.call(func(ch *amqp.Channel) error { return ch.Confirm(false) }); err != nil {
		return nil, err
	}
	return &confirmChannel{
		conn:    conn,
		amqp:    c.channel,
		returns: c.channel.NotifyReturn(make(chan amqp.Return, maxInFlight)),
		closes:  c.channel.NotifyClose(make(chan *amqp.Error, 1)),
	}, nil
}

// send publishes at most maxInFlight messages and fills in their results.
// It returns an error if no more should be sent.
func (c *confirmChannel) send(ctx context.Context, batch []outgoing, results []error) error {
	confirms := make([]*amqp.DeferredConfirmation, len(batch))
	cause := c.conn.withinLimit(confirmTimeout, func() (err error) {
		for i := range batch {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			m := &batch[i]
			results[i] = m.validate()
			if results[i] != nil {
				continue
			}
			confirms[i], err = c.amqp.PublishWithDeferredConfirm(m.exchange, m.key, m.mandatory, false, m.content)
			if err != nil {
				return err
			}
		}
		return nil
	})
	c.overdue = !awaitConfirms(confirms)
	if c.overdue {
		cause = errUnconfirmed
	}
	closed := c.amqp.IsClosed()
	if closed {
		cause = c.closeCause()
	}

	var failure error
	if cause != nil {
		failure = unavailable(cause)
	}
	for i, confirm := range confirms {
		switch {
		case results[i] != nil: // It was not valid.
		case confirm == nil: // It was not published.
			results[i] = failure
		case confirm.Acked():
		case closed || c.overdue:
			// The library nacks whatever is pending when a channel closes. That is not a refusal by the broker.
			results[i] = failure
		default:
			results[i] = message.ErrRefused
		}
	}
	// A return comes before its confirm, so returns are read last.
	c.markReturned(batch, results)
	return cause
}

// awaitConfirms reports whether every message was acked or nacked in time.
func awaitConfirms(confirms []*amqp.DeferredConfirmation) bool {
	deadline := time.NewTimer(confirmTimeout)
	defer deadline.Stop()
	for _, confirm := range confirms {
		if confirm == nil {
			continue
		}
		select {
		case <-confirm.Done():
		case <-deadline.C:
			return false
		}
	}
	return true
}

func (c *confirmChannel) closeCause() error {
	select {
	case cause := <-c.closes:
		if cause != nil {
			return cause
		}
	case <-c.conn.lost():
	}
	return amqp.ErrClosed
}

// markReturned fails each mandatory message that has the address and id of a returned one. A return carries
// no sequence number, so two messages that are alike both fail. The cost is that one of them is sent twice.
func (c *confirmChannel) markReturned(batch []outgoing, results []error) {
	if len(c.returns) == 0 {
		return
	}
	type identity struct{ exchange, key, id string }
	returned := make(map[identity]bool)
	for range len(c.returns) {
		r := <-c.returns
		returned[identity{r.Exchange, r.RoutingKey, r.MessageId}] = true
	}
	for i := range batch {
		m := &batch[i]
		if results[i] == nil && m.mandatory && returned[identity{m.exchange, m.key, m.content.MessageId}] {
			results[i] = message.ErrReturned
		}
	}
}
