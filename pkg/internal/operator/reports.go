package operator

import (
	"cmp"
	"context"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/money"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/scalar"
	"github.com/lapse/lapse/pkg/internal/sheet"
)

const (
	defaultPeriod = 30 * scalar.Day
	longestPeriod = 3660 * scalar.Day
)

// Period selects the orders that were created in a span of time: by default, the last 30 days.
type Period struct {
	Since, Until time.Time
	Flow         string // optional
}

func (s *Service) zone() *time.Location { return cmp.Or(s.letters.Decoder.Zone, time.UTC) }

func (s *Service) cohort(ctx context.Context, p Period) (c postgres.Cohort, err error) {
	now, err := s.db.Clock(ctx)
	if err != nil {
		return c, err
	}
	c = postgres.Cohort{Until: cmp.Or(p.Until, now), Flow: p.Flow, PayActions: s.engine.Flows().PayActions()}
	c.Since = cmp.Or(p.Since, c.Until.Add(-defaultPeriod))
	if c.Until.Sub(c.Since) > longestPeriod {
		return c, order.Invalidf("since", "is over the limit of 10 years before the end")
	}
	if p.Flow != "" {
		_, err = s.engine.Flows().Find(p.Flow)
	}
	return c, err
}

// ReportTimeouts streams what timeouts cost, by day, sku, category, policy or label.NAME.
func (s *Service) ReportTimeouts(ctx context.Context, p Period, by string, row func(api.ReportRow) error) error {
	c, err := s.cohort(ctx, p)
	if err != nil {
		return err
	}
	g := postgres.Grouping{SKU: by == "sku", Category: by == "category", Policy: by == "policy"}
	if name, isLabel := strings.CutPrefix(by, "label."); isLabel && name != "" {
		g.Label = name
	} else if by == "" || by == "day" {
		g.Days = s.days(c)
	} else if !g.SKU && !g.Category && !g.Policy {
		return order.Invalidf("by", "%.40q is not day, sku, category, policy or label.NAME", by)
	}
	return s.db.Reports.Timeouts(ctx, c, g, row)
}

func (s *Service) days(c postgres.Cohort) (days []time.Time) {
	year, month, day := c.Since.In(s.zone()).Date()
	for ; days == nil || days[len(days)-1].Before(c.Until); day++ {
		first := time.Date(year, month, day, 0, 0, 0, 0, s.zone())
		if first.Hour() == 23 { // the clocks skipped midnight
			first = first.Add(time.Hour)
		}
		days = append(days, first)
	}
	return days
}

// ExportTimeouts is ReportTimeouts as CSV, with money in major units.
func (s *Service) ExportTimeouts(ctx context.Context, to io.Writer, p Period, by string) error {
	w := sheet.NewWriter(to, "key", "currency", "created", "paid", "timed_out", "amount_lost")
	err := s.ReportTimeouts(ctx, p, by, func(r api.ReportRow) error {
		return w.Row(sheet.Text(r.Key), sheet.Text(r.Currency), sheet.Int(r.Created), sheet.Int(r.Paid),
			sheet.Int(r.TimedOut), sheet.Money(r.AmountLost, r.Currency))
	})
	if err != nil {
		return err
	}
	return w.Flush()
}

// Waits counts how long a flow's orders took to be paid, under a policy or with "" under none.
func (s *Service) Waits(
	ctx context.Context, p Period, policy string, step time.Duration, steps int,
) (api.Waits, error) {
	c, err := s.cohort(ctx, p)
	if err != nil {
		return api.Waits{}, err
	}
	return s.db.Reports.Waits(ctx, c, policy, step, steps)
}

// PreviewPolicy says what a policy would have done to past orders, and saves nothing.
func (s *Service) PreviewPolicy(
	ctx context.Context, p order.Policy, since time.Time,
) (preview api.PolicyPreview, err error) {
	if err := p.Check(s.engine.Flows()); err != nil {
		return preview, err
	}
	c, err := s.cohort(ctx, Period{Since: since, Flow: p.Flow})
	if err != nil {
		return preview, err
	}
	policies, err := s.db.Policies.Ranked(ctx)
	if err = cmp.Or(err, policies.CheckCalendar(&p.Terms)); err != nil {
		return preview, err
	}
	flow, _ := s.engine.Flows().Find(p.Flow) // Check has found it
	notes := []string{"A buyer who was cut off might have paid later, and one with less time might have paid sooner."}
	var a postgres.Allowance
	if p.Status == flow.WindowStatus() {
		a.Time, a.Spans = policies.Allowance(flow, p, c.Since.Add(-scalar.Day), c.Until)
	} else {
		notes = []string{"Lapse keeps how long orders take only for " + flow.WindowStatus() +
			", so this says no more than which orders match."}
	}
	if p.Match.CustomerTag != "" {
		notes = append(notes, "Who had the customer tag at the time is not kept, so every customer is counted.")
	}
	if !p.ValidFrom.IsZero() || !p.ValidUntil.IsZero() {
		notes = append(notes, "The policy is taken as in force for the whole period.")
	}
	competes := func(other order.Policy) bool { return other.Flow == p.Flow && other.Name != p.Name }
	if slices.ContainsFunc(policies.Ranked(), competes) {
		notes = append(notes, "It is taken to win over the other policies.")
	}
	preview, err = s.db.Reports.PreviewPolicy(ctx, c, p.Match, a)
	preview.Since = c.Since
	preview.Notes = notes
	if p.Status != flow.WindowStatus() {
		preview.WouldSave = 0
		preview.Money.WouldSave = []money.Total{}
		preview.StockHoursFreed = 0
	}
	preview.StockHoursFreed = math.Round(preview.StockHoursFreed*10) / 10
	return preview, err
}
