package rabbitmq

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/message"

	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"go.uber.org/zap/zaptest"
	"go.uber.org/zap/zaptest/observer"

	"github.com/lapse/lapse/pkg/internal/dev/testenv"
)

// patience is how long a test waits for something that should happen at once, on a busy machine.
const patience = 45 * time.Second

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func options(ns testenv.Namespace, mode string) Options {
	return Options{URLs: []string{ns.URL}, Prefix: ns.Prefix, DelayMode: mode, Name: "test"}
}

func inBothModes(t *testing.T, test func(t *testing.T, ns testenv.Namespace, mode string)) {
	t.Helper()
	for mode, namespace := range map[string]func(testing.TB) testenv.Namespace{
		ModeLadder: testenv.Broker, ModePlugin: testenv.PluginBroker,
	} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			test(t, namespace(t), mode)
		})
	}
}

// running is a Broker whose Run has begun.
type running struct {
	*Broker
	logs    *observer.ObservedLogs
	emptied chan struct{}
	stop    func()
}

// launch returns after the first attempt to connect, whatever came of it.
func launch(t *testing.T, opts Options) *running {
	t.Helper()
	core, logs := observer.New(zap.InfoLevel)
	r := &running{logs: logs, emptied: make(chan struct{}, 100)}
	opts.OnEmptied = func() { r.emptied <- struct{}{} }
	r.Broker = New(opts, zap.New(zapcore.NewTee(core, zaptest.NewLogger(t).Core())))
	r.stop = background(t, func(ctx context.Context) {
		if err := r.Run(ctx); err != nil {
			t.Errorf("Run: %v", err)
		}
	})
	receive(t, r.Started())
	return r
}

func start(t *testing.T, opts Options) *running {
	t.Helper()
	r := launch(t, opts)
	r.awaitConnects(t, 1)
	return r
}

func (r *running) awaitConnects(t *testing.T, n uint64) {
	t.Helper()
	eventually(t, "a connection", func() bool { s := r.Status(); return s.Connected && s.Connects >= n })
}

// background runs job until the test ends or stop is called, and fails the test if job is slow to return.
func background(t *testing.T, job func(context.Context)) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		job(ctx)
	}()
	stop = sync.OnceFunc(func() {
		cancel()
		select {
		case <-done:
		case <-time.After(5 * time.Second):
			t.Error("still running 5 s after its context ended")
			<-done
		}
	})
	t.Cleanup(stop)
	return stop
}

// inbox gathers what Consume delivers, across subscriptions.
type inbox struct {
	deliveries    chan message.Delivery
	subscriptions chan context.Context
	stop          func()
}

func (r *running) consume(t *testing.T, queue string, prefetch int) *inbox {
	t.Helper()
	in := &inbox{deliveries: make(chan message.Delivery, 5000), subscriptions: make(chan context.Context, 100)}
	in.stop = background(t, func(ctx context.Context) {
		r.Consume(ctx, queue, prefetch, func(ctx context.Context, deliveries <-chan message.Delivery) {
			in.subscriptions <- ctx
			for {
				select {
				case d := <-deliveries:
					in.deliveries <- d
				case <-ctx.Done():
					return
				}
			}
		})
	})
	return in
}

// expect takes and acks messages with these bodies, in this order.
func (in *inbox) expect(t *testing.T, bodies ...string) {
	t.Helper()
	for _, want := range bodies {
		d := receive(t, in.deliveries)
		if string(d.Body) != want {
			t.Fatalf("received %q, want %q", d.Body, want)
		}
		must(t, d.Ack())
	}
}

func (r *running) sendUpstream(t *testing.T, bodies ...string) {
	t.Helper()
	must(t, r.Publisher().Publish(t.Context(), r.upstreamMessages(bodies...))...)
}

func (r *running) upstreamMessages(bodies ...string) []message.Outgoing {
	messages := make([]message.Outgoing, len(bodies))
	for i, body := range bodies {
		messages[i] = message.Outgoing{Exchange: r.Names().Upstream, RoutingKey: "any.key", Mandatory: true, Body: []byte(body)}
	}
	return messages
}

// admin is a plain channel for arranging and inspecting the broker.
func admin(t *testing.T, brokerURL string) *amqp.Channel {
	t.Helper()
	conn, err := amqp.Dial(brokerURL)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	ch, err := conn.Channel()
	must(t, err)
	return ch
}

func deleteQueue(t *testing.T, ch *amqp.Channel, name string) {
	t.Helper()
	_, err := ch.QueueDelete(name, false, false, false)
	must(t, err)
}

// proxied returns options that reach the namespace through a proxy.
func proxied(t *testing.T, ns testenv.Namespace) (Options, *testenv.Proxy) {
	t.Helper()
	proxy, through := testenv.Through(t, ns.URL)
	ns.URL = through
	return options(ns, ModeLadder), proxy
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func wantResults(t *testing.T, got []error, want ...error) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d results, want %d", len(got), len(want))
	}
	for i := range want {
		if !errors.Is(got[i], want[i]) {
			t.Fatalf("result %d is %v, want %v", i, got[i], want[i])
		}
	}
}

func receive[T any](t *testing.T, ch <-chan T) T {
	t.Helper()
	var v T
	select {
	case v = <-ch:
	case <-time.After(patience):
		t.Fatalf("received no %T in %v", v, patience)
	}
	return v
}

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	deadline := time.After(patience)
	for poll := time.Tick(20 * time.Millisecond); !happened(); {
		select {
		case <-poll:
		case <-deadline:
			t.Fatalf("waited %v for %s", patience, what)
		}
	}
}
