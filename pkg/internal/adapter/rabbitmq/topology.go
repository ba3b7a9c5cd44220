package rabbitmq

import (
	"fmt"
	"slices"
	"sync/atomic"

	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/zap"
)

const (
	// deliveryLimit outlasts any ordinary run of restarts. Having a limit at all is what makes a quorum
	// queue put a requeued message back at the front.
	deliveryLimit int32 = 1000
	// deadDeliveryLimit stands for none: RabbitMQ 4 defaults to 20, and 3.10 refuses the -1 that turns that off.
	deadDeliveryLimit int32 = 1_000_000_000
)

// Names are the exchanges and queues that callers use.
type Names struct {
	// Timers is the queue in which delayed messages arrive, and the fanout exchange that feeds it.
	Timers string
	// Upstream is a topic exchange and the queue that takes everything from it.
	Upstream string
	// Dead is the queue of what the broker dead-letters, and the fanout exchange that feeds it.
	Dead string
	// Events is a topic exchange.
	Events string
}

// NamesFor returns the names under a prefix.
func NamesFor(prefix string) Names {
	return Names{Timers: prefix + ".timers", Upstream: prefix + ".upstream", Dead: prefix + ".dead", Events: prefix + ".events"}
}

type exchange struct {
	name, kind string
	args       amqp.Table
}

func (e exchange) declare(ch *amqp.Channel) error {
	return explain(ch.ExchangeDeclare(e.name, e.kind, true, false, false, false, e.args), "declare exchange", e.name)
}

func (e exchange) find(ch *amqp.Channel) error {
	return explain(ch.ExchangeDeclarePassive(e.name, e.kind, true, false, false, false, nil), "find exchange", e.name)
}

// queue is a durable queue. Lapse's own are each fed, under key, by the exchange of the same name.
type queue struct {
	name, key string
	args      amqp.Table
}

func (q queue) declare(ch *amqp.Channel) error {
	_, err := ch.QueueDeclare(q.name, true, false, false, false, q.args)
	return explain(err, "declare queue", q.name)
}

func (q queue) find(ch *amqp.Channel) error {
	_, err := ch.QueueDeclarePassive(q.name, true, false, false, false, nil)
	return explain(err, "find queue", q.name)
}

func (q queue) bind(ch *amqp.Channel) error {
	return explain(ch.QueueBind(q.name, q.key, q.name, false, nil), "bind queue", q.name)
}

// link is a binding between two exchanges.
type link struct{ from, to, key string }

func (l link) bind(ch *amqp.Channel) error {
	return explain(ch.ExchangeBind(l.to, l.key, l.from, false, nil), "bind exchange", l.from)
}

func explain(err error, action, name string) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %q: %w", action, name, err)
}

// layout is a set of things to declare.
type layout struct {
	exchanges []exchange
	queues    []queue
	links     []link
}

func (l layout) declare(c *caller) error {
	var steps []func(*amqp.Channel) error
	for _, e := range l.exchanges {
		steps = append(steps, e.declare)
	}
	for _, q := range l.queues {
		steps = append(steps, q.declare, q.bind)
	}
	for _, k := range l.links {
		steps = append(steps, k.bind)
	}
	for _, step := range steps {
		if err := c.call(step); err != nil {
			return err
		}
	}
	return nil
}

// find stops at the first exchange or queue that is missing, as the broker logs an error for each.
func (l layout) find(c *caller) error {
	for _, e := range l.exchanges {
		if err := c.call(e.find); err != nil {
			return err
		}
	}
	for _, q := range l.queues {
		if err := c.call(q.find); err != nil {
			return err
		}
	}
	return nil
}

// deadLettering returns the arguments of a quorum queue that keeps a dead letter until target has confirmed it.
func deadLettering(target string) amqp.Table {
	return amqp.Table{
		"x-queue-type":           "quorum",
		"x-dead-letter-exchange": target,
		"x-dead-letter-strategy": "at-least-once",
		"x-overflow":             "reject-publish", // without it the strategy silently becomes at-most-once
	}
}

func commonLayout(n Names) layout {
	timers, upstream := deadLettering(n.Dead), deadLettering(n.Dead)
	timers["x-delivery-limit"] = deliveryLimit
	upstream["x-delivery-limit"] = deliveryLimit
	upstream["x-single-active-consumer"] = true
	return layout{
		exchanges: []exchange{
			{name: n.Dead, kind: amqp.ExchangeFanout},
			{name: n.Timers, kind: amqp.ExchangeFanout},
			{name: n.Upstream, kind: amqp.ExchangeTopic},
			{name: n.Events, kind: amqp.ExchangeTopic},
		},
		queues: []queue{
			{name: n.Dead, args: amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": deadDeliveryLimit}},
			{name: n.Timers, args: timers},
			{name: n.Upstream, key: "#", args: upstream},
		},
	}
}

// topology declares what Lapse needs on the broker. Every step is safe to repeat, and to run side by side.
type topology struct {
	opts   Options
	log    *zap.Logger
	names  Names
	common layout
	// delays holds the layout of each delay mode. Both end in the timers exchange rather than the queue,
	// so whoever declares a deleted timers queue restores it for both.
	delays map[string]layout

	// emptied outlives a declaration that fails half way, after which nothing may look missing.
	emptied atomic.Bool
	// waiting marks those of opts.Bindings whose last bind was refused.
	waiting []atomic.Bool
}

func newTopology(opts Options, log *zap.Logger) *topology {
	names := NamesFor(opts.Prefix)
	return &topology{
		opts:    opts,
		log:     log,
		names:   names,
		common:  commonLayout(names),
		delays:  map[string]layout{ModePlugin: pluginLayout(opts.Prefix), ModeLadder: ladderLayout(opts.Prefix)},
		waiting: make([]atomic.Bool, len(opts.Bindings)),
	}
}

func (t *topology) declare(conn *connection, mode string) error {
	c := &caller{conn: conn}
	defer c.close()

	timers := layout{
		exchanges: []exchange{{name: t.names.Timers, kind: amqp.ExchangeFanout}},
		queues:    []queue{{name: t.names.Timers}},
	}
	err := timers.find(c)
	timersMissing := isNotFound(err)
	if err == nil {
		err = t.delays[mode].find(c)
	}
	if isNotFound(err) {
		t.emptied.Store(true)
	} else if err != nil {
		return err
	}

	if err := t.common.declare(c); err != nil {
		return err
	}
	if err := t.delays[mode].declare(c); err != nil {
		return err
	}
	if timersMissing {
		if err := t.relinkOtherMode(c, mode); err != nil {
			return err
		}
	}
	for i := range t.opts.Bindings {
		if err := t.bindSource(c, i); err != nil {
			return err
		}
	}
	return nil
}

// relinkOtherMode gives the other delay mode, if the broker has it, its way into a new timers exchange.
func (t *topology) relinkOtherMode(c *caller, mode string) error {
	for other, delay := range t.delays {
		for _, k := range delay.links {
			if other == mode || k.to != t.names.Timers {
				continue
			}
			if err := c.call(k.bind); err != nil && !isChannelError(err) {
				return err
			}
		}
	}
	return nil
}

// reportEmptied is apart from declare so that the callback runs only once publishing is possible.
func (t *topology) reportEmptied() {
	if t.emptied.Swap(false) && t.opts.OnEmptied != nil {
		t.opts.OnEmptied()
	}
}

// declareSubscribers leaves an existing queue alone, as its owner may have given it any arguments.
func (t *topology) declareSubscribers(conn *connection) error {
	c := &caller{conn: conn}
	defer c.close()
	for _, name := range t.opts.Queues {
		q := queue{name: name}
		if slices.Contains(t.opts.QuorumQueues, name) {
			q.args = amqp.Table{"x-queue-type": "quorum"}
		}
		err := c.call(q.find)
		if isNotFound(err) {
			err = c.call(q.declare)
		}
		if isChannelError(err) {
			t.log.Warn("cannot declare a subscriber's queue", zap.String("queue", name), zap.Error(err))
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (t *topology) bindWaitingSources(conn *connection) error {
	c := &caller{conn: conn}
	defer c.close()
	for i := range t.waiting {
		if !t.waiting[i].Load() {
			continue
		}
		if err := t.bindSource(c, i); err != nil {
			return err
		}
	}
	return nil
}

func (t *topology) bindSource(c *caller, i int) error {
	source := t.opts.Bindings[i]
	err := c.call(func(ch *amqp.Channel) error {
		return ch.QueueBind(t.names.Upstream, source.RoutingKey, source.Exchange, false, nil)
	})
	if err != nil && !isChannelError(err) {
		return explain(err, "bind source exchange", source.Exchange)
	}
	log := t.log.WithLazy(zap.String("exchange", source.Exchange), zap.String("routing_key", source.RoutingKey))
	switch wasWaiting := t.waiting[i].Swap(err != nil); {
	case err != nil && !wasWaiting:
		log.Warn("cannot bind a source exchange; retrying", zap.Error(err))
	case err == nil && wasWaiting:
		log.Info("bound a source exchange")
	}
	return nil
}

// ownsExchange reports whether declare would restore the exchange.
func (t *topology) ownsExchange(name string) bool {
	named := func(e exchange) bool { return e.name == name }
	return slices.ContainsFunc(t.common.exchanges, named) ||
		slices.ContainsFunc(t.delays[ModePlugin].exchanges, named) ||
		slices.ContainsFunc(t.delays[ModeLadder].exchanges, named)
}

// alwaysRoutes reports whether a message so addressed reaches a queue whenever the topology is whole.
func (t *topology) alwaysRoutes(exchange, key string) bool {
	if exchange == "" {
		return slices.ContainsFunc(t.common.queues, func(q queue) bool { return q.name == key })
	}
	return exchange != t.names.Events && t.ownsExchange(exchange)
}
