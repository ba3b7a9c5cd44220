package rabbitmq

import (
	"context"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"go.uber.org/zap/zaptest"
	"go.uber.org/zap/zaptest/observer"

	"github.com/lapse/lapse/pkg/internal/dev/messagetest"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/message"
)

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

// running is a Link whose Run has begun.
type running struct {
	*Link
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
	r.Link = New(opts, zap.New(zapcore.NewTee(core, zaptest.NewLogger(t).Core())))
	r.stop = messagetest.RunLink(t, r.Link)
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
	messagetest.Eventually(t, "a connection", func() bool {
		status := r.Status()
		return status.Connected && status.Connects >= n
	})
}

func (r *running) consume(t *testing.T, queue string, prefetch int) *messagetest.Inbox {
	t.Helper()
	consume := func(ctx context.Context, prefetch int, handle message.Handler) {
		r.Consume(ctx, queue, prefetch, handle)
	}
	return messagetest.NewInbox(t, consume, prefetch)
}

func (r *running) sendUpstream(t *testing.T, bodies ...string) {
	t.Helper()
	messagetest.Must(t, r.Publisher().Publish(t.Context(), r.upstreamMessages(bodies...))...)
}

func (r *running) upstreamMessages(bodies ...string) []message.Outgoing {
	messages := make([]message.Outgoing, len(bodies))
	for i, body := range bodies {
		messages[i] = message.Outgoing{
			Exchange:   r.Names().Upstream,
			RoutingKey: "any.key",
			Mandatory:  true,
			Body:       []byte(body),
		}
	}
	return messages
}

// wakeUp is a batch of one delayed message.
func wakeUp(delay time.Duration, body string) []message.Delayed {
	return []message.Delayed{{Delay: delay, Body: []byte(body)}}
}

// admin is a plain channel for arranging and inspecting the broker.
func admin(t *testing.T, brokerURL string) *amqp.Channel {
	t.Helper()
	conn, err := amqp.Dial(brokerURL)
	messagetest.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	ch, err := conn.Channel()
	messagetest.Must(t, err)
	return ch
}

func deleteQueue(t *testing.T, ch *amqp.Channel, name string) {
	t.Helper()
	_, err := ch.QueueDelete(name, false, false, false)
	messagetest.Must(t, err)
}

// proxied returns options that reach the namespace through a proxy.
func proxied(t *testing.T, ns testenv.Namespace) (Options, *testenv.Proxy) {
	t.Helper()
	proxy, through := testenv.Through(t, ns.URL)
	ns.URL = through
	return options(ns, ModeLadder), proxy
}
