package rabbitmq

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/lapse/lapse/pkg/internal/dev/messagetest"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/message"
)

func TestEachMessageGetsItsOwnResult(t *testing.T) {
	t.Parallel()
	ns := testenv.Broker(t)
	b := start(t, options(ns, ModeLadder))
	full := queue{name: ns.Name("full"), args: amqp.Table{"x-max-length": int32(0), "x-overflow": "reject-publish"}}
	messagetest.Must(t, full.declare(admin(t, ns.URL)))
	names := b.Names()
	tooLong := strings.Repeat("x", 256)

	results := b.Publisher().Publish(t.Context(), []message.Outgoing{
		{Exchange: names.Upstream, Mandatory: true},
		{RoutingKey: ns.Name("gone"), Mandatory: true},
		{Exchange: names.Events, RoutingKey: "nobody", Mandatory: true},
		{Exchange: names.Events, RoutingKey: "nobody"},
		{RoutingKey: full.name, Mandatory: true},
		{Exchange: names.Upstream, ID: tooLong},
		{Exchange: names.Upstream, Headers: map[string]string{tooLong: ""}},
		{Exchange: names.Upstream, Mandatory: true},
	})
	messagetest.WantResults(t, results,
		nil, message.ErrReturned, message.ErrReturned, nil,
		message.ErrRefused, message.ErrRefused, message.ErrRefused, nil)
	s := b.Status()
	if !s.Connected || s.Connects != 1 {
		t.Errorf("status is %+v, want the first connection still up", s)
	}
}

func TestConcurrentLargeBatchesMissNoReturn(t *testing.T) {
	t.Parallel()
	ns := testenv.Broker(t)
	b := start(t, options(ns, ModeLadder))
	messages := make([]message.Outgoing, maxInFlight+100)
	want := make([]error, maxInFlight+100)
	gone := ns.Name("gone")
	for i := range messages {
		messages[i] = message.Outgoing{RoutingKey: gone, Mandatory: true, ID: strconv.Itoa(i)}
		want[i] = message.ErrReturned
		if i%50 == 0 {
			messages[i].RoutingKey = b.Names().Upstream
			want[i] = nil
		}
	}
	p := b.Publisher()
	var results [3][]error
	var callers sync.WaitGroup
	for i := range results {
		callers.Go(func() { results[i] = p.Publish(t.Context(), messages) })
	}
	callers.Wait()
	for _, got := range results {
		messagetest.WantResults(t, got, want...)
	}
}

func TestClosedChannelAffectsOnlyThatBatch(t *testing.T) {
	t.Parallel()
	ns := testenv.Broker(t)
	b := start(t, options(ns, ModeLadder))
	p := b.Publisher()
	other := b.Publisher()
	good := b.upstreamMessages("event")
	messagetest.Must(t, other.Publish(t.Context(), good)...)

	results := p.Publish(t.Context(), []message.Outgoing{{Exchange: ns.Name("gone")}})
	messagetest.WantResults(t, results, message.ErrUnavailable)
	if !strings.Contains(results[0].Error(), "no exchange") {
		t.Errorf("%q does not give the broker's reason", results[0])
	}
	messagetest.Must(t, other.Publish(t.Context(), good)...)
	messagetest.Must(t, p.Publish(t.Context(), good)...)
	n := b.Status().Connects
	if n != 1 {
		t.Errorf("connected %d times, want once", n)
	}
}

func TestNothingUnconfirmedCountsAsSentAcrossCuts(t *testing.T) {
	testenv.LongOnly(t)
	t.Parallel()
	ns := testenv.Broker(t)
	opts, proxy := proxied(t, ns)
	b := start(t, opts)
	arrivals, err := admin(t, ns.URL).Consume(b.Names().Upstream, "", true, false, false, false, nil)
	messagetest.Must(t, err)
	arrived := map[string]bool{}
	await := func(id string) {
		for !arrived[id] {
			arrived[messagetest.Next(t, arrivals).MessageId] = true
		}
	}

	p := b.Publisher()
	for cut := range uint64(20) {
		b.awaitConnects(t, cut+1)
		id := func(n int) string { return strconv.FormatUint(cut, 10) + "/" + strconv.Itoa(n) }
		// Batches follow each other until one fails, so the cut finds confirms pending.
		outcome := make(chan []error, 1)
		go func() { outcome <- publishUntilFailure(t.Context(), p, b.Names().Upstream, id) }()
		await(id(150))
		proxy.Cut()
		for n, err := range messagetest.Next(t, outcome) {
			if err == nil {
				await(id(n))
			} else {
				messagetest.WantResults(t, []error{err}, message.ErrUnavailable)
			}
		}
	}
	b.awaitConnects(t, 21)
	messagetest.Must(t, p.Publish(t.Context(), b.upstreamMessages("after"))...)
}

func publishUntilFailure(ctx context.Context, p *Publisher, exchange string, id func(int) string) (results []error) {
	for len(results) == 0 || results[len(results)-1] == nil {
		batch := make([]message.Outgoing, 100)
		for i := range batch {
			batch[i] = message.Outgoing{Exchange: exchange, Mandatory: true, ID: id(len(results) + i)}
		}
		results = append(results, p.Publish(ctx, batch)...)
	}
	return results
}

func TestStuckQueueHoldsUpNoOtherPublisher(t *testing.T) {
	testenv.LongOnly(t)
	t.Parallel()
	server := testenv.PrivateRabbit(t, testenv.RabbitOptions{})
	opts := Options{URLs: []string{server.URL()}, Prefix: "lapse", DelayMode: ModeLadder, Queues: []string{"stuck"}}
	b := start(t, opts)
	_, err := server.Ctl(t.Context(), "eval",
		`{ok, Q} = rabbit_amqqueue:lookup(rabbit_misc:r(<<"/">>, queue, <<"stuck">>)), `+
			`sys:suspend(amqqueue:get_pid(Q)).`)
	messagetest.Must(t, err)

	p := b.Publisher()
	in := b.consume(t, b.Names().Upstream, 1)
	outcome := make(chan []error, 1)
	go func() {
		batch := append([]message.Outgoing{{RoutingKey: "stuck"}}, b.upstreamMessages("same batch")...)
		outcome <- p.Publish(t.Context(), batch)
	}()
	in.Expect(t, "same batch")
	b.sendUpstream(t, "other publisher")
	if len(outcome) != 0 {
		t.Error("the other publisher waited for the stuck batch")
	}
	messagetest.WantResults(t, messagetest.Next(t, outcome), message.ErrUnavailable, nil)

	messagetest.Must(t, p.Publish(t.Context(), b.upstreamMessages("next batch"))...)
	n := b.Status().Connects
	if n != 1 {
		t.Errorf("connected %d times, want once", n)
	}
	b.stop()
	in.Stop()
	messagetest.Must(t, server.Kill()) // a clean stop would wait for the suspended queue
}
