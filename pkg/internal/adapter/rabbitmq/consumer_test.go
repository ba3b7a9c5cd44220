package rabbitmq

import (
	"context"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/message"

	"github.com/lapse/lapse/pkg/internal/dev/testenv"
)

func TestConsumerSubscribesAgainAfterItsChannelCloses(t *testing.T) {
	t.Parallel()
	b := start(t, options(testenv.Broker(t), ModeLadder))
	in := b.consume(t, b.Names().Upstream, 10)
	first := receive(t, in.subscriptions)
	b.sendUpstream(t, "before")

	d := receive(t, in.deliveries)
	d.Envelope.(envelope).raw.DeliveryTag += 100 // the broker closes a channel that acks what it was never given
	must(t, d.Ack())
	receive(t, first.Done())
	wantResults(t, []error{d.Ack()}, message.ErrUnavailable)

	b.sendUpstream(t, "after")
	in.expect(t, "before", "after")
}

func TestConsumerRestoresItsDeletedQueue(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, ns testenv.Namespace, mode string) {
		b := start(t, options(ns, mode))
		receive(t, b.emptied)
		in := b.consume(t, b.Names().Timers, 10)
		first := receive(t, in.subscriptions)

		deleteQueue(t, admin(t, ns.URL), b.Names().Timers)
		receive(t, first.Done())
		receive(t, in.subscriptions)
		receive(t, b.emptied)
		must(t, b.Publisher().PublishDelayed(t.Context(), []message.Delayed{{Delay: time.Second, Body: []byte("wake")}})...)
		in.expect(t, "wake")
	})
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

	hold := func(in *inbox, redelivered bool) {
		t.Helper()
		for _, want := range bodies[:prefetch] {
			if d := receive(t, in.deliveries); string(d.Body) != want || d.Redelivered != redelivered {
				t.Fatalf("received %s (redelivered: %v), want %s (%v)", d.Body, d.Redelivered, want, redelivered)
			}
		}
	}
	in := b.consume(t, b.Names().Upstream, prefetch)
	hold(in, false)
	proxy.Cut()
	hold(in, true)
	in.stop()
	b.consume(t, b.Names().Upstream, prefetch).expect(t, bodies...)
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
	background(t, func(ctx context.Context) {
		b.Consume(ctx, b.Names().Upstream, 1000, func(ctx context.Context, deliveries <-chan message.Delivery) {
			subscribed <- deliveries
			<-ctx.Done()
		})
	})
	receive(t, subscribed)
	deliveries, ch := receive(t, subscribed), admin(t, ns.URL)
	eventually(t, "what does not fit to be back in the queue", func() bool {
		q, err := ch.QueueDeclarePassive(b.Names().Upstream, true, false, false, false, nil)
		must(t, err)
		return len(deliveries) == fit && q.Messages == len(bodies)-fit
	})
	for _, want := range bodies {
		d := receive(t, deliveries)
		if string(d.Body) != want {
			t.Fatalf("received %.1s, want %.1s", d.Body, want)
		}
		must(t, d.Ack())
	}
}

func TestSecondUpstreamConsumerWaitsForTheFirst(t *testing.T) {
	t.Parallel()
	b := start(t, options(testenv.Broker(t), ModeLadder))
	first := b.consume(t, b.Names().Upstream, 10)
	receive(t, first.subscriptions)
	second := b.consume(t, b.Names().Upstream, 10)
	receive(t, second.subscriptions)

	b.sendUpstream(t, "a", "b", "c")
	first.expect(t, "a", "b", "c")
	first.stop()
	b.sendUpstream(t, "d")
	second.expect(t, "d")
}

func TestLastAcksGoOutAfterShutdownBegins(t *testing.T) {
	t.Parallel()
	opts := options(testenv.Broker(t), ModeLadder)
	b := start(t, opts)
	b.sendUpstream(t, "a", "b", "c", "d")

	subscribed := make(chan (<-chan message.Delivery), 1)
	stop := background(t, func(ctx context.Context) {
		b.Consume(ctx, b.Names().Upstream, 3, func(ctx context.Context, deliveries <-chan message.Delivery) {
			subscribed <- deliveries
			<-ctx.Done()
			<-deliveries
			if err := b.AckThrough(<-deliveries); err != nil {
				t.Error(err)
			}
		})
	})
	deliveries := receive(t, subscribed)
	eventually(t, "a full buffer", func() bool { return len(deliveries) == 3 })
	b.stop()
	stop()

	start(t, opts).consume(t, b.Names().Upstream, 10).expect(t, "c", "d")
}

func TestConsumerSubscribesAgainWhenTheHandlerReturns(t *testing.T) {
	t.Parallel()
	b := start(t, options(testenv.Broker(t), ModeLadder))
	b.sendUpstream(t, "event")
	redelivered := make(chan bool, 100)
	background(t, func(ctx context.Context) {
		b.Consume(ctx, b.Names().Upstream, 1, func(ctx context.Context, deliveries <-chan message.Delivery) {
			select {
			case d := <-deliveries:
				redelivered <- d.Redelivered
			case <-ctx.Done():
			}
		})
	})
	if first, second := receive(t, redelivered), receive(t, redelivered); first || !second {
		t.Errorf("redelivered was %v and then %v", first, second)
	}
}
