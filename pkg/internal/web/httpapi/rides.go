package httpapi

import (
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/record"
	"github.com/lapse/lapse/pkg/internal/scalar"
	"github.com/lapse/lapse/pkg/internal/web/access"
)

// compensationReview tags a driver with an unusual run of compensated no-shows.
const compensationReview = "compensation_review"

// Customer is a passenger's record.
type Customer struct {
	ID      string          `json:"id"`
	NoShows int             `json:"no_shows" doc:"Within the window."`
	Window  scalar.Duration `json:"window"`
	Tags    []string        `json:"tags"`
}

// Driver is a driver's record.
type Driver struct {
	ID string `json:"id"`
	record.DriverRecord
	Window scalar.Duration `json:"window"`
	Tags   []string        `json:"tags"`
}

func tagIf(earned bool, tag string) []string {
	if earned {
		return []string{tag}
	}
	return []string{}
}

func (a *API) rideRoutes() {
	window := scalar.Duration(a.Rides.Window)
	handle(a, route{
		pattern: "GET /v1/customers/{id}", id: "get-customer", summary: "Get a customer's no-shows and tags", role: access.Viewer,
	}, func(c *call) (Customer, error) {
		id, err := c.path("id")
		if err != nil {
			return Customer{}, err
		}
		n, err := a.DB.CustomerNoShows(c.Context(), id, a.Rides.Window)
		return Customer{id, n, window, tagIf(n >= a.Rides.FrequentNoShows, order.FrequentNoShow)}, err
	})
	handle(a, route{
		pattern: "GET /v1/drivers/{id}", id: "get-driver", summary: "Get a driver's open rides, compensation and tags", role: access.Viewer,
	}, func(c *call) (Driver, error) {
		id, err := c.path("id")
		if err != nil {
			return Driver{}, err
		}
		d, err := a.DB.Driver(c.Context(), id, a.Rides.Window)
		return Driver{id, d, window, tagIf(d.CompensatedTimeouts >= a.Rides.ReviewCompensations, compensationReview)}, err
	})
}
