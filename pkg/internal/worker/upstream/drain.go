package upstream

import (
	"context"
	"fmt"

	"go.uber.org/zap"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/loop"
	"github.com/lapse/lapse/pkg/internal/message"
	"github.com/lapse/lapse/pkg/internal/wakeup"
	"github.com/lapse/lapse/pkg/internal/wire"
)

const deadPrefetch = 200

// Drain moves the broker's dead-letter queue into the table of dead letters.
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
			if messages == nil || !d.store(ctx, messages) {
				return
			}
			if err := d.Queue.AckThrough(messages[len(messages)-1]); err != nil {
				return
			}
		}
	})
}

// store keeps trying through an outage of the database. It returns false if ctx ends first.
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
		failures.Report(err)
		if err == nil {
			break
		}
		if !loop.Sleep(ctx, outageWait, nil) {
			return false
		}
		// The letters may have been committed, and only the reply lost.
		for i := range letters {
			letters[i].MaybeStored = true
		}
	}
	if len(letters) > 0 {
		d.Log.Warn("the broker dead-lettered messages",
			zap.Int("messages", len(letters)), zap.String("first_error", letters[0].Error))
	}
	return true
}

// letters gives a dead letter for each event in a message, so that each event's order can be held for a person.
// A timer message, or one with no event in it, gives one letter.
func (d *Drain) letters(m message.Delivery) []api.DeadLetter {
	death := d.Queue.Death(m)
	whole := api.DeadLetter{
		Kind:        api.KindUpstream,
		Reason:      api.ReasonBroker,
		Error:       fmt.Sprintf("the broker dead-lettered it from queue %s: %s", death.Queue, death.Reason),
		Attempts:    1,
		Exchange:    death.Exchange,
		RoutingKey:  death.RoutingKey,
		MessageID:   m.ID,
		Headers:     m.Headers(),
		Body:        m.Body,
		MaybeStored: m.Redelivered,
	}
	if d.Queue.IsTimers(death.Queue) {
		whole.Kind = api.KindTimer
		w, err := wakeup.Read(m.Body)
		if err == nil && len(w.OrderIDs) == 1 {
			whole.OrderID = w.OrderIDs[0]
		}
		return []api.DeadLetter{whole}
	}
	if death.Queue == "" {
		whole.Error = "it was published straight to the dead-letter queue"
		whole.Exchange = m.Exchange
		whole.RoutingKey = m.RoutingKey
	}
	var letters []api.DeadLetter
	for _, parsed := range d.Decoder.Message(whole.Origin()) {
		input := parsed.Input
		letter := whole
		letter.OrderID = input.OrderID
		letter.EventID = input.RequestID
		letter.Action = input.ActionName()
		letter.Exchange = input.Origin.Exchange
		letter.RoutingKey = input.Origin.RoutingKey
		letter.Body = input.Origin.Body
		letters = append(letters, letter)
	}
	if len(letters) == 0 {
		return []api.DeadLetter{whole}
	}
	return letters
}
