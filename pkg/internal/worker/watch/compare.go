package watch

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/loop"
	"github.com/lapse/lapse/pkg/internal/order"
)

// patience is how long a comparison waits for a running watch to catch up with what it found.
const patience = 2 * time.Minute

// Compare finds the orders on which the two databases disagree, and changes nothing.
func (w *Worker) Compare(ctx context.Context) (findings []api.Finding, err error) {
	add := func(kind, meaning string, count int, sample []string) {
		if count > 0 {
			findings = append(findings, api.Finding{Kind: kind, Meaning: meaning + " (watch " + w.Name + ")", Count: int64(count), Sample: sample[:min(len(sample), 10)]})
		}
	}
	report, err := w.DB.Watches.Report(ctx, w.Name)
	if order.CodeOf(err) == order.NotFound {
		return nil, nil // it has never run, or is retired
	} else if err != nil {
		return nil, err
	}
	if report.Watch.Alarming > 0 {
		add("paid_after_close", "rows that were paid after Lapse closed them, so that their stock has gone back", report.PaidAfterClose, report.Samples.PaidAfterClose)
		add("cancelled_but_paid", "rows that are cancelled, although Lapse was told of a payment", report.CancelledButPaid, report.Samples.CancelledButPaid)
	}
	p, differing, err := w.differences(ctx)
	if err == nil && len(differing) > 0 && w.awaitPass(ctx) {
		first := differing
		p, differing, err = w.differences(ctx)
		maps.DeleteFunc(differing, func(id, digest string) bool { return first[id] != digest })
	}
	if err != nil {
		add("watch_unreadable", "a table that could not be compared: "+err.Error(), 1, []string{})
		return findings, nil //nolint:nilerr // it is reported as a finding, so that the other checks still count
	}
	add("row_disagrees", "orders whose row says something else, or open rows that have no order", len(differing), slices.Sorted(maps.Keys(differing)))
	var keys []string
	for _, problem := range p.Problems {
		keys = append(keys, problem.Key)
	}
	add("unreadable_rows", "open rows that have no timer, since they cannot be read", p.Unreadable, keys)
	return findings, nil
}

// differences gives the digest of each row that is unlike its mirror, by order id. Of the
// rows that have left, only those that are or were cancelled matter.
func (w *Worker) differences(ctx context.Context) (*pass, map[string]string, error) {
	differing := map[string]string{}
	p, err := w.newPass(ctx)
	if err != nil {
		return nil, nil, err
	}
	p.differ = func(ref postgres.MirrorRef, f order.Follow) {
		if ref.LeftAt.IsZero() || f.Row == order.RowOpen || f.Row == order.RowSettled && ref.Cancelled != (f.Status == w.flow.Cancelled) {
			differing[ref.ID] = f.Digest
		}
	}
	if err := p.everyOpen(ctx); err != nil {
		return nil, nil, err
	}
	open := p.FullPass
	err = p.everyLeft(ctx)
	p.FullPass = open // an unreadable row that has a mirror was met twice
	return p, differing, err
}

// awaitPass waits for a full pass that began after now, and reports whether one came.
func (w *Worker) awaitPass(ctx context.Context) bool {
	for from, began := w.DB.Now(), time.Now(); time.Since(began) < patience && loop.Sleep(ctx, 200*time.Millisecond, nil); {
		all, err := w.DB.Watches.List(ctx)
		i := slices.IndexFunc(all, func(h api.WatchHealth) bool { return h.Name == w.Name })
		if err != nil || i < 0 || w.DB.Now().Sub(all[i].PassedAt) > readLease+2*w.Interval {
			return false
		} else if all[i].FullPassAt.After(from) {
			return true
		}
	}
	return false
}
