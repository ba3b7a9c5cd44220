package operator

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/engine"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/record"
	"github.com/lapse/lapse/pkg/internal/scalar"
	"github.com/lapse/lapse/pkg/internal/wire"
)

// Orders selects the orders to correct.
type Orders struct {
	record.OrderFilter
	All    bool `json:"all,omitempty" doc:"Needed when there is no filter."`
	DryRun bool `json:"dry_run,omitempty"`
}

// ReopenRequest selects cancelled orders.
type ReopenRequest struct {
	Orders
	Timeout scalar.Duration `json:"timeout,omitempty" doc:"From now. By default, what the policies give."`
}

// CancelRequest selects open orders.
type CancelRequest struct {
	Orders
	Reason string `json:"reason,omitempty" doc:"Becomes each order's cancel_reason."`
}

// Retime applies the present policies to running timers.
func (s *Service) Retime(ctx context.Context, actor string, r Orders, progress Progress) (Report, error) {
	if err := s.prepareOrders(ctx, &r); err != nil {
		return Report{}, err
	}
	return audited(ctx, s, actor, actionRetime, r, r.DryRun, s.correct(ctx, r, progress, correction{
		fits: func(f *order.Flow, status string) bool {
			return slices.ContainsFunc(f.Timeouts, func(t order.Timeout) bool { return t.Status == status })
		},
		input: func(*order.Order) order.Input { return order.Input{Op: order.Retime{}} },
	}))
}

// Reopen undoes cancels, and takes back what they released. It may need approval.
func (s *Service) Reopen(ctx context.Context, actor string, r ReopenRequest, progress Progress) (Report, error) {
	if err := s.prepareOrders(ctx, &r.Orders); err != nil {
		return Report{}, err
	}
	return guarded(ctx, s, actor, actionReopen, r, r.DryRun, func(dryRun bool) (Report, error) {
		r.DryRun = dryRun
		return s.reopen(ctx, actor, r, progress)
	})
}

func (s *Service) reopen(ctx context.Context, actor string, r ReopenRequest, progress Progress) (Report, error) {
	return audited(ctx, s, actor, actionReopen, r, r.DryRun, s.correct(ctx, r.Orders, progress, correction{
		fits: func(f *order.Flow, status string) bool { return status == f.Cancelled },
		input: func(*order.Order) order.Input {
			return order.Input{Op: order.Reopen{Timing: order.Timing{Timeout: r.Timeout}}}
		},
	}))
}

// Cancel cancels orders as OPERATOR. It may need approval.
func (s *Service) Cancel(ctx context.Context, actor string, r CancelRequest, progress Progress) (Report, error) {
	if err := cmp.Or(checkReason(r.Reason), s.prepareOrders(ctx, &r.Orders)); err != nil {
		return Report{}, err
	}
	return guarded(ctx, s, actor, actionCancel, r, r.DryRun, func(dryRun bool) (Report, error) {
		r.DryRun = dryRun
		return s.cancel(ctx, actor, r, progress)
	})
}

func (s *Service) cancel(ctx context.Context, actor string, r CancelRequest, progress Progress) (Report, error) {
	return audited(ctx, s, actor, actionCancel, r, r.DryRun, s.correct(ctx, r.Orders, progress, correction{
		fits:  func(f *order.Flow, status string) bool { return cancelAction(f, status) != "" },
		input: func(o *order.Order) order.Input { return s.cancelInput(o, r.Reason) },
	}))
}

// cancelAction names the flow's way from a status to its cancelled one, or "".
func cancelAction(f *order.Flow, status string) string {
	for _, a := range f.Actions {
		if a.To == f.Cancelled && slices.Contains(a.From, status) {
			return a.Name
		}
	}
	return ""
}

// cancelInput leaves it to the rules to refuse an order that cannot be cancelled.
func (s *Service) cancelInput(o *order.Order, reason string) order.Input {
	a := order.Action{Name: "cancel", By: order.ByOperator, Reason: reason}
	if f, err := s.engine.Flows().Find(o.Flow); err == nil {
		a.Name = cmp.Or(cancelAction(f, o.Status), a.Name)
	}
	return order.Input{Op: a}
}

func checkReason(reason string) error {
	const limit = 1024
	if len(reason) > limit {
		return order.Invalidf("reason", "is over the limit of %d bytes", limit)
	} else if strings.ToValidUTF8(reason, "\x00") != strings.ReplaceAll(reason, "\x00", "") {
		return order.Invalidf("reason", "holds NUL or is not UTF-8")
	}
	return nil
}

// prepareOrders refuses a misspelt name, which would otherwise just select nothing.
func (s *Service) prepareOrders(ctx context.Context, r *Orders) error {
	named := cmp.Or(r.Flow, r.Status, r.CustomerID, r.DriverID, r.Policy, r.CancelType) != ""
	filtered := named || len(r.IDs) > 0 || r.Overdue != nil || !r.Since.IsZero() || !r.Until.IsZero()
	if err := cmp.Or(checkIDs(r.IDs), checkScope(filtered, r.All)); err != nil {
		return err
	}
	for _, id := range r.IDs {
		if err := wire.CheckID("ids", id); err != nil {
			return err
		}
	}
	flows := s.engine.Flows().All()
	if r.Flow != "" {
		f, err := s.engine.Flows().Find(r.Flow)
		if err != nil {
			return err
		}
		flows = []*order.Flow{f}
	}
	if r.Status != "" && !slices.ContainsFunc(flows, func(f *order.Flow) bool { _, has := f.Status(r.Status); return has }) {
		return order.Invalidf("status", "%.40q is not a status of %s", r.Status, cmp.Or(r.Flow, "any flow"))
	}
	switch order.CancelType(strings.ToUpper(r.CancelType)) {
	case "", order.ByTimeout, order.ByCustomer, order.ByDriver, order.ByOperator:
	default:
		return order.Invalidf("cancel_type", "%.40q is not TIMEOUT, CUSTOMER, DRIVER or OPERATOR", r.CancelType)
	}
	return s.pin(ctx, r.Since, &r.Until)
}

// correction is one change to make to many orders.
type correction struct {
	fits  func(f *order.Flow, status string) bool
	input func(*order.Order) order.Input
}

// pageTime bounds the search for one page: a narrow filter may pass over many orders.
const pageTime = 5 * time.Minute

func (s *Service) correct(ctx context.Context, r Orders, progress Progress, c correction) func(*Report) error {
	filter := r.OrderFilter
	// An order that was named gets an answer even where the correction does not fit.
	unseen := make(map[string]bool, len(r.IDs))
	for _, id := range r.IDs {
		unseen[id] = true
	}
	if len(r.IDs) == 0 {
		filter.Within = func(flow, status string) bool {
			f, err := s.engine.Flows().Find(flow)
			return err == nil && c.fits(f, status)
		}
	}
	return func(report *Report) error {
		for after, more := (record.OrderCursor{}), true; more; {
			searching, cancel := context.WithTimeout(ctx, pageTime)
			page, rest, err := s.db.Orders(searching, filter, after, engine.MaxBatch)
			cancel()
			// An order that cannot be decoded fails alone, in the engine.
			if err != nil && !errors.Is(err, postgres.ErrBadData) {
				return err
			}
			inputs := make([]order.Input, len(page))
			for i, o := range page {
				inputs[i] = c.input(o)
				inputs[i].OrderID, inputs[i].Source = o.ID, order.FromOperator
				after = record.OrderCursor{CreatedAt: o.CreatedAt, ID: o.ID}
				delete(unseen, o.ID)
			}
			if err := s.applyPage(context.WithoutCancel(ctx), inputs, report); err != nil {
				return err
			}
			progress.tell(report)
			more = rest
		}
		for _, id := range r.IDs {
			if unseen[id] {
				delete(unseen, id)
				report.fail(Failure{id, string(order.NotFound), "there is no such order, or the filter leaves it out"})
			}
		}
		return nil
	}
}

func (s *Service) applyPage(ctx context.Context, inputs []order.Input, report *Report) (outage error) {
	apply := s.engine.Apply
	if report.DryRun {
		apply = s.engine.DryRun
	}
	for i, result := range apply(ctx, inputs) {
		switch code := order.CodeOf(result.Err); {
		case code == order.Unavailable:
			outage = result.Err
		case result.Err != nil:
			report.fail(Failure{inputs[i].OrderID, string(code), result.Err.Error()})
		case result.Outcome == order.Applied:
			report.count(&report.Done)
		default:
			report.count(&report.Unchanged)
		}
	}
	return outage
}
