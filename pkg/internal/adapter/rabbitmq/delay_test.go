package rabbitmq

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/zap/zaptest"

	"github.com/lapse/lapse/pkg/internal/dev/messagetest"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/message"
)

func TestPluginExchangeArguments(t *testing.T) {
	t.Parallel()
	want := []exchange{{name: "p.delayed", kind: "x-delayed-message", args: amqp.Table{"x-delayed-type": "fanout"}}}
	diff := cmp.Diff(want, pluginLayout("p").exchanges, cmp.AllowUnexported(exchange{}))
	if diff != "" {
		t.Error(diff)
	}
}

func TestDelayIsRoundedDownAndClamped(t *testing.T) {
	t.Parallel()
	const year = 365 * 24 * time.Hour
	for _, c := range []struct {
		mode          string
		delay         time.Duration
		exchange, key string
		headers       amqp.Table
	}{
		{ModePlugin, -time.Hour, "p.timers", "", nil},
		{ModePlugin, 999 * time.Microsecond, "p.timers", "", nil},
		{ModePlugin, 1500999 * time.Microsecond, "p.delayed", "", amqp.Table{"x-delay": int64(1500)}},
		{ModePlugin, 25 * 24 * time.Hour, "p.delayed", "", amqp.Table{"x-delay": int64(2_160_000_000)}},
		{ModePlugin, year, "p.delayed", "", amqp.Table{"x-delay": int64(4_294_967_295)}},
		{ModeLadder, -time.Hour, "p.timers", "", nil},
		{ModeLadder, 999 * time.Millisecond, "p.timers", "", nil},
		{ModeLadder, 1999 * time.Millisecond, "p.delay.0", "0.0.0.0.0.0.0.0.0.0.0.1", nil},
		{ModeLadder, 10 * time.Second, "p.delay.3", "0.0.0.0.0.0.0.0.1.0.1.0", nil},
		{ModeLadder, 4096 * time.Second, "p.delay.11", "1.1.1.1.1.1.1.1.1.1.1.1", nil},
		{ModeLadder, year, "p.delay.11", "1.1.1.1.1.1.1.1.1.1.1.1", nil},
	} {
		want := outgoing{
			exchange: c.exchange, key: c.key, mandatory: c.exchange != "p.delayed",
			content: amqp.Publishing{
				Headers:      c.headers,
				DeliveryMode: amqp.Persistent,
				ContentType:  "application/json",
				Type:         "wake",
				Body:         []byte("{}"),
			},
		}
		got := addressDelayed(message.Delayed{Delay: c.delay, Type: "wake", Body: []byte("{}")}, "p", c.mode)
		diff := cmp.Diff(want, got, cmp.AllowUnexported(outgoing{}))
		if diff != "" {
			t.Errorf("%s, %v: %s", c.mode, c.delay, diff)
		}
	}
}

func TestEachLadderLevelTakesItsOwnBit(t *testing.T) {
	t.Parallel()
	ns := testenv.Broker(t)
	p := start(t, options(ns, ModeLadder)).Publisher()
	ch := admin(t, ns.URL)
	// Entering at the top makes each message pass every level above its own.
	// Levels below 6 would not keep it long enough.
	for level := 6; level < ladderLevels; level++ {
		top := message.Outgoing{
			Exchange:   levelName(ns.Prefix, ladderLevels-1),
			RoutingKey: ladderKey(1<<level | 1),
			Mandatory:  true,
		}
		messagetest.Must(t, p.Publish(t.Context(), []message.Outgoing{top})...)
		d, ok, err := ch.Get(levelName(ns.Prefix, level), true)
		if err != nil || !ok || d.RoutingKey != top.RoutingKey {
			t.Fatalf("level %d holds %q (%v, %v), want %q", level, d.RoutingKey, ok, err, top.RoutingKey)
		}
	}
}

func TestAutoTakesThePluginOnlyWhereItIs(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, ns testenv.Namespace, mode string) {
		b := launch(t, options(ns, ModeAuto))
		got := b.Status()
		want := message.Status{Connected: true, Mode: mode, Connects: 1}
		if got != want {
			t.Errorf("status is %+v, want %+v", got, want)
		}
	})
}

func TestForcedPluginModeStopsWithoutThePlugin(t *testing.T) {
	t.Parallel()
	b := New(options(testenv.Broker(t), ModePlugin), zaptest.NewLogger(t))
	result := make(chan error, 1)
	go func() { result <- b.Run(t.Context()) }()
	err := messagetest.Next(t, result)
	if !errors.Is(err, ErrNoPlugin) || !strings.Contains(err.Error(), "rabbitmq-plugins enable") {
		t.Errorf("Run returned %v, want ErrNoPlugin with advice", err)
	}
	select {
	case <-b.Started():
		t.Error("Started is closed")
	default:
	}
}

func TestPendingMessagesSurviveAChangeOfMode(t *testing.T) {
	t.Parallel()
	for before, after := range map[string]string{ModePlugin: ModeLadder, ModeLadder: ModePlugin} {
		t.Run(before+" to "+after, func(t *testing.T) {
			t.Parallel()
			ns := testenv.PluginBroker(t)
			old := start(t, options(ns, before))
			messagetest.Must(t, old.Publisher().PublishDelayed(t.Context(), wakeUp(3*time.Second, "pending"))...)
			old.stop()

			b := start(t, options(ns, after))
			b.consume(t, b.Names().Timers, 1).Expect(t, "pending")
		})
	}
}

func TestRestoredTimersQueueIsFedByTheOtherMode(t *testing.T) {
	t.Parallel()
	for sender, restorer := range map[string]string{ModePlugin: ModeLadder, ModeLadder: ModePlugin} {
		t.Run(restorer+" restores for "+sender, func(t *testing.T) {
			t.Parallel()
			ns := testenv.PluginBroker(t)
			p := start(t, options(ns, sender)).Publisher()
			ch := admin(t, ns.URL)
			timers := NamesFor(ns.Prefix).Timers
			deleteQueue(t, ch, timers)
			messagetest.Must(t, ch.ExchangeDelete(timers, false, false))

			in := start(t, options(ns, restorer)).consume(t, timers, 1)
			// An even delay leaves the ladder by a binding, not by dead-lettering.
			messagetest.Must(t, p.PublishDelayed(t.Context(), wakeUp(2*time.Second, "wake"))...)
			in.Expect(t, "wake")
		})
	}
}
