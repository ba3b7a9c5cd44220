package httpapi

import (
	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/web/access"
)

func (a *API) clockRoutes() {
	handle(a, route{
		pattern: "GET /v1/admin/clock",
		id:      "get-clock",
		summary: "Read the installation's clock",
		role:    access.Viewer,
	}, func(c *call) (api.Clock, error) {
		now, err := a.DB.Clock(c.Context())
		return api.Clock{Now: now}, err
	})
	handle(a, route{
		pattern:     "POST /v1/admin/clock/advance",
		id:          "advance-clock",
		summary:     "Move a test clock",
		description: "It returns once all that fell due has been done, in order. A conflict on a real clock.",
		role:        access.Operator,
		body:        body[api.AdvanceRequest](),
	}, func(c *call) (clock api.Clock, err error) {
		request, err := readRequest[api.AdvanceRequest](c)
		if err != nil {
			return clock, err
		} else if request.By == 0 {
			return clock, order.Invalidf("by", `is required, as in {"by":"30m"}`)
		}
		_, err = c.longRun(func() (_ api.Report, err error) {
			clock.Now, err = a.Advance(c.Context(), request.By)
			return api.Report{}, err
		})
		return clock, err
	})
}
