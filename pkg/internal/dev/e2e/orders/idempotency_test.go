package orders

import (
	"net/http"
	"sync"
	"testing"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/order"
)

const key = "Idempotency-Key"

func testIdempotency(t *testing.T, c *rig.Client) {
	id := rig.Call[order.View](c, post, "/v1/orders", `{"flow":"purchase"}`, key, "create").ID
	path := "/v1/orders/" + id
	requests := []struct {
		method, path, body, key string
		status                  int
	}{
		{post, "/v1/orders", `{ "flow": "Purchase" }`, "create", http.StatusCreated},
		{put, path + "/deadline", `{"timeout":"1h"}`, "move", http.StatusOK},
		{patch, path, `{"labels":{"a":"1"}}`, "label", http.StatusOK},
		{post, path + "/ship", "", "too-soon", http.StatusConflict},
		{post, path + "/pay", "", "pay", http.StatusOK},
	}
	var first []string
	for _, r := range requests {
		first = append(first, string(wantStatus(t, c.Do(r.method, r.path, r.body, key, r.key), r.status).Body))
	}
	// By now the order is paid: acting again would move nothing, and would ship it.
	for i, r := range requests {
		same(t, "the repeat of "+r.key,
			string(wantStatus(t, c.Do(r.method, r.path, r.body, key, r.key), r.status).Body), first[i])
	}
	c.Refused(http.StatusConflict, order.Conflict, post, "/v1/orders", `{"flow":"ride"}`, key, "create")
	c.Refused(http.StatusConflict, order.Conflict, post, path+"/complete", "", key, "pay")
	c.Refused(http.StatusConflict, order.Conflict, post, "/v1/orders/another/pay", "", key, "pay")
	if o := c.Order(id); o.Status != "PAID" || o.Version != 4 {
		t.Errorf("the order is %s, version %d", o.Status, o.Version)
	}
}

func testKeyOfAParkedEvent(t *testing.T, c *rig.Client) {
	wantStatus(t, c.Do(post, "/v1/events", `{"event_id":"shared","order_id":"shared","action":"pay"}`), http.StatusOK)
	wantStatus(t, c.Do(post, "/v1/orders", `{"id":"shared","flow":"purchase"}`, key, "shared"), http.StatusCreated)
	same(t, "the status", c.Order("shared").Status, "PAID")
}

func TestOneKeySentAtOnceToTwoAPIsActsOnce(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	clients := []*rig.Client{rig.NewClient(t, r.StartAPI().URL()), rig.NewClient(t, r.StartAPI().URL())}
	keys := []string{"a", "b", "c", "d", "e"}
	for _, k := range keys {
		replies := make([]rig.Reply, 10)
		var sent sync.WaitGroup
		for i := range replies {
			sent.Go(func() { replies[i] = clients[i%2].Do(post, "/v1/orders", `{"flow":"purchase"}`, key, k) })
		}
		sent.Wait()
		for _, reply := range replies {
			same(t, "a reply", string(wantStatus(t, reply, http.StatusCreated).Body), string(replies[0].Body))
		}
	}
	same(t, "orders", r.Count(`SELECT count(*) FROM orders`), len(keys))
}
