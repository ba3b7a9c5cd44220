package doubts

import (
	"encoding/json"
	"net/http"
	"sync"
	"testing"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
)

func TestALockedRowDelaysOnlyItsOwnOrder(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, eager, rig.Env{"LAPSE_UPSTREAM_MAX_HOLDOFF": "never"})

	r.Step("the queue goes on, and the order stays open while its payment waits", func(_ *testing.T, r *rig.Rig) {
		others := ids("other", 50)
		create(r, "1h", others...)
		r.MustRun(nil, "pause")
		create(r, "1ms", "locked")
		release := hold(r, `SELECT FROM orders WHERE id = 'locked' FOR UPDATE`)
		r.MustRun(nil, "resume")
		r.Upstream(events(pay, append([]string{"locked"}, others...)...)...)
		wantPaid(r, others...)
		passTime(r)
		release()
		wantPaid(r, "locked")
	})
	r.Step("a payment that was answered 503 still beats the timeout", func(t *testing.T, r *rig.Rig) {
		r.MustRun(nil, "pause")
		create(r, "1ms", "by-http")
		release := hold(r, `SELECT FROM orders WHERE id = 'by-http' FOR UPDATE`)
		r.MustRun(nil, "resume")
		var callers sync.WaitGroup
		for range 6 {
			callers.Go(func() {
				rig.Equal(t, "the payment's status",
					r.Do(http.MethodPost, "/v1/orders/by-http/pay", "").Status, http.StatusServiceUnavailable)
			})
			r.Create(`{"flow":"purchase"}`)
		}
		callers.Wait()
		release()
		wantPaid(r, "by-http")
		rig.Equal(t, "refunds", r.Count(`SELECT count(*) FROM refunds`), 0)
	})
	r.Step("locked stock delays only the orders that have it", func(_ *testing.T, r *rig.Rig) {
		rig.Call[json.RawMessage](r.Client, http.MethodPut, "/v1/stock/A", `{"on_hand":10}`)
		r.Create(`{"id":"with-a","flow":"purchase","items":[{"sku":"A"}]}`)
		r.MustRun(nil, "pause")
		r.Create(`{"id":"due-with-a","flow":"purchase","timeout":"1ms","items":[{"sku":"A"}]}`)
		create(r, "1h", "without-a")
		release := hold(r, `SELECT FROM stock FOR UPDATE`)
		r.MustRun(nil, "resume")
		r.Upstream(events(pay, "with-a", "without-a")...)
		wantPaid(r, "without-a")
		passTime(r)
		release()
		wantPaid(r, "with-a")
		r.AwaitStatus("due-with-a", "CANCELLED")
	})
}
