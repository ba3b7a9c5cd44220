// Package upkeep holds the jobs that keep the stored data in order: retrying
// events that wait, purging, and checking the promises.
package upkeep

import (
	"context"
	"fmt"
	"io"
	"time"

	"go.uber.org/zap"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/api"
)

// Reconciler has one process of the fleet make a report every Interval.
type Reconciler struct {
	DB       *postgres.DB
	Check    func(ctx context.Context, since time.Time) (*api.Reconciliation, error)
	Interval time.Duration
	// NotBefore is the earliest time at which this process makes a report.
	NotBefore time.Time
	Log       *zap.Logger
}

// Pass makes a report if one is due. A finding is logged, and is no error.
func (s *Reconciler) Pass(ctx context.Context) (more bool, err error) {
	if time.Now().Before(s.NotBefore) {
		return false, nil
	}
	if ours, err := s.DB.Reconciliations.Lease(ctx, s.Interval); err != nil || !ours {
		return false, err
	}
	last, err := s.DB.Reconciliations.Last(ctx)
	if err != nil {
		return false, err
	}
	report, err := s.Check(ctx, soundUntil(last))
	if err != nil {
		return false, err
	}
	for _, f := range report.Findings {
		s.Log.Error("reconcile found "+f.Meaning, zap.String("kind", f.Kind), zap.Int64("count", f.Count),
			zap.Strings("sample", f.Sample))
	}
	s.Log.Info("reconciled", zap.Int64("orders", report.Orders), zap.Int("findings", len(report.Findings)),
		zap.Int64("ms", report.DurationMS))
	return false, s.DB.Reconciliations.Save(ctx, report)
}

// soundUntil gives the time from which the next report must check changes. It does not move on
// while there are findings, so that each is reported again until it is mended.
func soundUntil(last *api.Reconciliation) time.Time {
	const commitTakes = 5 * time.Minute // at most, from the time on a change's row
	switch {
	case last == nil:
		return time.Time{}
	case len(last.Findings) > 0:
		return last.Since
	}
	return last.CheckedAt.Add(-commitTakes)
}

// PrintReport writes a report for a terminal. Ids are quoted, since users chose them.
func PrintReport(out io.Writer, r *api.Reconciliation) {
	verdict := "no findings."
	if len(r.Findings) > 0 {
		verdict = "found:"
	}
	fmt.Fprintf(out, "Checked %d orders in %s: %s\n", r.Orders, time.Duration(r.DurationMS)*time.Millisecond, verdict)
	for _, f := range r.Findings {
		fmt.Fprintf(out, "%s (%d): %s\n", f.Kind, f.Count, f.Meaning)
		for _, id := range f.Sample {
			fmt.Fprintf(out, "  %q\n", id)
		}
		if more := f.Count - int64(len(f.Sample)); more > 0 {
			fmt.Fprintf(out, "  and %d more\n", more)
		}
	}
}
