package operator

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/engine"
	"github.com/lapse/lapse/pkg/internal/sheet"
)

// ExportOrders writes the orders that a filter selects as CSV, newest first, a page at a time.
func (s *Service) ExportOrders(ctx context.Context, to io.Writer, f api.OrderFilter) error {
	zone := s.zone()
	w := sheet.NewWriter(to, "id", "flow", "status", "customer_id", "amount", "amount_paid", "currency",
		"created_at", "deadline", "cancelled_at", "time_zone", "cancel_type", "cancel_reason", "policy")
	moment := func(t *time.Time) sheet.Cell { return sheet.Time(cmp.Or(t, new(time.Time)).In(zone)) }
	for after := (api.OrderCursor{}); ; {
		page, more, err := s.db.Orders.List(ctx, f, after, engine.MaxBatch)
		if err != nil {
			return err
		}
		for _, o := range page {
			v := s.engine.View(o, s.db.Now())
			amount := func(minor *int64) sheet.Cell {
				if minor == nil {
					return sheet.Cell{}
				}
				return sheet.Money(*minor, v.Currency)
			}
			after = api.OrderCursor{CreatedAt: o.CreatedAt, ID: o.ID}
			err := w.Row(
				sheet.Text(v.ID), sheet.Text(v.Flow), sheet.Text(v.Status), sheet.Text(v.CustomerID),
				amount(v.Amount), amount(v.AmountPaid), sheet.Text(v.Currency),
				moment(&v.CreatedAt), moment(v.Deadline), moment(v.CancelledAt), sheet.Text(zone.String()),
				sheet.Text(string(o.State.Cancel.Type)), sheet.Text(v.CancelReason), sheet.Text(v.Policy),
			)
			if err != nil {
				return err
			}
		}
		if !more {
			return w.Flush()
		}
	}
}
