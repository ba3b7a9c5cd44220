package upkeep_test

import (
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/dev/core"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/worker/upkeep"
)

func TestAParkedEventWaitsForItsOrderUntilItsTimeIsUp(t *testing.T) {
	c := core.New(t)
	sweeper := &upkeep.Sweeper{DB: c.DB, Engine: c.Engine, ParkFor: core.ParkFor}
	after := func(d time.Duration) {
		c.Move(d)
		_, err := sweeper.Parked(t.Context())
		rig.Must(t, err)
	}
	for _, id := range []string{"late", "never"} {
		pay := order.Input{
			OrderID: id,
			Source:  order.FromUpstream,
			Op:      order.Action{Name: "pay"},
			Origin:  &order.Origin{Body: []byte("{}")},
		}
		rig.Must(t, c.Engine.Apply(t.Context(), []order.Input{pay})[0].Err)
	}
	after(core.ParkFor - time.Minute)
	c.Want("late never", `SELECT order_id FROM parked`)
	c.Create("late")
	after(time.Minute)
	c.Want("late=PAID", core.Orders)
	c.Want("never", `SELECT order_id FROM dead_letters`)
	c.Want("", `SELECT order_id FROM parked`)
}
