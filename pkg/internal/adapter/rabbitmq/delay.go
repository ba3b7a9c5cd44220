package rabbitmq

import (
	"context"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/lapse/lapse/pkg/internal/message"
)

const (
	ladderLevels     = 12
	maxLadderSeconds = 1<<ladderLevels - 1
	// maxPluginMillis is the longest Erlang timer that the plugin sets. It delivers a longer delay at once.
	maxPluginMillis = math.MaxUint32
)

func delayedName(prefix string) string { return prefix + ".delayed" }

func levelName(prefix string, level int) string { return prefix + ".delay." + strconv.Itoa(level) }

func pluginExchange(name string) exchange {
	return exchange{name: name, kind: "x-delayed-message", args: amqp.Table{"x-delayed-type": amqp.ExchangeFanout}}
}

func pluginLayout(prefix string) layout {
	return layout{
		exchanges: []exchange{pluginExchange(delayedName(prefix))},
		bindings:  []exchangeBinding{{from: delayedName(prefix), to: NamesFor(prefix).Timers}},
	}
}

// ladderLayout has a level for each bit of a delay in seconds. The routing key spells the bits, highest first.
// Level n keeps a message for 2^n seconds if its bit is set, and otherwise passes it straight down. All
// messages in a queue wait equally long, so none is stuck behind a later one.
func ladderLayout(prefix string) layout {
	var l layout
	below := NamesFor(prefix).Timers
	for level := range ladderLevels {
		name := levelName(prefix, level)
		higherBits := strings.Repeat("*.", ladderLevels-1-level)
		args := deadLettering(below)
		args["x-message-ttl"] = int32(1000) << level
		l.exchanges = append(l.exchanges, exchange{name: name, kind: amqp.ExchangeTopic})
		l.queues = append(l.queues, queue{name: name, key: higherBits + "1.#", args: args})
		l.bindings = append(l.bindings, exchangeBinding{from: name, to: below, key: higherBits + "0.#"})
		below = name
	}
	return l
}

func ladderKey(seconds uint) string {
	key := make([]byte, 0, 2*ladderLevels)
	for level := ladderLevels - 1; level >= 0; level-- {
		key = append(key, "01"[seconds>>level&1], '.')
	}
	return string(key[:len(key)-1])
}

// addressDelayed puts a delayed message in the form that mode needs. The delay is rounded down, to a second on
// the ladder and a millisecond with the plugin, and cut to the longest that the mode has (4,095 s and 49 days).
func addressDelayed(d message.Delayed, prefix, mode string) outgoing {
	out := outgoing{
		mandatory: true,
		content: amqp.Publishing{
			DeliveryMode: amqp.Persistent,
			ContentType:  "application/json",
			Type:         d.Type,
			Body:         d.Body,
		},
	}
	switch {
	case mode == ModePlugin && d.Delay >= time.Millisecond:
		out.exchange = delayedName(prefix)
		out.mandatory = false // The plugin routes later, so the broker would return every message.
		out.content.Headers = amqp.Table{"x-delay": min(d.Delay.Milliseconds(), maxPluginMillis)}
	case mode == ModeLadder && d.Delay >= time.Second:
		seconds := uint(min(d.Delay/time.Second, maxLadderSeconds))
		out.exchange = levelName(prefix, bits.Len(seconds)-1)
		out.key = ladderKey(seconds)
	default:
		out.exchange = NamesFor(prefix).Timers
	}
	return out
}

func (l *Link) chooseMode(ctx context.Context, urlIndex int) (string, error) {
	if l.opts.DelayMode == ModeLadder {
		return ModeLadder, nil
	}
	err := l.probePlugin(ctx, urlIndex)
	switch {
	case err == nil:
		return ModePlugin, nil
	case !isUnknownExchangeType(err):
		return "", err
	case l.opts.DelayMode == ModePlugin:
		return "", ErrNoPlugin
	default:
		return ModeLadder, nil
	}
}

// probePlugin declares an exchange of the plugin's type, which is the only way that AMQP has to ask. It uses
// a spare connection because up to RabbitMQ 3.13.2 an unknown type closes the connection, and a spare name so
// that declare can still tell whether the real exchange was missing.
func (l *Link) probePlugin(ctx context.Context, urlIndex int) error {
	conn, err := dial(ctx, l.opts, urlIndex, "probe", l.log)
	if err != nil {
		return err
	}
	defer conn.close()
	conn.closeWhenDone(ctx)
	probe := pluginExchange(l.opts.Prefix + ".probe")
	c := &caller{conn: conn}
	return c.call(func(ch *amqp.Channel) error {
		if err := probe.declare(ch); err != nil {
			return err
		}
		return describeFailure(ch.ExchangeDelete(probe.name, false, false), "delete exchange", probe.name)
	})
}
