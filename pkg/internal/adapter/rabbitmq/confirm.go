package rabbitmq

import (
	"context"
	"time"

	"github.com/lapse/lapse/pkg/internal/message"

	amqp "github.com/rabbitmq/amqp091-go"
)

// confirmChannel is a channel in confirm mode. It carries one window of messages at a time,
// so every return that it holds belongs to that window.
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
		returns: c.channel.NotifyReturn(make(chan amqp.Return, window)),
		closes:  c.channel.NotifyClose(make(chan *amqp.Error, 1)),
	}, nil
}

// send publishes at most a window of messages and fills in their results.
// It returns an error if no more should be sent.
func (c *confirmChannel) send(ctx context.Context, batch []outgoing, results []error) error {
	confirms := make([]*amqp.DeferredConfirmation, len(batch))
	cause := c.conn.bounded(confirmTimeout, func() (err error) {
		for i := range batch {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			m := &batch[i]
			if results[i] = m.validate(); results[i] != nil {
				continue
			}
			if confirms[i], err = c.amqp.PublishWithDeferredConfirm(m.exchange, m.key, m.mandatory, false, m.content); err != nil {
				return err
			}
		}
		return nil
	})
	if c.overdue = !c.await(confirms); c.overdue {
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
		case results[i] != nil:
		case confirm == nil:
			results[i] = failure
		case confirm.Acked():
		case closed || c.overdue:
			// The library nacks whatever is pending when a channel closes; that is no word from the broker.
			results[i] = failure
		default:
			results[i] = message.ErrRefused
		}
	}
	// A return comes before its confirm, so returns are read last.
	c.markReturned(batch, results)
	return cause
}

// await reports whether every confirm was settled in time.
func (c *confirmChannel) await(confirms []*amqp.DeferredConfirmation) bool {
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
// no sequence number, and blaming a twin costs only a repeat.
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
		if m := &batch[i]; results[i] == nil && m.mandatory && returned[identity{m.exchange, m.key, m.content.MessageId}] {
			results[i] = message.ErrReturned
		}
	}
}
