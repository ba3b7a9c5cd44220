package rabbitmq

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/lapse/lapse/pkg/internal/message"
)

var errCancelled = errors.New("the broker cancelled the subscription")

// Consume subscribes to a queue until ctx ends, on a connection of its own, and calls handle once for each
// subscription. It subscribes again when the subscription is lost or handle returns; what was not acked is
// then delivered again. It needs Run to be running.
//
// The context of handle ends with the subscription or with ctx. The channel of deliveries has room for prefetch
// messages and is never closed. Acks can be sent until handle returns, even after ctx has ended.
func (l *Link) Consume(ctx context.Context, queue string, prefetch int, handle message.Handler) {
	c := &consumer{link: l, queue: queue, prefetch: min(max(prefetch, 1), math.MaxUint16), handle: handle}
	pause := newBackOff()
	warn := &rate.Sometimes{Interval: warnInterval}
	for {
		began := time.Now()
		err := c.run(ctx)
		if time.Since(began) > pause.MaxInterval {
			pause.Reset()
		}
		if err != nil && ctx.Err() == nil {
			warn.Do(func() {
				l.log.Warn("not subscribed to a RabbitMQ queue; retrying", zap.String("queue", queue), zap.Error(err))
			})
		}
		if !sleep(ctx, pause.NextBackOff()) {
			return
		}
	}
}

type consumer struct {
	link     *Link
	queue    string
	prefetch int
	handle   message.Handler
	// reducedPrefetch, unless 0, is used in place of prefetch while the queue has large messages.
	reducedPrefetch int
}

// run lasts for one subscription.
func (c *consumer) run(ctx context.Context) error {
	l := c.link
	s, err := l.awaitSession(ctx)
	if err != nil {
		return err
	}
	conn, err := dialAny(ctx, l.opts, s.conn.urlIndex, "consume "+c.queue, l.log)
	if err != nil {
		return err
	}
	defer conn.close()

	keepOpen := conn.closeWhenDone(ctx)
	sub, err := c.subscribe(conn)
	if isNotFound(err) {
		// The queue is declared on this connection, since an alarm may be blocking the publishing one.
		if err := l.topology.declare(conn, s.mode); err != nil {
			return err
		}
		l.topology.reportEmptied()
		sub, err = c.subscribe(conn)
	}
	if err != nil || !keepOpen() {
		return err
	}
	// Closing the channel first makes the broker apply the last acks before it requeues the rest.
	defer func() { _ = conn.withinLimit(closeTimeout, sub.channel.Close) }()

	ctx, cancel := context.WithCancel(ctx)
	deliveries := make(chan message.Delivery, c.prefetch)
	ended := make(chan error, 1)
	go func() {
		defer cancel()
		ended <- c.forward(ctx, sub, deliveries)
		go sub.discardRest()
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
	err := (&caller{conn: conn}).call(func(ch *amqp.Channel) error {
		sub.channel = ch
		sub.closes = ch.NotifyClose(make(chan *amqp.Error, 1))
		err := ch.Qos(cmp.Or(c.reducedPrefetch, c.prefetch), 0, false)
		if err == nil {
			sub.source, err = ch.Consume(c.queue, "", false, false, false, false, nil)
		}
		return describeFailure(err, "subscribe to", c.queue)
	})
	return sub, err
}

// maxWaitingBytes bounds the messages that have arrived and that handle has not taken.
const maxWaitingBytes = 32 << 20

// forward passes messages on to the handler. It returns why the subscription was lost, or nil if it is to end.
//
// A prefetch counts messages, not bytes. So when large messages pile up, forward ends the subscription, and the
// next one has a reduced prefetch. When the messages are small again, it ends that one too.
func (c *consumer) forward(ctx context.Context, s subscription, deliveries chan<- message.Delivery) error {
	sizes := newRecentSizes(c.prefetch)
	for {
		select {
		case <-ctx.Done():
			return nil
		case raw, ok := <-s.source:
			if !ok {
				return s.lossCause()
			}
			sizes.add(len(raw.Body))
			select {
			case deliveries <- newDelivery(&raw):
			case <-ctx.Done():
				return nil
			}
		}
		waiting := len(deliveries)
		if waiting > 1 && sizes.sumOfLast(waiting) > maxWaitingBytes {
			c.reducedPrefetch = max(maxWaitingBytes/sizes.largest, 1)
			return nil
		}
		if c.reducedPrefetch != 0 && sizes.count >= c.prefetch && sizes.sumOfLast(c.prefetch) < maxWaitingBytes/2 {
			c.reducedPrefetch = 0
			return nil
		}
	}
}

// recentSizes adds up the sizes of a subscription's latest messages.
type recentSizes struct {
	count   int
	largest int
	// totals is a ring. The entry for n has the bytes of the first n messages.
	totals []int
}

func newRecentSizes(remember int) *recentSizes { return &recentSizes{totals: make([]int, remember+1)} }

func (r *recentSizes) add(size int) {
	total := r.totalAfter(r.count) + size
	r.count++
	r.totals[r.count%len(r.totals)] = total
	r.largest = max(r.largest, size)
}

func (r *recentSizes) totalAfter(n int) int { return r.totals[n%len(r.totals)] }

func (r *recentSizes) sumOfLast(n int) int { return r.totalAfter(r.count) - r.totalAfter(r.count-n) }

// discardRest reads the messages that still arrive. The library would otherwise keep them all in memory.
func (s subscription) discardRest() {
	for range s.source {
		continue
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
