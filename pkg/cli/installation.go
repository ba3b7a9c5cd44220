package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/lapse/lapse/pkg/internal/installation"
	"github.com/lapse/lapse/pkg/internal/loop"
)

func idsOf(parts []installation.Part) (ids installation.Parts) {
	for _, p := range parts {
		ids = append(ids, p.PartID)
	}
	return ids
}

// parts are those of the installation that this process's settings name.
func (a *app) parts() []installation.Part {
	parts := slices.Concat(a.paymentParts(), a.subscriptionParts(), a.watchParts())
	if carrier, ok := a.carrierPart(); ok {
		parts = append(parts, installation.Part{PartID: carrier})
	}
	return parts
}

// join adds this process's parts to the installation, and says which others it
// leaves alone.
func (a *app) join(ctx context.Context) error {
	if err := a.db.Policies.PutCalendars(ctx, a.cfg.Calendars); err != nil {
		return err
	}
	mine := a.parts()
	added, err := a.db.Installation.AddParts(ctx, mine)
	if err != nil {
		return err
	}
	for _, id := range added {
		a.log.Info("added to the installation, until it is retired", zap.Stringer("part", id))
	}
	if added.SendsWakeups() {
		// The timers that exist need wake-ups. A batch that began before the carrier was added
		// makes none, so it is given a moment to commit first.
		loop.Sleep(ctx, 100*time.Millisecond, nil)
		if err := a.db.Wakeups.Rearm(ctx, everyTimer, a.cfg.Broker.Horizon); err != nil {
			return err
		}
	}
	all, err := a.db.Installation.Parts(ctx, "")
	for _, p := range all {
		if !idsOf(mine).Has(p.Kind, p.Name) {
			a.log.Info("this process has no settings for a part of the installation, "+
				"and leaves its work to one that has; "+
				"if it is no longer wanted, run `lapse-consumer retire "+p.String()+"`",
				zap.Stringer("part", p.PartID))
		}
	}
	return err
}

// everyTimer is a span that the furthest deadline lies within.
const everyTimer = 100 * 365 * 24 * time.Hour

// checkClock refuses a clock.mode other than the one that the schema was created with.
func (a *app) checkClock(ctx context.Context) error {
	control, err := a.db.Installation.Control(ctx, 0)
	if err != nil || control.TestClock == a.cfg.Clock.Test() {
		return err
	}
	createdWith := "real"
	if control.TestClock {
		createdWith = "test"
	}
	return settingsError{fmt.Errorf(
		"clock.mode: is %s, but this schema was created with %s, which cannot change; use another database.schema",
		a.cfg.Clock.Mode, createdWith)}
}
