package rabbitmq

import (
	"errors"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/lapse/lapse/pkg/internal/dev/messagetest"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/message"
)

func TestPublishingIntoADeletedPartRestoresIt(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, ns testenv.Namespace, mode string) {
		b := start(t, options(ns, mode))
		messagetest.Next(t, b.emptied)
		want := message.ErrReturned
		ch := admin(t, ns.URL)
		if mode == ModePlugin {
			messagetest.Must(t, ch.ExchangeDelete(delayedName(ns.Prefix), false, false))
			want = message.ErrUnavailable
		} else {
			deleteQueue(t, ch, levelName(ns.Prefix, 0))
		}

		p := b.Publisher()
		wake := wakeUp(time.Second, "wake")
		messagetest.WantResults(t, p.PublishDelayed(t.Context(), wake), want)
		messagetest.Next(t, b.emptied)
		messagetest.Must(t, p.PublishDelayed(t.Context(), wake)...)
		b.consume(t, b.Names().Timers, 1).Expect(t, "wake")
	})
}

func TestSubscribersQueueIsDeclaredOnlyIfMissing(t *testing.T) {
	t.Parallel()
	ns := testenv.Broker(t)
	opts := options(ns, ModeLadder)
	theirs := ns.Name("theirs")
	missing := ns.Name("missing")
	opts.Queues = []string{theirs, missing}
	ch := admin(t, ns.URL)
	messagetest.Must(t, queue{name: theirs, args: amqp.Table{"x-max-length": int32(5)}}.declare(ch))

	b := start(t, opts)
	toBoth := []message.Outgoing{{RoutingKey: theirs, Mandatory: true}, {RoutingKey: missing, Mandatory: true}}
	messagetest.Must(t, b.Publisher().Publish(t.Context(), toBoth)...)
	// The broker accepts a second declaration only if it matches the first.
	messagetest.Must(t, queue{name: missing}.declare(ch))
	n := b.logs.FilterMessageSnippet("cannot").Len()
	if n != 0 {
		t.Errorf("%d warnings, want none", n)
	}
}

func TestSourceExchangeIsBoundWhenItAppears(t *testing.T) {
	t.Parallel()
	ns := testenv.Broker(t)
	opts := options(ns, ModeLadder)
	shop := exchange{name: ns.Name("shop"), kind: amqp.ExchangeTopic}
	opts.Bindings = []Binding{{Exchange: shop.name, RoutingKey: "order.paid"}}
	b := start(t, opts)
	n := b.logs.FilterMessageSnippet("cannot bind a source exchange").Len()
	if n != 1 {
		t.Errorf("%d warnings about the missing exchange, want 1", n)
	}
	if err := shop.find(admin(t, ns.URL)); !isNotFound(err) {
		t.Fatalf("looking for the source exchange gave %v, want not found", err)
	}

	messagetest.Must(t, shop.declare(admin(t, ns.URL)))
	p := b.Publisher()
	messagetest.Eventually(t, "the binding", func() bool {
		paid := message.Outgoing{Exchange: shop.name, RoutingKey: "order.paid", Mandatory: true, Body: []byte("paid")}
		err := p.Publish(t.Context(), []message.Outgoing{paid})[0]
		if !errors.Is(err, message.ErrReturned) {
			messagetest.Must(t, err)
		}
		return err == nil
	})
	b.consume(t, b.Names().Upstream, 1).Expect(t, "paid")
}

func TestQueuesKeepAMessageThroughManyDeliveries(t *testing.T) {
	t.Parallel()
	ns := testenv.Broker(t)
	b := start(t, options(ns, ModeLadder))
	for _, name := range []string{b.Names().Dead, b.Names().Timers, b.Names().Upstream} {
		toQueue := []message.Outgoing{{RoutingKey: name, Mandatory: true}}
		messagetest.Must(t, b.Publisher().Publish(t.Context(), toQueue)...)
		ch := admin(t, ns.URL)
		deliveries, err := ch.Consume(name, "", false, false, false, false, nil)
		messagetest.Must(t, err)
		for range 30 {
			messagetest.Must(t, messagetest.Next(t, deliveries).Reject(true))
		}
		messagetest.Must(t, messagetest.Next(t, deliveries).Ack(false))
	}
}

func TestBrokerDeadLettersSayWhereTheyCameFrom(t *testing.T) {
	t.Parallel()
	ns := testenv.Broker(t)
	b := start(t, options(ns, ModeLadder))
	names := b.Names()
	ch := admin(t, ns.URL)
	dead := b.consume(t, names.Dead, 1)
	b.sendUpstream(t, "event")
	messagetest.Must(t, b.Publisher().PublishDelayed(t.Context(), []message.Delayed{{Delay: time.Second}})...)

	for _, want := range []message.Death{
		{Queue: names.Upstream, Reason: "rejected", Exchange: names.Upstream, RoutingKey: "any.key"},
		// This one has also been dead-lettered before, when it expired on the ladder.
		{Queue: names.Timers, Reason: "rejected", Exchange: names.Timers, RoutingKey: ladderKey(1)},
	} {
		deliveries, err := ch.Consume(want.Queue, "", false, false, false, false, nil)
		messagetest.Must(t, err)
		messagetest.Must(t, messagetest.Next(t, deliveries).Reject(false))
		d := messagetest.Next(t, dead.Deliveries)
		got := DeadQueue{}.Death(d)
		if got != want {
			t.Errorf("Death is %q, want %q; headers: %s", got, want, d.Headers())
		}
		messagetest.Must(t, d.Ack())
	}
}

func TestBacklogCountsWithoutDeclaring(t *testing.T) {
	t.Parallel()
	ns := testenv.Broker(t)
	opts := options(ns, ModeLadder)
	n, err := Backlog(t.Context(), opts)
	if n != 0 || err != nil {
		t.Fatalf("Backlog with no queue is %d, %v", n, err)
	}
	if err := (queue{name: NamesFor(ns.Prefix).Upstream}).find(admin(t, ns.URL)); !isNotFound(err) {
		t.Fatalf("looking for the upstream queue gave %v, want not found", err)
	}
	start(t, opts).sendUpstream(t, "a", "b", "c")
	n, err = Backlog(t.Context(), opts)
	if n != 3 || err != nil {
		t.Errorf("Backlog straight after three confirms is %d, %v", n, err)
	}
}
