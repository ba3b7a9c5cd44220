package rig

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/web/httpapi"
)

// Setup is what an installation has beside PostgreSQL.
type Setup string

// The set-ups.
const (
	RabbitMQ Setup = "RabbitMQ"
	Redis    Setup = "Redis"
	Neither  Setup = "neither"
)

// InEachSetup runs a test three times, side by side.
func InEachSetup(t *testing.T, test func(*testing.T, Setup)) {
	for _, s := range []Setup{RabbitMQ, Redis, Neither} {
		t.Run(string(s), func(t *testing.T) {
			t.Parallel()
			test(t, s)
		})
	}
}

// New makes an installation with nothing running. Without RabbitMQ, Upstream posts
// its events to the API, and Subscribe hears events through a webhook named
// "inbox", unless env gives subscriptions of its own.
func (s Setup) New(t *testing.T, env ...Env) *Rig {
	t.Helper()
	if s == RabbitMQ {
		return New(t, env...)
	}
	hook := new(hookInboxes)
	server := httptest.NewServer(hook)
	t.Cleanup(server.Close)
	own := Env{"LAPSE_BROKER_URL": "", "LAPSE_SUBSCRIPTIONS": fmt.Sprintf(`[{"name":"inbox","url":%q,"secret":"whsec_aW5ib3gtc2VjcmV0LTAxMjM0NTY3ODlhYmNk"}]`, server.URL)}
	if s == Redis {
		own["LAPSE_REDIS_URL"] = testenv.RedisURL(t)
	}
	r := New(t, append([]Env{own}, env...)...)
	r.Setup, r.hook = s, hook
	return r
}

// Start is New with an API and a consumer running.
func (s Setup) Start(t *testing.T, env ...Env) *Rig {
	t.Helper()
	r := s.New(t, env...)
	r.StartAPI()
	r.StartConsumer()
	return r
}

// hookInboxes hands each webhook to every inbox.
type hookInboxes struct {
	mu      sync.Mutex
	inboxes []*Inbox
}

func (h *hookInboxes) add(in *Inbox) *Inbox {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.inboxes = append(h.inboxes, in)
	return in
}

func (h *hookInboxes) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, in := range h.inboxes {
		in.add(amqp.Delivery{Body: body})
	}
}

// Step runs a subtest on the same installation.
func (r *Rig) Step(name string, test func(*testing.T, *Rig)) {
	r.T.Run(name, func(t *testing.T) {
		own := On(t, r.DatabaseURL, r.Broker)
		own.Env, own.Setup, own.hook = r.with(nil), r.Setup, r.hook
		if r.Client != nil {
			own.Client = NewClient(t, r.URL)
			own.Key = r.Key
		}
		test(t, own)
	})
}

// TestClock gives a new installation a clock that Advance moves.
var TestClock = Env{"LAPSE_CLOCK_MODE": "test"}

// Advance moves a test clock, and returns once all that fell due has been done.
func (c *Client) Advance(by string) time.Time {
	c.t.Helper()
	return Call[httpapi.Clock](c, http.MethodPost, "/v1/admin/clock/advance", `{"by":"`+by+`"}`).Now
}

// Equal reports a difference, and lets the test go on.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
