package relay

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/lapse/lapse/pkg/internal/message"

	"go.uber.org/zap"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/adapter/rabbitmq"
	"github.com/lapse/lapse/pkg/internal/adapter/webhook"
	"github.com/lapse/lapse/pkg/internal/loop"
	"github.com/lapse/lapse/pkg/internal/record"
)

const (
	// brokerLease outlasts the longest wait for confirms.
	brokerLease = 15 * time.Second
	// brokerParcels lets one parcel be read while another is being confirmed.
	brokerParcels = 2
	// stopGrace is how long a delivery under way may take to finish in a shutdown.
	stopGrace = 2 * time.Second
)

// courier delivers to one subscription.
type courier struct {
	*Relay
	Subscription
	pool *loop.Pool
	out  *rabbitmq.Publisher // nil for a webhook
}

func (r *Relay) newCourier(s Subscription) *courier {
	for _, outcome := range []string{"delivered", "failed", "dead"} {
		r.Metrics.Deliveries.WithLabelValues(s.Name, outcome)
	}
	if s.Endpoint != nil {
		return &courier{r, s, loop.NewPool(r.Concurrency), nil}
	}
	return &courier{r, s, loop.NewPool(brokerParcels), r.Broker.Publisher()}
}

// parcelSize is one for a webhook, whose events fail and are retried one by one.
func (c *courier) parcelSize() int {
	if c.Endpoint != nil {
		return 1
	}
	return parcelSize
}

func (c *courier) run(ctx context.Context) {
	sending, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	loop.Job{Name: "delivering to " + c.Name, Every: pollRetries, Wake: c.pool.Wake, Pass: func(ctx context.Context) (bool, error) {
		lease := c.Timeout + 5*time.Second
		if c.out != nil {
			if s := c.Broker.Status(); !s.Connected || s.Blocked {
				return false, nil
			}
			lease = brokerLease
			c.Priority.Yield(ctx)
		}
		if c.pool.Free() == 0 {
			return false, nil
		}
		parcels, err := c.DB.LeaseParcels(context.WithoutCancel(ctx), c.Name, c.pool.Free(), lease)
		for _, p := range parcels {
			c.pool.Go(func() { c.deliver(sending, p) })
		}
		return false, err
	}}.Run(ctx, c.Log)
	defer time.AfterFunc(stopGrace, stop).Stop()
	c.pool.Wait()
	if c.Endpoint != nil {
		c.Endpoint.Close()
	}
}

func (c *courier) send(ctx context.Context, events []postgres.Event) []error {
	if c.Endpoint != nil {
		results := make([]error, len(events))
		for i, e := range events {
			_, results[i] = c.Endpoint.Post(ctx, webhook.Message{ID: e.ID, TraceParent: e.TraceParent, Body: e.Body})
		}
		return results
	}
	messages := make([]message.Outgoing, len(events))
	for i, e := range events {
		m := message.Outgoing{
			Exchange: c.Broker.Names().Events, RoutingKey: e.Key,
			ID: e.ID, Type: eventType(e.Key), ContentType: "application/cloudevents+json", Body: e.Body,
		}
		if c.Queue != "" {
			// Straight to the queue: an exchange confirms even when the queue is gone.
			m.Exchange, m.RoutingKey, m.Mandatory = "", c.Queue, true
		}
		if e.TraceParent != "" {
			m.Headers = map[string]string{"traceparent": e.TraceParent}
		}
		messages[i] = m
	}
	return c.out.Publish(ctx, messages)
}

// deliver sends a parcel and settles it. If settling fails, the lease runs out
// and the events go again under the same ids.
func (c *courier) deliver(ctx context.Context, p *postgres.Leased) {
	var (
		failed []postgres.Event
		cause  error
	)
	for i, err := range c.send(ctx, p.Events) {
		if err != nil {
			failed, cause = append(failed, p.Events[i]), err
		}
	}
	c.count("delivered", len(p.Events)-len(failed))
	var (
		retry postgres.Parcel
		dead  []record.DeadLetter
	)
	if cause != nil {
		retry, dead = c.afterFailure(p, failed, cause, ctx.Err() != nil || errors.Is(cause, message.ErrUnavailable))
	}
	if err := c.DB.SettleParcel(context.WithoutCancel(ctx), p.ID, retry, dead); err != nil {
		c.Log.Warn("a delivery could not be recorded and will be repeated", zap.String("subscription", c.Name), zap.Error(err))
	}
}

func (c *courier) afterFailure(p *postgres.Leased, failed []postgres.Event, cause error, outage bool) (postgres.Parcel, []record.DeadLetter) {
	retry := postgres.Parcel{Subscription: c.Name, CreatedAt: p.CreatedAt, LastError: cause.Error(), Wait: pollRetries}
	if !outage {
		p.Attempts++
		retry.Wait = c.Retries.Backoff(p.Attempts)
	}
	log := c.Log.With(zap.String("subscription", c.Name), zap.Int("events", len(failed)), zap.Int("attempts", p.Attempts), zap.Error(cause))
	if !outage && p.Attempts >= c.Retries.MaxAttempts {
		reason := record.ReasonDeliveryFailed
		if errors.Is(cause, message.ErrReturned) {
			reason = record.ReasonUnroutable
		}
		log.Error("events became dead letters")
		c.count("dead", len(failed))
		return postgres.Parcel{}, letters(c.Name, p, failed, reason, cause.Error())
	}
	log.Warn("a delivery failed and will be tried again")
	c.count("failed", len(failed))
	retry.Attempts = p.Attempts
	for _, e := range failed {
		retry.Events = append(retry.Events, e.EventRef)
	}
	return retry, nil
}

func (c *courier) count(outcome string, events int) {
	c.Metrics.Deliveries.WithLabelValues(c.Name, outcome).Add(float64(events))
}

func letters(subscription string, p *postgres.Leased, events []postgres.Event, reason, cause string) (dead []record.DeadLetter) {
	for _, e := range events {
		headers, _ := json.Marshal(struct { // a string always encodes
			TraceParent string `json:"traceparent,omitempty"`
		}{e.TraceParent})
		dead = append(dead, record.DeadLetter{
			Kind: record.KindDelivery, Reason: reason, Error: cause, Attempts: p.Attempts, ReceivedAt: p.CreatedAt,
			OrderID: e.OrderID, Seq: e.Seq, EventID: e.ID, Subscription: subscription, RoutingKey: e.Key, Headers: headers, Body: e.Body,
		})
	}
	return dead
}
