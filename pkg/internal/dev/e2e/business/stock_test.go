package business_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/order"
)

// race sends n requests from several clients at once, and counts the replies by
// status and code.
func race(n int, send func(i int) rig.Reply) map[string]int {
	const clients = 32
	replies := make([]rig.Reply, n)
	var wg sync.WaitGroup
	for client := range clients {
		wg.Go(func() {
			for i := client; i < n; i += clients {
				replies[i] = send(i)
			}
		})
	}
	wg.Wait()
	counts := map[string]int{}
	for _, reply := range replies {
		counts[fmt.Sprint(reply.Status, reply.Problem().Code)]++
	}
	return counts
}

func rushOfBuyers(t *testing.T, s site, other *rig.Client) {
	s.putStock("left", 100)
	s.putStock("right", 100)
	apis := []*rig.Client{s.Client, other}
	carts := []string{`{"sku":"left"},{"sku":"right"}`, `{"sku":"right"},{"sku":"left"}`}
	equal(t, "replies", race(1000, func(i int) rig.Reply {
		id := fmt.Sprint("rush-", i)
		reply := apis[i%2].Insist(http.MethodPost, "/v1/orders",
			fmt.Sprintf(`{"id":%q,"flow":"purchase","items":[%s]}`, id, carts[i/2%2]))
		if reply.Status != http.StatusCreated {
			return reply
		}
		return apis[1-i%2].Insist(http.MethodPost, "/v1/orders/"+id+"/pay", "")
	}), map[string]int{"200": 100, "409out_of_stock": 900})
	s.wantStock("left", 0, 0)
	s.wantStock("right", 0, 0)
	equal(t, "orders", s.Count(`SELECT count(*) FROM orders WHERE id LIKE 'rush-%'`), 100)
}

func TestEveryPathReleasesTheSame(t *testing.T) {
	rig.InEachSetup(t, func(t *testing.T, setup rig.Setup) {
		s := withAPI(t, setup, noScan)
		s.putStock("A1", 10)
		create := func(id, timeout string) {
			s.Create(fmt.Sprintf(`{"id":%q,"flow":"purchase","timeout":%q,
			"items":[{"sku":"A1","quantity":3},{"sku":"uncounted"}],
			"holds":[{"kind":"coupon","id":"SAVE10"},{"kind":"points","id":"c-7","quantity":300}]}`, id, timeout))
		}
		create("api", "1h")
		create("timer", "1h")
		create("scan", "1ms")
		s.wantStock("A1", 10, 9)
		s.Act("api", "cancel", "")
		s.MustRun(eagerScan, "--cron", "--once")
		s.StartConsumer()
		s.move("timer", "1ms")
		for _, source := range []string{"api", "scan", "timer"} {
			e := s.await(source, order.EventCancelled)
			equal(t, "source", e.Data.Source, source)
			equal(t, "released by "+source, e.Data.Released, []order.Hold{
				{Kind: "stock", ID: "A1", Quantity: 3}, {Kind: "stock", ID: "uncounted", Quantity: 1},
				{Kind: "coupon", ID: "SAVE10", Quantity: 1}, {Kind: "points", ID: "c-7", Quantity: 300},
			})
		}
		s.wantStock("A1", 10, 0)
	})
}

func TestRacingCancelsGiveStockBackOnce(t *testing.T) {
	rig.InEachSetup(t, testRacingCancelsGiveStockBackOnce)
}

func testRacingCancelsGiveStockBackOnce(t *testing.T, setup rig.Setup) {
	const orders = 16
	s := withAPI(t, setup, eagerScan)
	name := func(i int) string { return fmt.Sprint("o-", i) }
	// A real timer message for each order is kept, to be delivered again in the race.
	var repeats []string
	for i := range orders {
		s.putStock(name(i), 10)
		s.Create(fmt.Sprintf(`{"id":%q,"flow":"purchase","timeout":"1ms","items":[{"sku":%[1]q,"quantity":3}]}`,
			name(i)))
		if setup != rig.Neither {
			repeats = append(repeats, s.TakeWakeup())
		}
		s.move(name(i), "1h")
	}
	s.StartConsumer(noScan)
	s.StartCron(rig.NoBroker)
	s.StartCron(rig.NoBroker)

	deadline := time.Now().Add(time.Second)
	var customers sync.WaitGroup
	for i := range orders {
		path := "/v1/orders/" + name(i)
		rig.Call[order.View](s.Client, http.MethodPut, path+"/deadline",
			fmt.Sprintf(`{"deadline":%d}`, deadline.UnixMilli()))
		customers.Go(func() {
			// Spread around the deadline, so that each side wins some.
			<-time.After(time.Until(deadline) + time.Duration(i-orders/3)*2*time.Millisecond)
			reply := s.Do(http.MethodPost, path+"/cancel", "")
			if reply.Status != http.StatusOK && reply.Problem().Code != order.InvalidTransition {
				t.Errorf("cancel: %d %s", reply.Status, reply.Body)
			}
		})
	}
	defer customers.Wait()
	<-time.After(time.Until(deadline))
	if setup != rig.Neither {
		s.Wake(repeats...)
	}
	customers.Wait()

	for i := range orders {
		s.await(name(i), order.EventCancelled)
		s.wantStock(name(i), 10, 0)
	}
	equal(t, "cancel events",
		s.Count(`SELECT count(*) FROM history WHERE event_key = 'purchase.order.cancelled'`), orders)
}
