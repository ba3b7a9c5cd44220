package httpapi

import (
	"time"

	"github.com/lapse/lapse/pkg/internal/operator"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/scalar"
	"github.com/lapse/lapse/pkg/internal/web/access"
)

// Clock is the installation's time.
type Clock struct {
	Now time.Time `json:"now"`
}

// AdvanceRequest says how far to move a test clock.
type AdvanceRequest struct {
	By scalar.Duration `json:"by"`
}

func (a *API) clockRoutes() {
	handle(a, route{pattern: "GET /v1/admin/clock", id: "get-clock", summary: "Read the installation's clock", role: access.Viewer},
		func(c *call) (Clock, error) {
			now, err := a.DB.Clock(c.Context())
			return Clock{now}, err
		})
	handle(a, route{
		pattern: "POST /v1/admin/clock/advance", id: "advance-clock", summary: "Move a test clock",
		description: "It returns once all that fell due has been done, in order. A conflict on a real clock.",
		role:        access.Operator, body: body[AdvanceRequest](),
	}, func(c *call) (clock Clock, err error) {
		request, err := readRequest[AdvanceRequest](c)
		if err != nil {
			return clock, err
		} else if request.By == 0 {
			return clock, order.Invalidf("by", `is required, as in {"by":"30m"}`)
		}
		_, err = c.longRun(func() (_ operator.Report, err error) {
			clock.Now, err = a.Advance(c.Context(), request.By)
			return operator.Report{}, err
		})
		return clock, err
	})
}
