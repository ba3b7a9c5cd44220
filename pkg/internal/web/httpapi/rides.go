package httpapi

import (
	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/scalar"
	"github.com/lapse/lapse/pkg/internal/web/access"
)

// compensationReview tags a driver with an unusual run of compensated no-shows.
const compensationReview = "compensation_review"

func tagIf(earned bool, tag string) []string {
	if earned {
		return []string{tag}
	}
	return []string{}
}

func (a *API) rideRoutes() {
	window := scalar.Duration(a.Rides.Window)
	handle(a, route{
		pattern: "GET /v1/customers/{id}",
		id:      "get-customer",
		summary: "Get a customer's no-shows and tags",
		role:    access.Viewer,
	}, func(c *call) (api.Customer, error) {
		id, err := c.path("id")
		if err != nil {
			return api.Customer{}, err
		}
		n, err := a.DB.Rides.CustomerNoShows(c.Context(), id, a.Rides.Window)
		tags := tagIf(n >= a.Rides.FrequentNoShows, order.FrequentNoShow)
		return api.Customer{ID: id, NoShows: n, Window: window, Tags: tags}, err
	})
	handle(a, route{
		pattern: "GET /v1/drivers/{id}",
		id:      "get-driver",
		summary: "Get a driver's open rides, compensation and tags",
		role:    access.Viewer,
	}, func(c *call) (api.Driver, error) {
		id, err := c.path("id")
		if err != nil {
			return api.Driver{}, err
		}
		d, err := a.DB.Rides.Driver(c.Context(), id, a.Rides.Window)
		tags := tagIf(d.CompensatedTimeouts >= a.Rides.ReviewCompensations, compensationReview)
		return api.Driver{ID: id, DriverRecord: d, Window: window, Tags: tags}, err
	})
}
