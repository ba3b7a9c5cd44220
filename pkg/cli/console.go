package cli

import (
	"net/http"

	"github.com/lapse/lapse/pkg/internal/web/console"
	"github.com/lapse/lapse/pkg/internal/web/httpapi"
)

func (s *service) mountConsole(mux *http.ServeMux, api *httpapi.API) {
	pages := &console.Console{
		DB: api.DB, Engine: api.Engine, Operator: api.Operator, Guard: api.Guard,
		Broker: s.brokerStatus(), Redis: s.redisStatus(), UpstreamBacklog: s.upstreamBacklog(), Zone: s.cfg.TimeZone, ScanInterval: s.cfg.Scan.Interval,
		Timeout: api.Timeout, Version: api.Version, Log: api.Log,
	}
	mux.Handle("/", pages.Handler())
}
