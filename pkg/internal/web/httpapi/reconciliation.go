package httpapi

import (
	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/web/access"
)

func (a *API) reconciliationRoutes() {
	handle(a, route{
		pattern:     "GET /v1/admin/reconciliation",
		id:          "get-reconciliation",
		summary:     "Get the last reconciliation's report",
		description: "404 before the first.",
		role:        access.Viewer,
	}, func(c *call) (*api.Reconciliation, error) {
		last, err := a.DB.Reconciliations.Last(c.Context())
		if err == nil && last == nil {
			err = order.Errorf(order.NotFound, "no reconciliation has run yet; lapse-consumer reconcile runs one")
		}
		return last, err
	})
}
