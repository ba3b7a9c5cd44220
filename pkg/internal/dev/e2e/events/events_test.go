// Package events tests, on the built binaries, the events that come in and
// those that go out.
package events

import (
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/web/httpapi"
)

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// step runs a subtest, after those before it, on its parent's installation.
func step(parent *rig.Rig, name string, test func(*testing.T, *rig.Rig)) {
	parent.T.Run(name, func(t *testing.T) {
		r := rig.On(t, parent.DatabaseURL, parent.Broker, parent.Env)
		r.Client = rig.NewClient(t, parent.URL)
		test(t, r)
	})
}

// drain returns once all that is in the upstream queue has been handled.
func drain(r *rig.Rig) {
	r.T.Helper()
	id := uuid.NewString()
	r.Upstream(`{"order_id":"` + id + `","action":"create","flow":"ride"}`)
	r.AwaitStatus(id, "CREATED")
}

// outcomes posts a batch, and gives each member's outcome and code.
func outcomes(r *rig.Rig, path, batch string) (got []string) {
	r.T.Helper()
	for _, item := range rig.Call[httpapi.List[httpapi.EventResult]](r.Client, http.MethodPost, path, batch).Items {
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
	same(r.T, query, r.Count(query, args...), want)
}

// connected waits for a process's queues to be declared, which readiness does not.
func connected(t *testing.T, p *testenv.Process) *testenv.Process {
	t.Helper()
	c := rig.NewClient(t, p.URL())
	rig.Eventually(t, "the broker", func() bool { return rig.Call[httpapi.Health](c, http.MethodGet, "/readyz", "").Broker == "ok" })
	return p
}
