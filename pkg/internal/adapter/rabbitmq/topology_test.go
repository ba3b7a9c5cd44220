package rabbitmq

import (
	"errors"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/message"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/lapse/lapse/pkg/internal/dev/testenv"
)

func TestEmptiedIsReportedOnlyWhenSomethingWasMissing(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, ns testenv.Namespace, mode string) {
		reports := func() int {
			b := start(t, options(ns, mode))
			b.stop()
			return len(b.emptied)
		}
		if n := reports(); n != 1 {
			t.Errorf("%d reports on a new broker, want 1", n)
		}
		if n := reports(); n != 0 {
			t.Errorf("%d reports on a whole broker, want 0", n)
		}
		if ch := admin(t, ns.URL); mode == ModePlugin {
			must(t, ch.ExchangeDelete(delayedName(ns.Prefix), false, false))
		} else {
			deleteQueue(t, ch, levelName(ns.Prefix, 7))
		}
		if n := reports(); n != 1 {
			t.Errorf("%d reports after a deletion, want 1", n)
		}
	})
}

func TestPublishingIntoADeletedPartRestoresIt(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, ns testenv.Namespace, mode string) {
		b := start(t, options(ns, mode))
		receive(t, b.emptied)
		want := message.ErrReturned
		if ch := admin(t, ns.URL); mode == ModePlugin {
			must(t, ch.ExchangeDelete(delayedName(ns.Prefix), false, false))
			want = message.ErrUnavailable
		} else {
			deleteQueue(t, ch, levelName(ns.Prefix, 0))
		}

		p, wake := b.Publisher(), []message.Delayed{{Delay: time.Second, Body: []byte("wake")}}
		wantResults(t, p.PublishDelayed(t.Context(), wake), want)
		receive(t, b.emptied)
		must(t, p.PublishDelayed(t.Context(), wake)...)
		b.consume(t, b.Names().Timers, 1).expect(t, "wake")
	})
}

func TestSubscribersQueueIsDeclaredOnlyIfMissing(t *testing.T) {
	t.Parallel()
	ns := testenv.Broker(t)
	opts := options(ns, ModeLadder)
	theirs, missing := ns.Name("theirs"), ns.Name("missing")
	opts.Queues = []string{theirs, missing}
	ch := admin(t, ns.URL)
	must(t, queue{name: theirs, args: amqp.Table{"x-max-length": int32(5)}}.declare(ch))

	b := start(t, opts)
	must(t, b.Publisher().Publish(t.Context(), []message.Outgoing{{RoutingKey: theirs, Mandatory: true}, {RoutingKey: missing, Mandatory: true}})...)
	// The broker accepts a second declaration only if it matches the first.
	must(t, queue{name: missing}.declare(ch))
	if n := b.logs.FilterMessageSnippet("cannot").Len(); n != 0 {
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
	if n := b.logs.FilterMessageSnippet("cannot bind a source exchange").Len(); n != 1 {
		t.Errorf("%d warnings about the missing exchange, want 1", n)
	}
	if err := shop.find(admin(t, ns.URL)); !isNotFound(err) {
		t.Fatalf("looking for the source exchange gave %v, want not found", err)
	}

	must(t, shop.declare(admin(t, ns.URL)))
	p := b.Publisher()
	eventually(t, "the binding", func() bool {
		err := p.Publish(t.Context(), []message.Outgoing{{Exchange: shop.name, RoutingKey: "order.paid", Mandatory: true, Body: []byte("paid")}})[0]
		if !errors.Is(err, message.ErrReturned) {
			must(t, err)
		}
		return err == nil
	})
	b.consume(t, b.Names().Upstream, 1).expect(t, "paid")
}

func TestQueuesKeepAMessageThroughManyDeliveries(t *testing.T) {
	t.Parallel()
	ns := testenv.Broker(t)
	b := start(t, options(ns, ModeLadder))
	for _, name := range []string{b.Names().Dead, b.Names().Timers, b.Names().Upstream} {
		must(t, b.Publisher().Publish(t.Context(), []message.Outgoing{{RoutingKey: name, Mandatory: true}})...)
		ch := admin(t, ns.URL)
		deliveries, err := ch.Consume(name, "", false, false, false, false, nil)
		must(t, err)
		for range 30 {
			must(t, receive(t, deliveries).Reject(true))
		}
		must(t, receive(t, deliveries).Ack(false))
	}
}

func TestBrokerDeadLettersSayWhereTheyCameFrom(t *testing.T) {
	t.Parallel()
	ns := testenv.Broker(t)
	b := start(t, options(ns, ModeLadder))
	names, ch := b.Names(), admin(t, ns.URL)
	dead := b.consume(t, names.Dead, 1)
	b.sendUpstream(t, "event")
	must(t, b.Publisher().PublishDelayed(t.Context(), []message.Delayed{{Delay: time.Second}})...)

	for _, want := range [][4]string{
		{names.Upstream, "rejected", names.Upstream, "any.key"},
		{names.Timers, "rejected", names.Timers, ladderKey(1)}, // it has expired on the ladder before
	} {
		deliveries, err := ch.Consume(want[0], "", false, false, false, false, nil)
		must(t, err)
		must(t, receive(t, deliveries).Reject(false))
		d := receive(t, dead.deliveries)
		var got [4]string
		if got[0], got[1], got[2], got[3] = new(Broker).Death(d); got != want {
			t.Errorf("Death is %q, want %q; headers: %s", got, want, d.Headers())
		}
		must(t, d.Ack())
	}
}

func TestBacklogCountsWithoutDeclaring(t *testing.T) {
	t.Parallel()
	ns := testenv.Broker(t)
	opts := options(ns, ModeLadder)
	if n, err := Backlog(t.Context(), opts); n != 0 || err != nil {
		t.Fatalf("Backlog with no queue is %d, %v", n, err)
	}
	if err := (queue{name: NamesFor(ns.Prefix).Upstream}).find(admin(t, ns.URL)); !isNotFound(err) {
		t.Fatalf("looking for the upstream queue gave %v, want not found", err)
	}
	start(t, opts).sendUpstream(t, "a", "b", "c")
	if n, err := Backlog(t.Context(), opts); n != 3 || err != nil {
		t.Errorf("Backlog straight after three confirms is %d, %v", n, err)
	}
}
