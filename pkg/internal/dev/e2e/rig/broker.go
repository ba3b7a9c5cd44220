package rig

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"
	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/redis/go-redis/v9"
)

// Channel opens a channel on the installation's broker.
func (r *Rig) Channel() *amqp.Channel {
	r.T.Helper()
	if r.amqp == nil || r.amqp.IsClosed() {
		conn, err := amqp.Dial(r.Broker.URL)
		Must(r.T, err)
		r.amqp = conn
		r.T.Cleanup(func() { _ = conn.CloseDeadline(time.Now().Add(time.Second)) })
	}
	ch, err := r.amqp.Channel()
	Must(r.T, err)
	return ch
}

// Publish sends messages and waits for their confirms.
func (r *Rig) Publish(exchange, key string, messages ...amqp.Publishing) {
	r.T.Helper()
	ch := r.Channel()
	defer ch.Close()
	Must(r.T, ch.Confirm(false))
	confirms := make([]*amqp.DeferredConfirmation, len(messages))
	for i, m := range messages {
		var err error
		confirms[i], err = ch.PublishWithDeferredConfirmWithContext(r.T.Context(), exchange, key, false, false, m)
		Must(r.T, err)
	}
	for _, c := range confirms {
		if !c.Wait() {
			r.T.Fatalf("the broker did not take a message for %q", exchange)
		}
	}
}

// Upstream publishes upstream events, or without RabbitMQ posts them to the API.
// Lapse must have been started once.
func (r *Rig) Upstream(bodies ...string) {
	r.T.Helper()
	if r.Setup != RabbitMQ {
		Call[json.RawMessage](r.Client, http.MethodPost, "/v1/events", strings.Join(bodies, "\n"))
		return
	}
	r.Publish(r.Broker.Prefix+".upstream", "test", Messages(bodies...)...)
}

// Redis connects to the installation's Redis.
func (r *Rig) Redis() *redis.Client {
	r.T.Helper()
	options, err := redis.ParseURL(r.Env["LAPSE_REDIS_URL"])
	Must(r.T, err)
	client := redis.NewClient(options)
	r.T.Cleanup(func() { _ = client.Close() })
	return client
}

func (r *Rig) timerQueue() string { return r.Broker.Prefix + ".timers" }
func (r *Rig) timerSet() string   { return r.Broker.Prefix + ":timers" }

// Wake hands timer messages to the consumers now, through RabbitMQ or Redis.
func (r *Rig) Wake(bodies ...string) {
	r.T.Helper()
	if r.Setup == RabbitMQ {
		r.Publish("", r.timerQueue(), Messages(bodies...)...)
		return
	}
	members := make([]redis.Z, len(bodies))
	for i, body := range bodies {
		members[i].Member = uuid.NewString() + " " + body
	}
	Must(r.T, r.Redis().ZAdd(r.T.Context(), r.timerSet(), members...).Err())
}

// TakeWakeup waits for a timer message, and takes it away. No consumer may have started.
func (r *Rig) TakeWakeup() string {
	r.T.Helper()
	if r.Setup == Redis {
		taken, err := r.Redis().BZPopMin(r.T.Context(), Patience, r.timerSet()).Result()
		Must(r.T, err)
		_, body, _ := strings.Cut(fmt.Sprint(taken.Member), " ")
		return body
	}
	ch := r.Channel()
	defer ch.Close()
	var taken amqp.Delivery
	Eventually(r.T, "a timer message", func() (found bool) {
		var err error
		taken, found, err = ch.Get(r.timerQueue(), true)
		Must(r.T, err)
		return found
	})
	return string(taken.Body)
}

// Messages makes a message of each body.
func Messages(bodies ...string) []amqp.Publishing {
	messages := make([]amqp.Publishing, len(bodies))
	for i, body := range bodies {
		messages[i].Body = []byte(body)
	}
	return messages
}
