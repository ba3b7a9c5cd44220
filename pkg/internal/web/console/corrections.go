package console

import (
	"cmp"
	"fmt"
	"net/url"
	"time"

	"github.com/lapse/lapse/pkg/internal/operator"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/record"
	"github.com/lapse/lapse/pkg/internal/scalar"
)

func (c *Console) pause(v *visit) (notice, error) {
	_, err := c.Operator.Pause(v.Context(), v.actor(), v.field("flow"))
	return notice{}, err // the banner on every page says it
}

func (c *Console) resume(v *visit) (notice, error) {
	_, err := c.Operator.Resume(v.Context(), v.actor(), v.field("flow"))
	return notice{good, "Resumed."}, err
}

// duration gives zero for an empty field.
func (v *visit) duration(name string) (scalar.Duration, error) {
	text := v.field(name)
	if text == "" {
		return 0, nil
	}
	d, err := scalar.ParseDuration(text)
	if err != nil {
		return 0, order.Invalidf(name, "%v", err)
	} else if d == 0 {
		return 0, order.Invalidf(name, "must be longer than zero")
	}
	return d, nil
}

func (c *Console) extend(v *visit) (notice, error) {
	by, err := v.duration("by")
	if err != nil {
		return notice{}, err
	}
	done := notice{good, fmt.Sprintf("Extended by %s.", by)}
	if by == scalar.Never {
		done.Text = "The deadline is removed."
	}
	return done, c.Operator.ExtendOrder(v.Context(), v.actor(), v.Form.Get("id"), by)
}

func (c *Console) timeOut(v *visit) (notice, error) {
	return notice{good, "Its deadline has been moved to now."}, c.Operator.TimeOutOrder(v.Context(), v.actor(), v.Form.Get("id"))
}

func (c *Console) cancel(v *visit) (notice, error) {
	return notice{good, "Cancelled."}, c.Operator.CancelOrder(v.Context(), v.actor(), v.Form.Get("id"), v.field("reason"))
}

func (c *Console) reopen(v *visit) (notice, error) {
	one := operator.Orders{OrderFilter: record.OrderFilter{IDs: []string{v.Form.Get("id")}}}
	report, err := c.Operator.Reopen(v.Context(), v.actor(), operator.ReopenRequest{Orders: one}, nil)
	return v.outcome("reopen", report, err)
}

var wording = map[string]struct{ verb, past, noun string }{
	"retime":  {"Retime", "Retimed", "order"},
	"reopen":  {"Reopen", "Reopened", "order"},
	"cancel":  {"Cancel", "Cancelled", "order"},
	"replay":  {"Replay", "Replayed", "letter"},
	"discard": {"Discard", "Discarded", "letter"},
}

// outcome puts a run's report in words. One that broke off still says how far it got.
func (v *visit) outcome(action string, r operator.Report, err error) (notice, error) {
	if err != nil && r.Matched == 0 {
		return notice{}, err
	}
	if r.Waiting() {
		return notice{warn, fmt.Sprintf("Nothing is changed yet: request %d waits under Approvals for a second operator.", r.Approval.ID)}, nil
	}
	n := notice{good, fmt.Sprintf("%s %s.", wording[action].past, counted(r.Done, wording[action].noun))}
	if r.Unchanged > 0 {
		n.Text += fmt.Sprintf(" %s needed no change.", count(r.Unchanged))
	}
	if r.Failed > 0 {
		first := r.Failures[0]
		n = notice{bad, fmt.Sprintf("%s %s failed, starting with %s: %s", n.Text, count(r.Failed), first.ID, first.Detail)}
	}
	if err != nil {
		n = notice{bad, fmt.Sprintf("The run stopped early: %v. %s", v.refusal(err), n.Text)}
	}
	return n, nil
}

type bulkPage struct {
	operator.Report
	Do, Verb        string
	Filter          url.Values
	Reason, Timeout string
	NeedsApproval   bool
}

// bulk corrects every order that a search matches: first as a dry run, whose
// page holds the form for the real one.
func (c *Console) bulk(v *visit, dryRun bool) error {
	filter, given, err := v.orderFilter()
	if err != nil {
		return err
	}
	if len(given) == 0 {
		return order.Errorf(order.Invalid, "narrow the search first: this would cover every order")
	}
	if now := v.frame.Now; filter.Until.IsZero() || filter.Until.After(now) {
		// The real run then leaves out orders that came after the preview.
		filter.Until = now
		given.Set("until", now.In(c.zone()).Format(time.RFC3339Nano))
	}
	p := bulkPage{Do: v.field("do"), Filter: given, Reason: v.field("reason"), Timeout: v.field("timeout")}
	p.Verb, p.NeedsApproval = wording[p.Do].verb, v.frame.Guarded && p.Do != "retime"
	timeout, timeoutErr := v.duration("timeout")
	if timeoutErr != nil {
		dryRun = true
		v.refuse(timeoutErr)
	}
	orders := operator.Orders{OrderFilter: filter, DryRun: dryRun}
	switch p.Do {
	case "retime":
		p.Report, err = c.Operator.Retime(v.Context(), v.actor(), orders, nil)
	case "reopen":
		p.Report, err = c.Operator.Reopen(v.Context(), v.actor(), operator.ReopenRequest{Orders: orders, Timeout: timeout}, nil)
	case "cancel":
		p.Report, err = c.Operator.Cancel(v.Context(), v.actor(), operator.CancelRequest{Orders: orders, Reason: p.Reason}, nil)
	default:
		return order.Invalidf("do", "%.40q is not retime, reopen or cancel", p.Do)
	}
	if dryRun {
		if err != nil {
			return err
		}
		return render(v, "bulk", p)
	}
	if v.frame.Notice, err = v.outcome(p.Do, p.Report, err); err != nil {
		return err
	}
	if p.Failed > 0 {
		return render(v, "bulk", p)
	}
	v.leaveNotice(v.frame.Notice)
	v.redirect(cmp.Or(v.frame.Here, "/orders"))
	return nil
}
