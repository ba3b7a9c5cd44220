package rabbitmq

import (
	"slices"
	"sync/atomic"

	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/zap"
)

// topology declares what Lapse needs on the broker. Every step is safe to repeat, and to run side by side.
type topology struct {
	opts   Options
	log    *zap.Logger
	names  Names
	common layout
	// delays has the layout of each delay mode. Both end in the timers exchange rather than the queue,
	// so whoever declares a deleted timers queue restores it for both.
	delays map[string]layout

	// emptied is set when something that stores delayed messages was missing, and cleared when that is reported.
	// It is remembered because a declaration may fail half way, and the next one then finds nothing missing.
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
		if err := t.rebindOtherMode(c, mode); err != nil {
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

// rebindOtherMode binds the other delay mode's exchanges, if the broker has them, to a new timers exchange.
func (t *topology) rebindOtherMode(c *caller, mode string) error {
	for other, delay := range t.delays {
		for _, binding := range delay.bindings {
			if other == mode || binding.to != t.names.Timers {
				continue
			}
			if err := c.call(binding.bind); err != nil && !isChannelError(err) {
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
		return describeFailure(err, "bind source exchange", source.Exchange)
	}
	log := t.log.WithLazy(zap.String("exchange", source.Exchange), zap.String("routing_key", source.RoutingKey))
	wasWaiting := t.waiting[i].Swap(err != nil)
	switch {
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
