package rig

import (
	"net/http"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
)

// Setup is what an installation has beside PostgreSQL.
type Setup string

// The set-ups.
const (
	RabbitMQ Setup = "RabbitMQ"
	Redis    Setup = "Redis"
	Neither  Setup = "neither"
)

// InEachSetup runs a test three times, side by side with other tests. Only the first
// set-up is a part of the quick tests.
func InEachSetup(t *testing.T, test func(*testing.T, Setup)) {
	In(t, []Setup{RabbitMQ, Redis, Neither}, test)
}

// In is InEachSetup for a test of something that only some set-ups have.
func In(t *testing.T, setups []Setup, test func(*testing.T, Setup)) {
	t.Parallel()
	for i, s := range setups {
		t.Run(string(s), func(t *testing.T) {
			if i > 0 {
				testenv.LongOnly(t)
			}
			t.Parallel()
			test(t, s)
		})
	}
}

// New makes an installation with nothing running. Without RabbitMQ, Subscribe hears
// events through a Feed named "inbox", unless env gives subscriptions of its own.
func (s Setup) New(t *testing.T, env ...Env) *Rig {
	t.Helper()
	if s == RabbitMQ {
		return New(t, env...)
	}
	r := New(t, NoBroker)
	r.Setup = s
	if s == Redis {
		r.Env["LAPSE_REDIS_URL"] = testenv.RedisURL(t)
		r.deleteAfterwards(r.timerSet())
	}
	r.Env = r.with(env)
	if r.Env[subscriptions] == "" {
		r.inbox = r.AddFeed("inbox", "#")
	}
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

// Healthy waits until a process has its broker or Redis, which readiness does not.
// Its queues are then declared.
func Healthy(t *testing.T, p *testenv.Process) *testenv.Process {
	t.Helper()
	c := NewClient(t, p.URL())
	Eventually(t, "the process to be healthy", func() bool {
		return Call[api.Health](c, http.MethodGet, "/readyz", "").Status == "ok"
	})
	return p
}

// Step runs a subtest on the same installation.
func (r *Rig) Step(name string, test func(*testing.T, *Rig)) {
	r.T.Run(name, func(t *testing.T) {
		own := On(t, r.DatabaseURL, r.Broker)
		own.Env = r.with(nil)
		own.Setup = r.Setup
		own.inbox = r.inbox
		own.Bin = r.Bin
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
	return Call[api.Clock](c, http.MethodPost, "/v1/admin/clock/advance", `{"by":"`+by+`"}`).Now
}

// Equal reports a difference, and lets the test go on.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
