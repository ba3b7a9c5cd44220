package operator

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/order/expiry"
	"github.com/lapse/lapse/pkg/internal/wire"
)

// Retime applies the present policies to running timers, and checks held orders again.
func (s *Service) Retime(ctx context.Context, actor string, r api.Orders, progress Progress) (api.Report, error) {
	return s.carryOut(ctx, actor, actionRetime, runMode{r.DryRun, r.Preview}, progress, func() (task, error) {
		err := s.prepareOrders(ctx, &r)
		return s.retimeTask(actor, r), err
	})
}

func (s *Service) retimeTask(actor string, r api.Orders) task {
	return s.correct(actionRetime, actor, r, encode(r), correction{hasTimeout, always(order.Retime{})})
}

// Release lets held orders time out in spite of the doubt. It may need approval.
func (s *Service) Release(ctx context.Context, actor string, r api.Orders, progress Progress) (api.Report, error) {
	return s.carryOut(ctx, actor, actionRelease, runMode{r.DryRun, r.Preview}, progress, func() (task, error) {
		err := s.prepareOrders(ctx, &r)
		r.Held = r.Held || len(r.IDs) == 0
		return s.releaseTask(actor, r), err
	})
}

func (s *Service) releaseTask(actor string, r api.Orders) task {
	return s.correct(actionRelease, actor, r, encode(r), correction{hasTimeout, always(order.Release{})})
}

// Reopen undoes cancels, and takes back what they released. It may need approval.
func (s *Service) Reopen(
	ctx context.Context, actor string, r api.ReopenRequest, progress Progress,
) (api.Report, error) {
	return s.carryOut(ctx, actor, actionReopen, runMode{r.DryRun, r.Preview}, progress, func() (task, error) {
		err := s.prepareOrders(ctx, &r.Orders)
		return s.reopenTask(actor, r), err
	})
}

func (s *Service) reopenTask(actor string, r api.ReopenRequest) task {
	return s.correct(actionReopen, actor, r.Orders, encode(r), correction{
		fits:  func(f *order.Flow, status string) bool { return status == f.Cancelled },
		input: always(order.Reopen{Timing: order.Timing{Timeout: r.Timeout}, AcceptPayment: r.AcceptPayment}),
	})
}

// Cancel cancels orders as OPERATOR. It may need approval.
func (s *Service) Cancel(
	ctx context.Context, actor string, r api.CancelRequest, progress Progress,
) (api.Report, error) {
	return s.carryOut(ctx, actor, actionCancel, runMode{r.DryRun, r.Preview}, progress, func() (task, error) {
		err := cmp.Or(checkReason(r.Reason), s.prepareOrders(ctx, &r.Orders))
		return s.cancelTask(actor, r), err
	})
}

func (s *Service) cancelTask(actor string, r api.CancelRequest) task {
	return s.correct(actionCancel, actor, r.Orders, encode(r), correction{
		fits:  func(f *order.Flow, status string) bool { return cancelAction(f, status) != "" },
		input: func(o *order.Order) order.Input { return s.cancelInput(o, r.Reason) },
	})
}

func hasTimeout(f *order.Flow, status string) bool {
	return slices.ContainsFunc(f.Timeouts, func(t order.Timeout) bool { return t.Status == status })
}

func always(op order.Op) func(*order.Order) order.Input {
	return func(*order.Order) order.Input { return order.Input{Op: op} }
}

// cancelAction names the action that cancels an order in a status, or gives "" if the flow has none.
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
	}
	if strings.Contains(reason, "\x00") || !utf8.ValidString(reason) {
		return order.Invalidf("reason", "holds NUL or is not UTF-8")
	}
	return nil
}

// prepareOrders refuses a misspelt name, which would otherwise just select nothing.
func (s *Service) prepareOrders(ctx context.Context, r *api.Orders) error {
	r.DryRun = false // it is no part of what is stored and audited
	named := cmp.Or(r.Flow, r.Status, r.CustomerID, r.DriverID, r.Policy, r.CancelType, r.Phase) != ""
	filtered := named || r.Held || len(r.IDs) > 0 || r.Overdue != nil || !r.Since.IsZero() || !r.Until.IsZero()
	if err := cmp.Or(checkIDs(r.IDs), checkScope(filtered, r.All), CheckPhase(r.Phase)); err != nil {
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
	hasStatus := func(f *order.Flow) bool {
		_, has := f.Status(r.Status)
		return has
	}
	if r.Status != "" && !slices.ContainsFunc(flows, hasStatus) {
		return order.Invalidf("status", "%.40q is not a status of %s", r.Status, cmp.Or(r.Flow, "any flow"))
	}
	switch order.CancelType(strings.ToUpper(r.CancelType)) {
	case "", order.ByTimeout, order.ByCustomer, order.ByDriver, order.ByOperator:
	default:
		return order.Invalidf("cancel_type", "%.40q is not TIMEOUT, CUSTOMER, DRIVER or OPERATOR", r.CancelType)
	}
	return s.capPeriod(ctx, r.Since, &r.Until)
}

// CheckPhase refuses a name that is neither empty nor that of a phase.
func CheckPhase(name string) error {
	if name == "" || slices.Contains(expiry.Names, name) {
		return nil
	}
	return order.Invalidf("phase", "%.40q is not one of %s", name, strings.Join(expiry.Names, ", "))
}
