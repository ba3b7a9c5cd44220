package upkeep

import (
	"context"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/installation"
)

// Attendant tells the installation which parts this process works for, and warns
// of work that no process does.
type Attendant struct {
	DB       *postgres.DB
	Consumer bool // false in the API, which only warns
	Mine     installation.Parts
	Log      *zap.Logger

	installed atomic.Pointer[installation.Parts]
	warned    map[installation.PartID]time.Time
}

// Installed gives the installation's parts as last read, or none before the first pass.
func (a *Attendant) Installed() installation.Parts {
	if parts := a.installed.Load(); parts != nil {
		return *parts
	}
	return nil
}

// Pass renews a consumer's attendance, and reads the installation's parts. It is due every installation.AttendEvery.
func (a *Attendant) Pass(ctx context.Context) (more bool, err error) {
	now, err := a.DB.Clock(ctx) // which also keeps DB.Now true in an idle process
	if err == nil && a.Consumer {
		err = a.DB.Installation.Attend(ctx, a.Mine)
	}
	if err != nil {
		return false, err
	}
	parts, err := a.DB.Installation.Parts(ctx, "")
	if err != nil {
		return false, err
	}
	if a.warned == nil {
		a.warned = map[installation.PartID]time.Time{}
	}
	var installed installation.Parts
	for _, p := range parts {
		installed = append(installed, p.PartID)
		if p.Unattended(now) && time.Since(a.warned[p.PartID]) > time.Minute {
			a.warned[p.PartID] = time.Now()
			a.Log.Warn("no running consumer has the settings for a part of the installation, so its work waits; "+
				"start one that has, or run `lapse-consumer retire "+p.String()+"`",
				zap.Stringer("part", p.PartID), zap.Time("last_seen", p.SeenAt))
		}
	}
	a.installed.Store(&installed)
	return false, nil
}
