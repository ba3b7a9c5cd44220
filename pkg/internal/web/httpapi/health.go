package httpapi

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/lapse/lapse/pkg/internal/message"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/api"
)

// Live answers /healthz: the process is running.
func Live(w http.ResponseWriter, _ *http.Request) {
	_ = writeJSON(w, http.StatusOK, "application/json", api.Health{Status: "ok"})
}

// Ready answers /readyz. Lapse cannot work without the database. Without the
// broker or Redis, each nil in a process that has none, it can.
func Ready(started func() bool, db *postgres.DB, broker, redis func() message.Status) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		status, h := http.StatusOK, api.Health{Status: "ok", Database: "ok"}
		if broker != nil {
			s := broker()
			switch h.Broker, h.DelayMode = "ok", s.Mode; {
			case !s.Connected:
				h.Status, h.Broker = "degraded", "down"
			case s.Blocked:
				h.Status, h.Broker = "degraded", "blocked"
			case s.Refused != "":
				h.Status, h.Broker = "degraded", "refused"
			}
		}
		if redis != nil {
			if h.Redis = "ok"; !redis().Connected {
				h.Status, h.Redis = "degraded", "down"
			}
		}
		ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
		defer cancel()
		switch err := db.Ready(ctx); {
		case errors.Is(err, postgres.ErrDiskFull):
			status, h.Status, h.Database = http.StatusServiceUnavailable, "unavailable", "disk_full"
		case err != nil:
			status, h.Status, h.Database = http.StatusServiceUnavailable, "unavailable", "down"
		case !started():
			status, h.Status = http.StatusServiceUnavailable, "starting"
		}
		_ = writeJSON(w, status, "application/json", h)
	}
}
