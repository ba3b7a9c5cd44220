package rig

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"

	amqp "github.com/rabbitmq/amqp091-go"
)

const subscriptions = "LAPSE_SUBSCRIPTIONS"

// AddSubscription adds one, given as JSON, for the processes started afterwards.
func (r *Rig) AddSubscription(one string) {
	if list, some := strings.CutSuffix(r.Env[subscriptions], "]"); some {
		r.Env[subscriptions] = list + "," + one + "]"
	} else {
		r.Env[subscriptions] = "[" + one + "]"
	}
}

// Feed is a subscription of the set-up's own kind: a queue with RabbitMQ, a stream
// with Redis, and a webhook with neither.
type Feed struct {
	key  string // of the queue or the stream
	hook hook
}

// AddFeed subscribes to the events that match a pattern.
func (r *Rig) AddFeed(name, pattern string) *Feed {
	f := &Feed{key: r.Broker.Name(name)}
	target := fmt.Sprintf(`"queue":%q`, f.key)
	switch r.Setup {
	case Redis:
		target = fmt.Sprintf(`"stream":%q`, f.key)
		r.deleteAfterwards(f.key)
	case Neither:
		server := httptest.NewServer(&f.hook)
		r.T.Cleanup(server.Close)
		target = fmt.Sprintf(`"url":%q,"secret":"whsec_aW5ib3gtc2VjcmV0LTAxMjM0NTY3ODlhYmNk"`, server.URL)
	}
	r.AddSubscription(fmt.Sprintf(`{"name":%q,"events":[%q],%s}`, name, pattern, target))
	return f
}

// deleteAfterwards leaves no key behind. A Redis that has stopped has none.
func (r *Rig) deleteAfterwards(key string) {
	client := r.Redis()
	r.T.Cleanup(func() { client.Del(context.Background(), key) })
}

// Open collects the feed's events from now on, for the test that r belongs to.
func (f *Feed) Open(r *Rig) *Inbox {
	r.T.Helper()
	switch r.Setup {
	case RabbitMQ:
		return r.Consume(f.key)
	case Redis:
		return r.readStream(f.key)
	}
	in := newInbox(r.T)
	f.hook.change(func() { f.hook.inboxes = append(f.hook.inboxes, in) })
	return in
}

// Break takes the subscriber away, until mend brings it back and opens it.
func (f *Feed) Break(r *Rig) (mend func() *Inbox) {
	r.T.Helper()
	switch r.Setup {
	case RabbitMQ:
		_, err := r.Channel().QueueDelete(f.key, false, false, false)
		Must(r.T, err)
		return func() *Inbox {
			_, err := r.Channel().QueueDeclare(f.key, true, false, false, false, nil)
			Must(r.T, err)
			return r.Consume(f.key)
		}
	case Redis:
		Must(r.T, r.Redis().Set(r.T.Context(), f.key, "not a stream", 0).Err())
		return func() *Inbox {
			Must(r.T, r.Redis().Del(r.T.Context(), f.key).Err())
			return r.streamAfter(f.key, "0")
		}
	}
	f.hook.change(func() { f.hook.away = true })
	return func() *Inbox {
		defer f.hook.change(func() { f.hook.away = false })
		return f.Open(r)
	}
}

func (r *Rig) readStream(key string) *Inbox {
	r.T.Helper()
	newest, err := r.Redis().XRevRangeN(r.T.Context(), key, "+", "-", 1).Result()
	Must(r.T, err)
	if len(newest) == 0 {
		return r.streamAfter(key, "0")
	}
	return r.streamAfter(key, newest[0].ID)
}

// streamAfter reads when it is asked, so it has every entry that Redis has by then.
func (r *Rig) streamAfter(key, last string) *Inbox {
	var reading sync.Mutex
	in := newInbox(r.T)
	client := r.Redis()
	in.fetch = func() {
		reading.Lock()
		defer reading.Unlock()
		entries, err := client.XRange(r.T.Context(), key, "("+last, "+").Result()
		if err != nil {
			r.T.Errorf("reading the stream %s: %v", key, err)
		}
		for _, entry := range entries {
			last = entry.ID
			in.add(amqp.Delivery{Body: fmt.Append(nil, entry.Values["event"])})
		}
	}
	return in
}

// hook hands each webhook to every inbox.
type hook struct {
	mu      sync.Mutex
	away    bool
	inboxes []*Inbox
}

func (h *hook) change(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
}

func (h *hook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	h.mu.Lock()
	defer h.mu.Unlock()
	if err != nil || h.away {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	for _, in := range h.inboxes {
		in.add(amqp.Delivery{
			Body: body, ContentType: r.Header.Get("Content-Type"), MessageId: r.Header.Get("Webhook-Id"),
			Headers: amqp.Table{"traceparent": r.Header.Get("Traceparent")},
		})
	}
}
