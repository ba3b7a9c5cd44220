// Package business_test runs stock, payments, rides, policies and users' flows
// through the built binaries, in each set-up.
package business_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/order"
)

var (
	noScan    = rig.Env{"LAPSE_SCAN_ENABLED": "false"}
	eagerScan = rig.Env{"LAPSE_SCAN_GRACE": "0s", "LAPSE_SCAN_INTERVAL": "100ms"}
)

// site is one test's handle on an installation, and on all its events.
type site struct {
	*rig.Rig
	events *rig.Inbox
}

// withAPI makes an installation in which nothing fires until the test starts it.
func withAPI(t *testing.T, setup rig.Setup, env ...rig.Env) site {
	t.Helper()
	r := setup.New(t, env...)
	rig.Healthy(t, r.StartAPI())
	return site{r, r.Subscribe()}
}

// run shares the installation with a parallel subtest.
func (s site) run(name string, test func(*testing.T, site)) {
	s.T.Run(name, func(t *testing.T) {
		own := *s.Rig
		own.T = t
		own.Client = rig.NewClient(t, s.URL)
		t.Parallel()
		test(t, site{&own, s.events})
	})
}

func (s site) await(id, eventType string) rig.Event {
	s.T.Helper()
	rig.Eventually(s.T, eventType+" of "+id, func() bool { return len(s.events.Of(id, eventType)) > 0 })
	return s.events.Of(id, eventType)[0]
}

func (s site) actions(id string) (names []string) {
	for _, change := range s.History(id) {
		names = append(names, change.Action)
	}
	return names
}

func (s site) putStock(sku string, onHand int) {
	s.T.Helper()
	rig.Call[api.Stock](s.Client, http.MethodPut, "/v1/stock/"+sku, fmt.Sprintf(`{"on_hand":%d}`, onHand))
}

func (s site) wantStock(sku string, onHand, held int64) {
	s.T.Helper()
	equal(s.T, "stock", rig.Call[api.Stock](s.Client, http.MethodGet, "/v1/stock/"+sku, ""),
		api.Stock{SKU: sku, OnHand: onHand, Held: held, Available: onHand - held})
}

func (s site) putPolicy(name, body string) {
	s.T.Helper()
	rig.Call[order.Policy](s.Client, http.MethodPut, "/v1/policies/"+name, body)
}

// move gives an order a new deadline, counted from now.
func (s site) move(id, timeout string) order.View {
	s.T.Helper()
	return rig.Call[order.View](s.Client, http.MethodPut, "/v1/orders/"+id+"/deadline",
		fmt.Sprintf(`{"timeout":%q}`, timeout))
}

func stamp(fromNow time.Duration) string { return time.Now().Add(fromNow).Format(time.RFC3339Nano) }

// lasts is the timeout of an order that was created without occurred_at.
func lasts(o order.View) time.Duration {
	if o.Deadline == nil {
		return 0
	}
	return o.Deadline.Sub(o.CreatedAt)
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestAnInstallationAtWork(t *testing.T) {
	rig.InEachSetup(t, func(t *testing.T, setup rig.Setup) {
		s := withAPI(t, setup, noScan, rig.Env{
			"LAPSE_FLOWS_DIR":                  "../../../../../configs/examples",
			"LAPSE_RIDES_FREQUENT_NO_SHOWS":    "2",
			"LAPSE_RIDES_REVIEW_COMPENSATIONS": "3",
		})
		other := s.Client
		s.StartAPI()
		s.StartConsumer()
		s.run("a rush of buyers is never oversold", func(t *testing.T, s site) { rushOfBuyers(t, s, other) })
		s.run("an exclusive driver gets one ride", func(t *testing.T, s site) { exclusiveDriver(t, s, other) })
		s.run("a policy change reaches the other instance", func(t *testing.T, s site) { policyChange(t, s, other) })
		s.run("names match as written", namesAsWritten)
		s.run("no-shows earn tags", noShowTags)
		s.run("a reminder follows its deadline", reminders)
		s.run("extend and alert", extendAndAlert)
		s.run("an unanswered refund is approved", unansweredRefund)
		s.run("a meeting is announced and starts", meeting)
		s.run("receipt is confirmed after ten days", receipt)
	})
}
