package operator

import (
	"cmp"
	"context"
	"time"

	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/scalar"
	"github.com/lapse/lapse/pkg/internal/wire"
)

// oneOrder is the audit log's detail for an action on one order.
type oneOrder struct {
	OrderID string          `json:"order_id"`
	By      scalar.Duration `json:"by,omitempty"`
	Reason  string          `json:"reason,omitempty"`
}

// ExtendOrder moves an order's deadline later, counting from now if it has passed
// or there is none. scalar.Never removes the deadline.
func (s *Service) ExtendOrder(ctx context.Context, actor, id string, by scalar.Duration) error {
	if by <= 0 {
		return order.Invalidf("by", "must be more than zero")
	}
	return s.change(ctx, actor, "extend-order", oneOrder{OrderID: id, By: by}, func(o *order.Order, now time.Time) []order.Input {
		if by == scalar.Never || !o.Deadline.After(now) {
			return []order.Input{{Op: order.SetDeadline{Timing: order.Timing{Timeout: by}}}}
		}
		return []order.Input{{Op: order.SetDeadline{Timing: order.Timing{Deadline: o.Deadline.Add(by.Std()).Truncate(time.Microsecond)}}}}
	})
}

// TimeOutOrder makes an order's deadline now. All that stands before any timeout
// stands before this one: a pause, queued events, the payment check, its policy.
func (s *Service) TimeOutOrder(ctx context.Context, actor, id string) error {
	return s.change(ctx, actor, "time-out-order", oneOrder{OrderID: id}, func(_ *order.Order, now time.Time) []order.Input {
		return []order.Input{{Op: order.SetDeadline{Timing: order.Timing{Deadline: now}}}, {Op: order.Wake{}}}
	})
}

// CancelOrder cancels one order as OPERATOR. It needs no approval.
func (s *Service) CancelOrder(ctx context.Context, actor, id, reason string) error {
	if err := checkReason(reason); err != nil {
		return err
	}
	return s.change(ctx, actor, "cancel-order", oneOrder{OrderID: id, Reason: reason}, func(o *order.Order, _ time.Time) []order.Input {
		return []order.Input{s.cancelInput(o, reason)}
	})
}

// change applies inputs to one order. The first one's answer is the action's.
func (s *Service) change(ctx context.Context, actor, action string, r oneOrder, plan func(*order.Order, time.Time) []order.Input) error {
	if err := wire.CheckID("id", r.OrderID); err != nil {
		return err
	}
	o, now, err := s.db.Order(ctx, r.OrderID)
	if err != nil {
		return err
	} else if o == nil {
		return order.Errorf(order.NotFound, "there is no order %q", r.OrderID)
	}
	inputs := plan(o, now)
	for i := range inputs {
		inputs[i].OrderID, inputs[i].Source = o.ID, order.FromOperator
	}
	var refusal error
	_, err = audited(ctx, s, actor, action, r, false, func(report *Report) error {
		if refusal = s.engine.Apply(ctx, inputs)[0].Err; refusal != nil {
			report.fail(Failure{o.ID, string(order.CodeOf(refusal)), refusal.Error()})
		} else {
			report.count(&report.Done)
		}
		return nil
	})
	return cmp.Or(refusal, err)
}
