// Package orders tests the order routes of the built API.
package orders

import (
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
)

const (
	get   = http.MethodGet
	post  = http.MethodPost
	put   = http.MethodPut
	patch = http.MethodPatch
)

// With no consumer running, an order stays as the API left it.
func TestAPI(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.StartAPI()
	for name, test := range map[string]func(*testing.T, *rig.Client){
		"create":                            testCreate,
		"loose input":                       testLooseInput,
		"every action":                      testActions,
		"history":                           testHistory,
		"patch":                             testPatch,
		"deadline":                          testDeadline,
		"refusals":                          testRefusals,
		"unknown routes":                    testUnknownRoutes,
		"idempotency":                       testIdempotency,
		"a key that is an event's id":       testKeyOfAParkedEvent,
		"OpenAPI has every route":           testSpecRoutes,
		"OpenAPI fits requests and replies": testSpecSchemas,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, rig.NewClient(t, r.URL))
		})
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func wantStatus(t *testing.T, reply rig.Reply, status int) rig.Reply {
	t.Helper()
	if reply.Status != status {
		t.Fatalf("got %d %s, want %d", reply.Status, reply.Body, status)
	}
	return reply
}
