package operator

import (
	"context"
	"encoding/json"
	"strconv"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/money"
	"github.com/lapse/lapse/pkg/internal/order"
)

// Sample is the start of what a preview covers.
type Sample struct {
	Orders  []*order.View
	Letters []api.DeadLetter
	More    int           // how many it leaves out
	Totals  []money.Total // of all the orders, unless they are too many to sum quickly
}

const (
	sampleSize = 10
	mostSummed = 100_000
)

// SampleOrders shows the first few of the orders that a preview matched.
func (s *Service) SampleOrders(ctx context.Context, preview string, matched int) (sample Sample, err error) {
	items, err := s.db.Previews.Items(ctx, preview, "", sampleSize)
	if err != nil || len(items) == 0 {
		return sample, err
	}
	sample.More = max(matched-len(items), 0)
	var filter api.OrderFilter
	for _, item := range items {
		filter.IDs = append(filter.IDs, item.ID)
	}
	sample.Orders, _, err = s.ListOrders(ctx, filter, api.OrderCursor{}, sampleSize)
	if err != nil || matched > mostSummed {
		return sample, err
	}
	sample.Totals, err = s.db.Previews.Totals(ctx, preview)
	return sample, err
}

// SampleLetters shows the first few of the dead letters that a preview matched.
func (s *Service) SampleLetters(ctx context.Context, preview string, matched int) (sample Sample, err error) {
	items, err := s.db.Previews.Items(ctx, preview, "", sampleSize)
	if err != nil || len(items) == 0 {
		return sample, err
	}
	sample.More = max(matched-len(items), 0)
	var filter api.LetterFilter
	for _, item := range items {
		id, err := strconv.ParseInt(item.ID, 10, 64)
		if err != nil {
			return sample, order.Invalidf("preview", "is not one of dead letters")
		}
		filter.IDs = append(filter.IDs, id)
	}
	sample.Letters, err = s.db.Letters.List(ctx, filter, 0, sampleSize)
	return sample, err
}

// RunResult gives the action of a preview that was carried out, and its report.
func (s *Service) RunResult(ctx context.Context, preview string) (action string, report api.Report, err error) {
	stored, found, err := s.db.Previews.Get(ctx, preview)
	if err != nil {
		return "", report, err
	}
	if !found || stored.Result == nil {
		return "", report, order.Errorf(order.NotFound,
			"there is no such result; after a day only the audit log has it")
	}
	err = json.Unmarshal(stored.Result, &report)
	return stored.Action, report, err
}
