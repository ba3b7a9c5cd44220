package rabbitmq

import (
	"context"
	"strconv"
	"strings"
	"testing"

	"github.com/lapse/lapse/pkg/internal/dev/messagetest"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/message"
)

func TestConsumerSubscribesAgainAfterItsChannelCloses(t *testing.T) {
	t.Parallel()
	b := start(t, options(testenv.Broker(t), ModeLadder))
	in := b.consume(t, b.Names().Upstream, 10)
	first := messagetest.Next(t, in.Subscriptions)
	b.sendUpstream(t, "before")

	d := messagetest.Next(t, in.Deliveries)
	d.Envelope.(envelope).raw.DeliveryTag += 100 // the broker closes a channel that acks what it was never given
	messagetest.Must(t, d.Ack())
	messagetest.Next(t, first.Done())
	messagetest.WantResults(t, []error{d.Ack()}, message.ErrUnavailable)

	b.sendUpstream(t, "after")
	in.Expect(t, "before", "after")
}

func TestRequeuedMessagesKeepTheirPlace(t *testing.T) {
	t.Parallel()
	opts, proxy := proxied(t, testenv.Broker(t))
	b := start(t, opts)
	// More than 32, past which an Erlang map no longer keeps its keys in order.
	const prefetch = 100
	bodies := make([]string, 3*prefetch)
	for i := range bodies {
		bodies[i] = strconv.Itoa(i)
	}
	b.sendUpstream(t, bodies...)

	receiveWithoutAck := func(in *messagetest.Inbox, redelivered bool) {
		t.Helper()
		for _, want := range bodies[:prefetch] {
			d := messagetest.Next(t, in.Deliveries)
			if string(d.Body) != want || d.Redelivered != redelivered {
				t.Fatalf("received %s (redelivered: %v), want %s (%v)", d.Body, d.Redelivered, want, redelivered)
			}
		}
	}
	in := b.consume(t, b.Names().Upstream, prefetch)
	receiveWithoutAck(in, false)
	proxy.Cut()
	receiveWithoutAck(in, true)
	in.Stop()
	b.consume(t, b.Names().Upstream, prefetch).Expect(t, bodies...)
}

func TestLargeMessagesBehindAStallStayInTheBroker(t *testing.T) {
	t.Parallel()
	ns := testenv.Broker(t)
	b := start(t, options(ns, ModeLadder))
	const fit = 16
	bodies := make([]string, fit+4)
	for i := range bodies {
		bodies[i] = string(rune('a'+i)) + strings.Repeat(" ", maxWaitingBytes/fit-1)
		b.sendUpstream(t, bodies[i])
	}

	// The handler takes nothing itself.
	subscribed := make(chan (<-chan message.Delivery), 100)
	messagetest.Background(t, func(ctx context.Context) {
		b.Consume(ctx, b.Names().Upstream, 1000, func(ctx context.Context, deliveries <-chan message.Delivery) {
			subscribed <- deliveries
			<-ctx.Done()
		})
	})
	messagetest.Next(t, subscribed)
	deliveries := messagetest.Next(t, subscribed)
	ch := admin(t, ns.URL)
	messagetest.Eventually(t, "what does not fit to be back in the queue", func() bool {
		q, err := ch.QueueDeclarePassive(b.Names().Upstream, true, false, false, false, nil)
		messagetest.Must(t, err)
		return len(deliveries) == fit && q.Messages == len(bodies)-fit
	})
	for _, want := range bodies {
		d := messagetest.Next(t, deliveries)
		if string(d.Body) != want {
			t.Fatalf("received %.1s, want %.1s", d.Body, want)
		}
		messagetest.Must(t, d.Ack())
	}
}

func TestSecondUpstreamConsumerWaitsForTheFirst(t *testing.T) {
	t.Parallel()
	b := start(t, options(testenv.Broker(t), ModeLadder))
	first := b.consume(t, b.Names().Upstream, 10)
	messagetest.Next(t, first.Subscriptions)
	second := b.consume(t, b.Names().Upstream, 10)
	messagetest.Next(t, second.Subscriptions)

	b.sendUpstream(t, "a", "b", "c")
	first.Expect(t, "a", "b", "c")
	first.Stop()
	b.sendUpstream(t, "d")
	second.Expect(t, "d")
}

func TestLastAcksGoOutAfterShutdownBegins(t *testing.T) {
	t.Parallel()
	opts := options(testenv.Broker(t), ModeLadder)
	b := start(t, opts)
	b.sendUpstream(t, "a", "b", "c", "d")

	subscribed := make(chan (<-chan message.Delivery), 1)
	stop := messagetest.Background(t, func(ctx context.Context) {
		b.Consume(ctx, b.Names().Upstream, 3, func(ctx context.Context, deliveries <-chan message.Delivery) {
			subscribed <- deliveries
			<-ctx.Done()
			<-deliveries
			if err := b.AckThrough(<-deliveries); err != nil {
				t.Error(err)
			}
		})
	})
	deliveries := messagetest.Next(t, subscribed)
	messagetest.Eventually(t, "a full buffer", func() bool { return len(deliveries) == 3 })
	b.stop()
	stop()

	start(t, opts).consume(t, b.Names().Upstream, 10).Expect(t, "c", "d")
}

func TestConsumerSubscribesAgainWhenTheHandlerReturns(t *testing.T) {
	t.Parallel()
	b := start(t, options(testenv.Broker(t), ModeLadder))
	b.sendUpstream(t, "event")
	redelivered := make(chan bool, 100)
	messagetest.Background(t, func(ctx context.Context) {
		b.Consume(ctx, b.Names().Upstream, 1, func(ctx context.Context, deliveries <-chan message.Delivery) {
			select {
			case d := <-deliveries:
				redelivered <- d.Redelivered
			case <-ctx.Done():
			}
		})
	})
	first := messagetest.Next(t, redelivered)
	second := messagetest.Next(t, redelivered)
	if first || !second {
		t.Errorf("redelivered was %v and then %v", first, second)
	}
}
