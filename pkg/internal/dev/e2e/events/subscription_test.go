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

func neverAnswer(_ http.ResponseWriter, r *http.Request, _ int) { <-r.Context().Done() }

func TestSubscriberThatIsAwayHoldsUpNoOtherAndCatchesUp(t *testing.T) {
	rig.InEachSetup(t, testSubscriberThatIsAwayHoldsUpNoOtherAndCatchesUp)
}

func testSubscriberThatIsAwayHoldsUpNoOtherAndCatchesUp(t *testing.T, setup rig.Setup) {
	sound := newHook(t, func(http.ResponseWriter, *http.Request, int) {})
	silent := newHook(t, neverAnswer)
	flaky := newHook(t, func(w http.ResponseWriter, _ *http.Request, tries int) {
		if tries < 3 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	r := setup.New(t, rig.Env{
		"LAPSE_WEBHOOKS_TIMEOUT":     "10m",
		"LAPSE_WEBHOOKS_CONCURRENCY": "1",
		"LAPSE_RETRY_BACKOFF":        "50ms",
		"LAPSE_RETRY_MAX_ATTEMPTS":   "20",
	})
	r.AddSubscription(silent.subscription("silent", "#"))
	r.AddSubscription(flaky.subscription("flaky", "ride.order.cancelled"))
	r.AddSubscription(sound.subscription("sound", "ride.#"))
	stock := r.AddFeed("stock", "*.order.cancelled")
	away := r.AddFeed("away", "ride.order.cancelled")
	rig.Healthy(t, r.StartAPI())
	consumer := rig.NewClient(t, rig.Healthy(t, r.StartConsumer()).URL())
	comeBack := away.Break(r)
	all := r.Subscribe()
	cancels := stock.Open(r)

	r.Create(`{"id":"o-1","flow":"purchase"}`)
	silent.await(t, "o-1", 1)
	rig.Call[order.View](r.Client, http.MethodPost, "/v1/orders", `{"id":"r-1","flow":"ride"}`, "traceparent", trace)
	r.Act("r-1", "cancel", "")
	cancel := all.Await("r-1", order.EventCancelled)
	rig.Equal(t, "another subscription's copy",
		string(cancels.Await("r-1", order.EventCancelled).Delivery.Body), string(cancel.Delivery.Body))
	rig.Equal(t, "the trace of a call", sound.await(t, "r-1", 2)[0].TraceParent, trace)
	rig.Equal(t, "events that match no pattern", len(sound.of("o-1"))+len(cancels.Of("", order.EventCreated)), 0)

	rig.Eventually(t, "the absent subscriber to be missed", func() bool {
		n, _ := consumer.Metric(`lapse_deliveries_total{outcome="failed",subscription="away"}`)
		return n > 0
	})
	rig.Equal(t, "the id of the late copy", comeBack().Await("r-1", order.EventCancelled).ID, cancel.ID)
	for _, e := range flaky.await(t, "r-1", 3) {
		rig.Equal(t, "the id of a retry", e.ID, cancel.ID)
	}
	rig.Eventually(t, "all but the silent one to be done", func() bool {
		return r.Count(`SELECT count(*) FROM outbox WHERE subscription <> 'silent'`) == 0
	})
	rig.Equal(t, "calls beyond the silent one's concurrency", len(silent.of("r-1")), 0)
	rig.Equal(t, "dead letters", r.Count(`SELECT count(*) FROM dead_letters`), 0)
}

func TestDeliveriesThatRunOutOfAttemptsBecomeDeadLetters(t *testing.T) {
	rig.InEachSetup(t, func(t *testing.T, setup rig.Setup) {
		target := newHook(t, func(http.ResponseWriter, *http.Request, int) {})
		moved := newHook(t, func(w http.ResponseWriter, r *http.Request, _ int) {
			http.Redirect(w, r, target.url, http.StatusTemporaryRedirect)
		})
		r := setup.New(t, rig.Env{
			"LAPSE_WEBHOOKS_TIMEOUT":   "200ms",
			"LAPSE_RETRY_BACKOFF":      "10ms",
			"LAPSE_RETRY_MAX_ATTEMPTS": "2",
		})
		r.AddSubscription(moved.subscription("moved", "#"))
		r.AddSubscription(newHook(t, neverAnswer).subscription("silent", "#"))
		gone := r.AddFeed("gone", "#")
		whyGone := "delivery_failed"
		if setup == rig.RabbitMQ {
			whyGone = "unroutable"
		}
		rig.Healthy(t, r.StartAPI())
		rig.Healthy(t, r.StartConsumer())
		gone.Break(r)
		inbox := r.Subscribe()
		r.Upstream(`{"order_id":"o-1","action":"create","flow":"ride"}`)
		e := inbox.Await("o-1", order.EventCreated)
		for name, reason := range map[string]string{
			"moved":  "delivery_failed",
			"silent": "delivery_failed",
			"gone":   whyGone,
		} {
			awaitCount(r, 1,
				`SELECT count(*) FROM dead_letters WHERE kind = 'delivery' AND subscription = $1 AND reason = $2
			AND attempts = 2 AND order_id = 'o-1' AND event_id = $3 AND convert_from(body, 'UTF8') = $4`,
				name, reason, e.ID, string(e.Delivery.Body))
		}
		rig.Equal(t, "redirects followed", len(target.of("o-1")), 0)
	})
}
