package httpapi

import (
	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/web/access"
)

func (a *API) watchRoutes() {
	handle(a, route{
		pattern: "GET /v1/admin/watches",
		id:      "list-watches",
		summary: "See how each watch is doing",
		role:    access.Viewer,
	}, func(c *call) (api.List[api.WatchHealth], error) {
		all, err := a.DB.Watches.List(c.Context())
		return listOf(all), err
	})
	handle(a, route{
		pattern: "GET /v1/admin/watches/{name}",
		id:      "report-watch",
		summary: "Set what a watch did beside what the shop did",
		role:    access.Viewer,
	}, func(c *call) (*api.WatchReport, error) { return a.DB.Watches.Report(c.untimed, c.PathValue("name")) })
}
