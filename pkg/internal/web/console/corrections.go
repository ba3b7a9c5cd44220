package console

import (
	"cmp"
	"strings"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/operator"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/scalar"
)

func (c *Console) pause(v *visit) (result, error) {
	_, err := c.Operator.Pause(v.Context(), v.actor(), v.Form.Get("flow"))
	return result{}, err // the banner on every page says it
}

// resume ends the one pause that its banner named.
func (c *Console) resume(v *visit) (r result, err error) {
	var left api.Paused
	switch flow := v.Form.Get("flow"); {
	case flow == "":
		left, err = c.Operator.EndPauseOfAll(v.Context(), v.actor())
	case v.frame.Paused.Stops(order.AllFlows):
		return r, order.Errorf(order.Conflict,
			"nothing was resumed: every flow has been paused since your page was drawn")
	default:
		left, err = c.Operator.Resume(v.Context(), v.actor(), flow)
	}
	if len(left.Flows) > 0 {
		return done("Resumed. Still paused: %s.", strings.Join(left.Flows, ", ")), err
	}
	return done("Resumed."), err
}

// target reads which order a form is about, and the version that its page showed.
func (v *visit) target() operator.Target {
	t := operator.Target{ID: v.Form.Get("id")}
	if v.Form.Has("version") {
		version, _ := v.number("version")
		t.Version = cmp.Or(int(version), -1) // what cannot be read matches no order
	}
	return t
}

func (v *visit) requiredDuration(name string) (scalar.Duration, error) {
	v.form.required(name)
	d := v.form.positive(name)
	return d, v.form.err()
}

func (c *Console) extend(v *visit) (result, error) {
	by, err := v.requiredDuration("by")
	if err != nil {
		return result{}, err
	}
	r := done("Extended by %s.", exactDuration(by))
	if by == scalar.Never {
		r = done("The deadline is removed.")
	}
	return r, c.Operator.Extend(v.Context(), v.actor(), v.target(), by)
}

func (c *Console) setDeadline(v *visit) (result, error) {
	in, err := v.requiredDuration("by")
	if err != nil {
		return result{}, err
	}
	r := done("It now times out in %s.", exactDuration(in))
	if in == scalar.Never {
		r = done("It still has no deadline.")
	}
	return r, c.Operator.SetDeadline(v.Context(), v.actor(), v.target(), in)
}

func (c *Console) timeOut(v *visit) (result, error) {
	return done("Its deadline has been moved to now."), c.Operator.TimeOut(v.Context(), v.actor(), v.target())
}

func (c *Console) cancel(v *visit) (result, error) {
	return done("Cancelled."), c.Operator.CancelOne(v.Context(), v.actor(), v.target(), v.form.text("reason"))
}

// correctOne applies a bulk correction to a single order. It previews, checks the order's version, and then runs
// the preview, so it changes only the version that the page showed.
func (c *Console) correctOne(do string) action {
	return func(v *visit) (result, error) {
		t := v.target()
		dry, err := c.correct(v, do, api.Orders{OrderFilter: api.OrderFilter{IDs: []string{t.ID}}, DryRun: true})
		if err == nil {
			_, _, err = c.Operator.Find(v.Context(), t)
		}
		switch {
		case err != nil:
			return result{}, err
		case dry.Failed > 0:
			return result{}, order.Errorf(order.Conflict, "that cannot be done: %s", failureText(dry.Failures[0]))
		case dry.Done == 0 && do == "retime":
			return result{Notice: notice{warn, "Nothing has changed: what holds the order is still there."}}, nil
		}
		report, err := c.correct(v, do, api.Orders{Preview: dry.Preview})
		if do == "retime" && report.Done > 0 {
			return done("The order is being checked again."), err
		}
		return v.outcome(do, report, err)
	}
}

func (c *Console) correct(v *visit, do string, orders api.Orders) (api.Report, error) {
	ctx := v.Context()
	actor := v.actor()
	switch do {
	case "retime":
		return c.Operator.Retime(ctx, actor, orders, nil)
	case "release":
		return c.Operator.Release(ctx, actor, orders, nil)
	case "reopen":
		return c.Operator.Reopen(ctx, actor, api.ReopenRequest{
			Orders:        orders,
			AcceptPayment: orders.Preview == "" && v.Form.Has("accept"),
		}, nil)
	case "cancel":
		return c.Operator.Cancel(ctx, actor, api.CancelRequest{Orders: orders}, nil)
	}
	return api.Report{}, errBadAddress
}
