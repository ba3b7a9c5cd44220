package upstream

import (
	"context"
	"fmt"

	"github.com/lapse/lapse/pkg/internal/message"

	"go.uber.org/zap"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/loop"
	"github.com/lapse/lapse/pkg/internal/wakeup"
	"github.com/lapse/lapse/pkg/internal/wire"
)

const deadPrefetch = 200

// DeadQueue is the queue of what the broker has given up on.
type DeadQueue interface {
	Receiver
	// Death says from which queue a message came and why, and how it had been addressed.
	Death(d message.Delivery) (queue, reason, exchange, routingKey string)
	IsTimers(queue string) bool
}

// Drain moves the broker's dead-letter queue into the table.
type Drain struct {
	DB      *postgres.DB
	Queue   DeadQueue
	Decoder wire.Decoder
	Log     *zap.Logger
}

// Run consumes until ctx ends.
func (d *Drain) Run(ctx context.Context) {
	d.Queue.Receive(ctx, deadPrefetch, func(ctx context.Context, deliveries <-chan message.Delivery) {
		for {
			messages := message.Gather(ctx, deliveries, deadPrefetch)
			if messages == nil || !d.store(ctx, messages) || d.Queue.AckThrough(messages[len(messages)-1]) != nil {
				return
			}
		}
	})
}

// store keeps the messages through an outage, and gives up only when ctx ends.
func (d *Drain) store(ctx context.Context, messages []message.Delivery) bool {
	var letters []api.DeadLetter
	for _, m := range messages {
		if m.Type != markerType {
			letters = append(letters, d.letters(m)...)
		}
	}
	failures := loop.FailureLog{Log: d.Log, What: "storing the broker's dead letters"}
	for {
		err := d.DB.Letters.Add(context.WithoutCancel(ctx), letters)
		if failures.Report(err); err == nil {
			break
		}
		if !loop.Sleep(ctx, outageWait, nil) {
			return false
		}
		for i := range letters {
			letters[i].MaybeStored = true // only the commit's reply may have been lost
		}
	}
	if len(letters) > 0 {
		d.Log.Warn("the broker dead-lettered messages", zap.Int("messages", len(letters)), zap.String("first_error", letters[0].Error))
	}
	return true
}

// letters gives one for each order that the message is about, so that each is held.
func (d *Drain) letters(m message.Delivery) (all []api.DeadLetter) {
	queue, why, exchange, routingKey := d.Queue.Death(m)
	l := api.DeadLetter{
		Kind: api.KindUpstream, Reason: api.ReasonBroker, Attempts: 1, MaybeStored: m.Redelivered,
		Error:    fmt.Sprintf("the broker dead-lettered it from queue %s: %s", queue, why),
		Exchange: exchange, RoutingKey: routingKey, MessageID: m.ID, Headers: m.Headers(), Body: m.Body,
	}
	switch {
	case d.Queue.IsTimers(queue):
		l.Kind = api.KindTimer
		if w, err := wakeup.Read(m.Body); err == nil && len(w.OrderIDs) == 1 {
			l.OrderID = w.OrderIDs[0]
		}
		return []api.DeadLetter{l}
	case queue == "":
		l.Error, l.Exchange, l.RoutingKey = "it was published straight to the dead-letter queue", m.Exchange, m.RoutingKey
	}
	for _, p := range d.Decoder.Message(l.Origin()) {
		in, one := p.Input, l
		one.OrderID, one.EventID, one.Action = in.OrderID, in.RequestID, in.ActionName()
		one.Exchange, one.RoutingKey, one.Body = in.Origin.Exchange, in.Origin.RoutingKey, in.Origin.Body
		all = append(all, one)
	}
	if all == nil {
		return []api.DeadLetter{l}
	}
	return all
}
