package rabbitmq

import (
	amqp "github.com/rabbitmq/amqp091-go"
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
	return Names{
		Timers:   prefix + ".timers",
		Upstream: prefix + ".upstream",
		Dead:     prefix + ".dead",
		Events:   prefix + ".events",
	}
}

type exchange struct {
	name, kind string
	args       amqp.Table
}

func (e exchange) declare(ch *amqp.Channel) error {
	err := ch.ExchangeDeclare(e.name, e.kind, true, false, false, false, e.args)
	return describeFailure(err, "declare exchange", e.name)
}

func (e exchange) find(ch *amqp.Channel) error {
	err := ch.ExchangeDeclarePassive(e.name, e.kind, true, false, false, false, nil)
	return describeFailure(err, "find exchange", e.name)
}

// queue is a durable queue. Lapse's own are each fed, under key, by the exchange of the same name.
type queue struct {
	name, key string
	args      amqp.Table
}

func (q queue) declare(ch *amqp.Channel) error {
	_, err := ch.QueueDeclare(q.name, true, false, false, false, q.args)
	return describeFailure(err, "declare queue", q.name)
}

func (q queue) find(ch *amqp.Channel) error {
	_, err := ch.QueueDeclarePassive(q.name, true, false, false, false, nil)
	return describeFailure(err, "find queue", q.name)
}

func (q queue) bind(ch *amqp.Channel) error {
	return describeFailure(ch.QueueBind(q.name, q.key, q.name, false, nil), "bind queue", q.name)
}

// exchangeBinding joins two exchanges.
type exchangeBinding struct{ from, to, key string }

func (b exchangeBinding) bind(ch *amqp.Channel) error {
	return describeFailure(ch.ExchangeBind(b.to, b.key, b.from, false, nil), "bind exchange", b.from)
}

// layout is a set of things to declare.
type layout struct {
	exchanges []exchange
	queues    []queue
	bindings  []exchangeBinding
}

func (l layout) declare(c *caller) error {
	var steps []func(*amqp.Channel) error
	for _, e := range l.exchanges {
		steps = append(steps, e.declare)
	}
	for _, q := range l.queues {
		steps = append(steps, q.declare, q.bind)
	}
	for _, k := range l.bindings {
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

// commonLayout is what both delay modes need.
func commonLayout(n Names) layout {
	timersArgs := deadLettering(n.Dead)
	timersArgs["x-delivery-limit"] = deliveryLimit

	upstreamArgs := deadLettering(n.Dead)
	upstreamArgs["x-delivery-limit"] = deliveryLimit
	upstreamArgs["x-single-active-consumer"] = true

	return layout{
		exchanges: []exchange{
			{name: n.Dead, kind: amqp.ExchangeFanout},
			{name: n.Timers, kind: amqp.ExchangeFanout},
			{name: n.Upstream, kind: amqp.ExchangeTopic},
			{name: n.Events, kind: amqp.ExchangeTopic},
		},
		queues: []queue{
			{name: n.Dead, args: amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": deadDeliveryLimit}},
			{name: n.Timers, args: timersArgs},
			{name: n.Upstream, key: "#", args: upstreamArgs},
		},
	}
}
