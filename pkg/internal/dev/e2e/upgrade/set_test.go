// Package upgrade holds what earlier releases left in the database and the
// broker, and checks that this one carries on from there.
//
// Each folder under testdata is one release's set, and is never changed once that
// release is out. To add a set, run this package's tests with -record testdata/NAME.
// In make test-all, they also build the last release and run it beside this one.
package upgrade

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
)

// The files of a set.
const (
	dumpFile     = "database.sql"
	messagesFile = "messages.json"
	repliesFile  = "replies.json"
	configFile   = "lapse.yaml"
	flowsDir     = "flows"
)

const operatorKey, approverKey = "not-a-secret-0123456789", "not-a-secret-9876543210"

// message is one that was in flight. Its queue is named without the prefix.
type message struct {
	Queue       string `json:"queue"`
	Type        string `json:"type,omitempty"`
	ContentType string `json:"content_type,omitempty"`
	Body        string `json:"body"`
}

func (m message) publishing() amqp.Publishing {
	return amqp.Publishing{Type: m.Type, ContentType: m.ContentType, Body: []byte(m.Body)}
}

// The request that was made under an Idempotency-Key.
const (
	idempotencyKey = "checkout-1"
	keyedOrder     = `{"flow":"purchase","customer_id":"c-2","timeout":"never"}`
)

// hook is a webhook subscriber.
type hook struct {
	url string

	mu      sync.Mutex
	failing bool
	bodies  map[string]string // by webhook-id
}

func startHook(t *testing.T) *hook {
	h := &hook{bodies: map[string]string{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.failing || err != nil {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		h.bodies[r.Header.Get("Webhook-Id")] = string(body)
	}))
	t.Cleanup(server.Close)
	h.url = server.URL
	return h
}

// subscription is the setting that sends the hook the events that match a pattern.
func (h *hook) subscription(pattern string) string {
	return fmt.Sprintf(`[{"name":"notices","events":[%q],"url":%q,"secret":"whsec_%s"}]`,
		pattern, h.url, strings.Repeat("c2ln", 8))
}

// install points a rig at a set's files, and at a subscriber of its own.
func install(t *testing.T, dir string) (*rig.Rig, *hook) {
	h := startHook(t)
	return rig.New(t, rig.Env{
		"LAPSE_CONFIG":        filepath.Join(dir, configFile),
		"LAPSE_FLOWS_DIR":     filepath.Join(dir, flowsDir),
		"LAPSE_SUBSCRIPTIONS": h.subscription("*.order.cancelled"),
	}), h
}

func (h *hook) fail() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.failing = true
}

func (h *hook) received(id string) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.bodies[id]
}

// take removes messages from a queue up to one that names an order.
func take(r *rig.Rig, queue, orderID string) (d amqp.Delivery) {
	r.T.Helper()
	ch := r.Channel()
	defer ch.Close()
	rig.Eventually(r.T, "a message for "+orderID, func() bool {
		var err error
		d, _, err = ch.Get(r.Broker.Prefix+"."+queue, true)
		rig.Must(r.T, err)
		return strings.Contains(string(d.Body), `"`+orderID+`"`)
	})
	return d
}

// restore loads a dump into the rig's database.
func restore(r *rig.Rig, path string) {
	sql, err := os.ReadFile(path)
	rig.Must(r.T, err)
	r.Exec(string(sql))
}

func readJSON[T any](t *testing.T, path string) (value T) {
	t.Helper()
	text, err := os.ReadFile(path)
	rig.Must(t, err)
	rig.Must(t, json.Unmarshal(text, &value))
	return value
}
