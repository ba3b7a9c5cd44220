package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// A shop stands for the systems around Lapse: it publishes upstream events and hears cancels.
type shop struct {
	target  target
	conn    *amqp.Connection
	channel *amqp.Channel
	cancels <-chan amqp.Delivery
}

type event struct {
	routingKey string

	ID      string `json:"id"`
	Subject string `json:"subject"`
	Data    struct {
		Released []hold `json:"released"`
	} `json:"data"`
}

func openShop(ctx context.Context, t target) (*shop, error) {
	conn, err := amqp.Dial(t.broker)
	if err != nil {
		return nil, fmt.Errorf("connect to the broker: %w", err)
	}
	s := &shop{target: t, conn: conn}
	// Lapse is ready before it has reached the broker, so its exchanges may be a moment away.
	err = retry(ctx, s.subscribe, func(err error) bool {
		refusal, ok := errors.AsType[*amqp.Error](err)
		return ok && refusal.Code == amqp.NotFound
	})
	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("subscribe to %s.events: %w", t.prefix, err)
	}
	return s, nil
}

func (s *shop) subscribe() (err error) {
	s.channel, err = s.conn.Channel()
	if err != nil {
		return err
	}
	if err := s.channel.ExchangeDeclarePassive(s.target.prefix+".upstream", "topic",
		true, false, false, false, nil); err != nil {
		return err
	}
	queue, err := s.channel.QueueDeclare("", false, true, true, false, nil)
	if err != nil {
		return err
	}
	if err := s.channel.QueueBind(queue.Name, "*.order.cancelled", s.target.prefix+".events", false, nil); err != nil {
		return err
	}
	s.cancels, err = s.channel.Consume(queue.Name, "", true, true, false, false, nil)
	return err
}

// announce publishes an upstream event that creates an order, and returns that order.
// It repeats the event until the order shows, which its event_id makes harmless.
func (s *shop) announce(ctx context.Context, create request) (order, error) {
	body, err := json.Marshal(create)
	if err != nil {
		return order{}, err
	}
	exchange := s.target.prefix + ".upstream"
	fmt.Printf("in   %s  %s\n", exchange, body)
	var created order
	var sent time.Time
	err = retry(ctx, func() error {
		if time.Since(sent) > time.Second {
			sent = time.Now()
			message := amqp.Publishing{ContentType: "application/json", DeliveryMode: amqp.Persistent, Body: body}
			if err := s.channel.PublishWithContext(ctx, exchange, "demo", false, false, message); err != nil {
				return err
			}
		}
		created, err = call[order](ctx, s.target, "/"+create.OrderID, nil)
		return err
	}, func(err error) bool { return errors.Is(err, errNotFound) })
	return created, err
}

// nextCancel returns the next cancel event of any order.
func (s *shop) nextCancel(ctx context.Context) (event, error) {
	select {
	case d, open := <-s.cancels:
		if !open {
			return event{}, errors.New("the broker closed the subscription")
		}
		e := event{routingKey: d.RoutingKey}
		return e, json.Unmarshal(d.Body, &e)
	case <-ctx.Done():
		return event{}, ctx.Err()
	}
}

// retry repeats attempt while it fails in a passing way, for as long as patience lasts.
func retry(ctx context.Context, attempt func() error, passing func(error) bool) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		err := attempt()
		if err == nil || !passing(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(50 * time.Millisecond):
		}
	}
}
