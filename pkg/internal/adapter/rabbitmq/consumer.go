package rabbitmq

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/lapse/lapse/pkg/internal/message"

	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/zap"
	"golang.org/x/time/rate"
)

var errCancelled = errors.New("the broker cancelled the subscription")

// Consume subscribes to a queue until ctx ends, on a connection of its own, and calls handle once for each
// subscription. It subscribes again when the subscription is lost or handle returns; what was not acked is
// then delivered again. It needs Run to be running.
//
// The context of handle ends with the subscription or with ctx. The channel of deliveries holds up to prefetch
// messages and is never closed. Acks can be sent until handle returns, even after ctx has ended.
func (b *Broker) Consume(ctx context.Context, queue string, prefetch int, handle message.Handler) {
	c := &consumer{broker: b, queue: queue, prefetch: min(max(prefetch, 1), math.MaxUint16), handle: handle}
	pause := newBackOff()
	complain := &rate.Sometimes{Interval: complaintInterval}
	for {
		began := time.Now()
		err := c.run(ctx)
		if time.Since(began) > pause.MaxInterval {
			pause.Reset()
		}
		if err != nil && ctx.Err() == nil {
			complain.Do(func() {
				b.log.Warn("not subscribed to a RabbitMQ queue; retrying", zap.String("queue", queue), zap.Error(err))
			})
		}
		if !sleep(ctx, pause.NextBackOff()) {
			return
		}
	}
}

type consumer struct {
	broker   *Broker
	queue    string
	prefetch int
	handle   message.Handler
	// narrowed, unless 0, stands in for prefetch while the queue holds large messages.
	narrowed int
}

// run lasts for one subscription.
func (c *consumer) run(ctx context.Context) error {
	b := c.broker
	s, err := b.awaitSession(ctx)
	if err != nil {
		return err
	}
	conn, err := dialAny(ctx, b.opts, s.conn.urlIndex, "consume "+c.queue, b.log)
	if err != nil {
		return err
	}
	defer conn.close()

	keepOpen := conn.closeWhenDone(ctx)
	sub, err := c.subscribe(conn)
	if isNotFound(err) {
		// Declared from here, since an alarm may be blocking the publishing connection.
		if err = b.topology.declare(conn, s.mode); err == nil {
			b.topology.reportEmptied()
			sub, err = c.subscribe(conn)
		}
	}
	if err != nil || !keepOpen() {
		return err
	}
	// Closing the channel first makes the broker apply the last acks before it requeues the rest.
	defer func() { _ = conn.bounded(closeTimeout, sub.channel.Close) }()

	ctx, cancel := context.WithCancel(ctx)
	deliveries := make(chan message.Delivery, c.prefetch)
	ended := make(chan error, 1)
	go func() {
		defer cancel()
		ended <- c.forward(ctx, sub, deliveries)
		// The library would keep all that still arrives, without limit.
		go func() {
			for range sub.source {
				continue
			}
		}()
	}()
	c.handle(ctx, deliveries)
	cancel()
	return <-ended
}

type subscription struct {
	channel *amqp.Channel
	closes  <-chan *amqp.Error
	source  <-chan amqp.Delivery
}

func (c *consumer) subscribe(conn *connection) (subscription, error) {
	var sub subscription
	err := (&caller{conn: conn}).call(func(ch *amqp.Channel) (err error) {
		sub.channel, sub.closes = ch, ch.NotifyClose(make(chan *amqp.Error, 1))
		if err = ch.Qos(cmp.Or(c.narrowed, c.prefetch), 0, false); err == nil {
			sub.source, err = ch.Consume(c.queue, "", false, false, false, false, nil)
		}
		return explain(err, "subscribe to", c.queue)
	})
	return sub, err
}

// maxWaitingBytes bounds the messages that have arrived and that handle has not taken.
const maxWaitingBytes = 32 << 20

// forward returns why the subscription was lost, or nil if it is to end. A prefetch can only count messages, so
// large ones end the subscription for one with a smaller prefetch, and small ones end that in turn.
func (c *consumer) forward(ctx context.Context, s subscription, deliveries chan<- message.Delivery) error {
	totals := make([]int, c.prefetch+1) // of the bytes so far, after each of the latest messages
	total := func(n int) *int { return &totals[n%len(totals)] }
	for n, largest := 1, 0; ; n++ {
		select {
		case <-ctx.Done():
			return nil
		case raw, ok := <-s.source:
			if !ok {
				return s.lossCause()
			}
			*total(n), largest = *total(n - 1)+len(raw.Body), max(largest, len(raw.Body))
			select {
			case deliveries <- newDelivery(&raw):
			case <-ctx.Done():
				return nil
			}
		}
		if waiting := len(deliveries); waiting > 1 && *total(n)-*total(n - waiting) > maxWaitingBytes {
			c.narrowed = max(maxWaitingBytes/largest, 1)
			return nil
		}
		if c.narrowed != 0 && n >= c.prefetch && *total(n)-*total(n - c.prefetch) < maxWaitingBytes/2 {
			c.narrowed = 0
			return nil
		}
	}
}

func (s subscription) lossCause() error {
	select {
	case cause := <-s.closes:
		if cause != nil {
			return cause
		}
		return amqp.ErrClosed
	default:
		return errCancelled
	}
}
