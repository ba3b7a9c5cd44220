package console

import (
	"fmt"
	"sync"
	"time"

	"github.com/lapse/lapse/pkg/internal/message"

	"go.uber.org/zap"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/record"
)

type overview struct {
	postgres.Stats
	Hour           hour
	PastDeadline   int
	NextDue        []*order.View
	Flows          []string
	Broker         message.Status
	Upstream       *int // nil if the broker did not say
	ScanLate       bool
	Reconciliation *record.Reconciliation
}

type hour struct {
	Timeouts, ByScan int
	Busiest          int
	ScanShare        string
	Latest           postgres.Minute // the last that had a timeout
	Partial          bool
	Rate, Lateness   chart
}

func (c *Console) overview(v *visit) (err error) {
	ctx := v.Context()
	o := overview{Flows: c.Engine.Flows().Names()}
	if c.Broker != nil {
		o.Broker = c.Broker()
	}
	if o.Stats, err = c.DB.Stats(ctx); err != nil {
		return err
	}
	if o.Reconciliation, err = c.DB.LastReconciliation(ctx); err != nil {
		return err
	}
	due, err := c.DB.NextDue(ctx, 7)
	if err != nil {
		return err
	}
	o.NextDue, o.ScanLate = c.views(due, o.Now), o.Now.Sub(o.ScannedAt) > 3*c.ScanInterval
	o.PastDeadline = o.Overdue + o.Stalled
	var slow sync.WaitGroup
	slow.Go(func() { o.Hour = c.hour(v) })
	if o.Broker.Connected {
		if n, err := c.UpstreamBacklog(ctx); err == nil {
			o.Upstream = &n
		}
	}
	slow.Wait()
	return render(v, "overview", o)
}

// hour cannot fail: the rest of the overview matters most when history is too busy to read.
func (c *Console) hour(v *visit) hour {
	minutes, whole, err := c.activity.lastHour(v.Context(), c.DB, v.frame.Now)
	if err != nil {
		c.Log.Warn("the console's charts are incomplete", zap.Error(err))
	}
	h := hour{Partial: !whole, Rate: timeoutsChart(minutes, c.zone()), Lateness: latenessChart(minutes, c.zone())}
	for _, m := range minutes {
		if m.Timeouts > 0 {
			h.Timeouts, h.ByScan, h.Latest = h.Timeouts+m.Timeouts, h.ByScan+m.ByScan, m
			h.Busiest = max(h.Busiest, m.Timeouts)
		}
	}
	switch share := 100 * float64(h.ByScan) / float64(max(h.Timeouts, 1)); {
	case h.ByScan == 0 || h.ByScan == h.Timeouts:
		h.ScanShare = fmt.Sprintf("%.0f%%", share)
	case share < 0.1:
		h.ScanShare = "<0.1%"
	default:
		h.ScanShare = fmt.Sprintf("%.1f%%", share)
	}
	return h
}

func (c *Console) views(orders []*order.Order, now time.Time) []*order.View {
	views := make([]*order.View, len(orders))
	for i, o := range orders {
		views[i] = c.Engine.View(o, now)
	}
	return views
}
