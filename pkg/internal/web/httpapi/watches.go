package httpapi

import (
	"github.com/lapse/lapse/pkg/internal/record"
	"github.com/lapse/lapse/pkg/internal/web/access"
)

func (a *API) watchRoutes() {
	handle(a, route{pattern: "GET /v1/admin/watches", id: "list-watches", summary: "See how each watch is doing", role: access.Viewer},
		func(c *call) (List[record.WatchHealth], error) {
			all, err := a.DB.Watches(c.Context())
			return listOf(all), err
		})
	handle(a, route{pattern: "GET /v1/admin/watches/{name}", id: "report-watch", summary: "Set what a watch did beside what the shop did", role: access.Viewer},
		func(c *call) (*record.WatchReport, error) { return a.DB.WatchReport(c.untimed, c.PathValue("name")) })
}
