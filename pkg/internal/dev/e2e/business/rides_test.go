package business_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/order"
)

func (s site) driver(id string) api.Driver {
	return rig.Call[api.Driver](s.Client, http.MethodGet, "/v1/drivers/"+id, "")
}

func (s site) customer(id string) api.Customer {
	return rig.Call[api.Customer](s.Client, http.MethodGet, "/v1/customers/"+id, "")
}

func TestOnlyTheSecondDriverIsCompensated(t *testing.T) {
	rig.InEachSetup(t, func(t *testing.T, setup rig.Setup) {
		s := withAPI(t, setup, noScan)
		s.putPolicy("fares", `{"flow":"ride","timeout":"1h","compensation":300}`)
		s.Create(`{"id":"ride","flow":"ride"}`)
		s.Act("ride", "accept", `{"driver_id":"first"}`)
		s.Act("ride", "driver-arrived", `{"timeout":"1ms"}`)
		s.Act("ride", "reassign", `{"driver_id":"second"}`)
		s.Refused(http.StatusConflict, order.Conflict, http.MethodPost, "/v1/orders/ride/driver-arrived",
			`{"driver_id":"first"}`)
		s.Act("ride", "driver-arrived", `{"driver_id":"second"}`)

		s.fireAllThatIsDue()
		equal(t, "status after the first driver's deadline", s.Order("ride").Status, "DRIVER_ARRIVED")
		s.move("ride", "1ms")
		e := s.await("ride", order.EventCancelled)
		equal(t, "released", e.Data.Released, []order.Hold{{Kind: "driver", ID: "second", Quantity: 1}})
		equal(t, "no fault", e.Data.Order.NoFault, true)
		equal(t, "compensation",
			[]int64{s.driver("first").Compensation, s.driver("second").Compensation}, []int64{0, 300})
		equal(t, "ledger entries", len(s.driver("second").Ledger), 1)
	})
}

// fireAllThatIsDue starts the consumer, and waits for a timer later than any due now.
func (s site) fireAllThatIsDue() {
	s.StartConsumer()
	s.Create(`{"id":"latest","flow":"purchase","timeout":"1ms"}`)
	s.AwaitStatus("latest", "CANCELLED")
}

func exclusiveDriver(t *testing.T, s site, other *rig.Client) {
	const rides, accept = 16, `{"driver_id":"busy","exclusive":true}`
	for i := range rides {
		s.Create(fmt.Sprintf(`{"id":"hail-%d","flow":"ride"}`, i))
	}
	apis := []*rig.Client{s.Client, other}
	// Each round's winner is cancelled, which frees the driver for the next.
	for round := range 5 {
		want := map[string]int{"200": 1, "409driver_busy": rides - 1 - round}
		if round > 0 {
			want["409invalid_transition"] = round
		}
		equal(t, "replies", race(rides, func(i int) rig.Reply {
			return apis[i%2].Insist(http.MethodPost, fmt.Sprintf("/v1/orders/hail-%d/accept", i), accept)
		}), want)
		open := s.driver("busy").OpenRides
		if len(open) != 1 {
			t.Fatalf("open rides: %v", open)
		}
		s.Act(open[0], "cancel", "")
	}
}

func noShowTags(t *testing.T, s site) {
	s.putPolicy("town", `{"flow":"ride","match":{"labels":{"city":"town"}},"compensation":300}`)
	s.putPolicy("repeaters", `{"flow":"ride","match":{"customer_tag":"frequent_no_show"},"timeout":"2m"}`)
	for i, want := range []struct {
		policy           string
		customer, driver []string
	}{
		{"", nil, nil},
		{"", []string{"frequent_no_show"}, nil},
		{"repeaters", []string{"frequent_no_show"}, []string{"compensation_review"}},
	} {
		id := fmt.Sprint("absent-", i)
		s.Create(fmt.Sprintf(`{"id":%q,"flow":"ride","customer_id":"absent","labels":{"city":"town"}}`, id))
		s.Act(id, "accept", `{"driver_id":"patient"}`)
		equal(t, "policy",
			s.Act(id, "driver-arrived", fmt.Sprintf(`{"occurred_at":%q}`, stamp(-time.Hour))).Policy, want.policy)
		s.AwaitStatus(id, "CANCELLED")
		customer := s.customer("absent")
		driver := s.driver("patient")
		equal(t, "no-shows", customer.NoShows, i+1)
		equal(t, "customer's tags", customer.Tags, want.customer)
		equal(t, "driver's tags", driver.Tags, want.driver)
	}

	s.Exec(`UPDATE ledger SET no_show_at = no_show_at - interval '31 days' WHERE order_id IN ('absent-0', 'absent-1')`)
	equal(t, "tags once two have left the window", append(s.customer("absent").Tags, s.driver("patient").Tags...), nil)
	equal(t, "compensation", s.driver("patient").Compensation, 900)
}
