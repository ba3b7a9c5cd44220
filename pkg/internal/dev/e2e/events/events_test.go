// Package events tests, on the built binaries, the events that come in and
// those that go out. Only the hold-off behind the upstream queue needs RabbitMQ;
// the rest runs in each set-up.
package events

import (
	"fmt"
	"net/http"

	"github.com/google/uuid"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
)

// drain returns once all upstream events so far have been handled.
func drain(r *rig.Rig) {
	r.T.Helper()
	// The first may commit ahead of events in its own batch whose orders are locked. The second
	// is in a later batch, which begins only when those have been applied or deferred.
	for range 2 {
		id := uuid.NewString()
		r.Upstream(`{"order_id":"` + id + `","action":"create","flow":"ride"}`)
		r.AwaitStatus(id, "CREATED")
	}
	// An event is deferred if the sweep of parked events happens to have its order's lock.
	rig.Eventually(r.T, "deferred events to be applied", func() bool {
		return r.Count(`SELECT count(*) FROM deferred`) == 0
	})
}

// outcomes posts a batch, and gives each member's outcome and code.
func outcomes(r *rig.Rig, path, batch string) (got []string) {
	r.T.Helper()
	for _, item := range rig.Call[api.List[api.EventResult]](r.Client, http.MethodPost, path, batch).Items {
		line := item.OrderID + " " + string(item.Outcome)
		if item.Code != "" {
			line += " " + string(item.Code)
		}
		got = append(got, line)
	}
	return got
}

func awaitCount(r *rig.Rig, want int, query string, args ...any) {
	r.T.Helper()
	rig.Eventually(r.T, query, func() bool { return r.Count(query, args...) >= want })
	rig.Equal(r.T, query, r.Count(query, args...), want)
}

// send delivers messages as their publisher would: to an exchange under a key or,
// without RabbitMQ, as webhooks to the source that has the key as its name.
func send(r *rig.Rig, exchange, key string, messages ...amqp.Publishing) {
	r.T.Helper()
	if r.Setup == rig.RabbitMQ {
		r.Publish(exchange, key, messages...)
		return
	}
	for _, m := range messages {
		rig.Call[api.List[api.EventResult]](r.Client, http.MethodPost, "/v1/sources/"+key, string(m.Body),
			"Content-Encoding", m.ContentEncoding)
	}
}

// ownExchange declares an exchange of the shop's. from gives the keys with which a
// source takes what send delivers there, in words that are both JSON and YAML.
func ownExchange(r *rig.Rig) (exchange string, from func(key string) string) {
	r.T.Helper()
	exchange = r.Broker.Name("shop")
	if r.Setup != rig.RabbitMQ {
		return exchange, func(key string) string { return fmt.Sprintf(`"name": %q`, key) }
	}
	rig.Must(r.T, r.Channel().ExchangeDeclare(exchange, amqp.ExchangeTopic, true, false, false, false, nil))
	return exchange, func(key string) string { return fmt.Sprintf(`"exchange": %q, "routing_key": %q`, exchange, key) }
}
