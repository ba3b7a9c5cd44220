package events

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/order"
)

const secret = "whsec_c2lnbmluZyBrZXkgZm9yIHRoZXNlIHRlc3RzIG9ubHk="

// hook is a subscriber's endpoint, which checks and records every call.
type hook struct {
	url string

	mu    sync.Mutex
	calls []rig.Event
}

func newHook(t *testing.T, answer func(w http.ResponseWriter, r *http.Request, tries int)) *hook {
	verifier, err := standardwebhooks.NewWebhook(secret)
	rig.Must(t, err)
	h := &hook{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		var e rig.Event
		if err := verifier.Verify(body, r.Header); err != nil || json.Unmarshal(body, &e) != nil ||
			r.Header.Get("Webhook-Id") != e.ID || r.Header.Get("Traceparent") != e.TraceParent {
			t.Errorf("a bad call (%v): %v %s", err, r.Header, body)
		}
		h.mu.Lock()
		h.calls = append(h.calls, e)
		h.mu.Unlock()
		answer(w, r, len(h.of(e.Subject)))
	}))
	t.Cleanup(server.Close)
	h.url = server.URL
	return h
}

func (h *hook) of(orderID string) []rig.Event {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(h.calls), func(e rig.Event) bool { return e.Subject != orderID })
}

func (h *hook) await(t *testing.T, orderID string, calls int) []rig.Event {
	t.Helper()
	rig.Eventually(t, "calls about "+orderID, func() bool { return len(h.of(orderID)) >= calls })
	return h.of(orderID)
}

func (h *hook) subscription(name, pattern string) string {
	return fmt.Sprintf(`{"name":%q,"events":[%q],"url":%q,"secret":%q}`, name, pattern, h.url, secret)
}

func queueSubscription(name, pattern, queue string) string {
	return fmt.Sprintf(`{"name":%q,"events":[%q],"queue":%q}`, name, pattern, queue)
}

func neverAnswer(_ http.ResponseWriter, r *http.Request, _ int) { <-r.Context().Done() }

func deleteQueue(r *rig.Rig, queue string) {
	_, err := r.Channel().QueueDelete(queue, false, false, false)
	rig.Must(r.T, err)
}

func TestSubscriberThatIsAwayHoldsUpNoOtherAndCatchesUp(t *testing.T) {
	t.Parallel()
	sound, silent := newHook(t, func(http.ResponseWriter, *http.Request, int) {}), newHook(t, neverAnswer)
	flaky := newHook(t, func(w http.ResponseWriter, _ *http.Request, tries int) {
		if tries < 3 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	r := rig.New(t, rig.Env{"LAPSE_WEBHOOKS_TIMEOUT": "10m", "LAPSE_WEBHOOKS_CONCURRENCY": "1", "LAPSE_RETRY_BACKOFF": "50ms", "LAPSE_RETRY_MAX_ATTEMPTS": "20"})
	stock, away := r.Broker.Name("stock"), r.Broker.Name("away")
	r.Env["LAPSE_SUBSCRIPTIONS"] = fmt.Sprintf("[%s,%s,%s,%s,%s]", silent.subscription("silent", "#"),
		flaky.subscription("flaky", "ride.order.cancelled"), queueSubscription("away", "ride.order.cancelled", away),
		sound.subscription("sound", "ride.#"), queueSubscription("stock", "*.order.cancelled", stock))
	connected(t, r.StartAPI())
	consumer := rig.NewClient(t, connected(t, r.StartConsumer()).URL())
	deleteQueue(r, away)
	exchange, queue := r.Subscribe(), r.Consume(stock)

	r.Create(`{"id":"o-1","flow":"purchase"}`)
	silent.await(t, "o-1", 1)
	rig.Call[order.View](r.Client, http.MethodPost, "/v1/orders", `{"id":"r-1","flow":"ride"}`, "traceparent", trace)
	r.Act("r-1", "cancel", "")
	cancel := exchange.Await("r-1", order.EventCancelled)
	same(t, "the queue's copy", string(queue.Await("r-1", order.EventCancelled).Delivery.Body), string(cancel.Delivery.Body))
	same(t, "the trace of a call", sound.await(t, "r-1", 2)[0].TraceParent, trace)
	same(t, "events that match no pattern", len(sound.of("o-1"))+len(queue.Of("", order.EventCreated)), 0)

	rig.Eventually(t, "the deleted queue to be missed", func() bool {
		n, _ := consumer.Metric(`lapse_deliveries_total{outcome="failed",subscription="away"}`)
		return n > 0
	})
	_, err := r.Channel().QueueDeclare(away, true, false, false, false, nil)
	rig.Must(t, err)
	same(t, "the id of the late copy", r.Consume(away).Await("r-1", order.EventCancelled).ID, cancel.ID)
	for _, e := range flaky.await(t, "r-1", 3) {
		same(t, "the id of a retry", e.ID, cancel.ID)
	}
	rig.Eventually(t, "all but the silent one to be done", func() bool {
		return r.Count(`SELECT count(*) FROM outbox WHERE subscription <> 'silent'`) == 0
	})
	same(t, "calls beyond the silent one's concurrency", len(silent.of("r-1")), 0)
	same(t, "dead letters", r.Count(`SELECT count(*) FROM dead_letters`), 0)
}

func TestDeliveriesThatRunOutOfAttemptsBecomeDeadLetters(t *testing.T) {
	t.Parallel()
	target := newHook(t, func(http.ResponseWriter, *http.Request, int) {})
	moved := newHook(t, func(w http.ResponseWriter, r *http.Request, _ int) {
		http.Redirect(w, r, target.url, http.StatusTemporaryRedirect)
	})
	r := rig.New(t, rig.Env{"LAPSE_WEBHOOKS_TIMEOUT": "200ms", "LAPSE_RETRY_BACKOFF": "10ms", "LAPSE_RETRY_MAX_ATTEMPTS": "2"})
	gone := r.Broker.Name("gone")
	r.Env["LAPSE_SUBSCRIPTIONS"] = fmt.Sprintf("[%s,%s,%s]",
		moved.subscription("moved", "#"), newHook(t, neverAnswer).subscription("silent", "#"), queueSubscription("gone", "#", gone))
	connected(t, r.StartConsumer())
	deleteQueue(r, gone)
	inbox := r.Subscribe()
	r.Upstream(`{"order_id":"o-1","action":"create","flow":"ride"}`)
	e := inbox.Await("o-1", order.EventCreated)
	for name, reason := range map[string]string{"moved": "delivery_failed", "silent": "delivery_failed", "gone": "unroutable"} {
		awaitCount(r, 1, `SELECT count(*) FROM dead_letters WHERE kind = 'delivery' AND subscription = $1 AND reason = $2
			AND attempts = 2 AND order_id = 'o-1' AND event_id = $3 AND convert_from(body, 'UTF8') = $4`, name, reason, e.ID, string(e.Delivery.Body))
	}
	same(t, "redirects followed", len(target.of("o-1")), 0)
}
