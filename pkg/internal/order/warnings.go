package order

import (
	"fmt"
	"slices"
)

// Warnings names each term of a checked policy that its flow and status would ignore.
func (p *Policy) Warnings(flows *Flows) []*Error {
	flow, err := flows.Find(p.Flow)
	if err != nil {
		return nil
	}
	return flow.ignored(p.Status, &p.Terms)
}

// Warnings names, by file and line, each setting in the flows that has no effect.
func (fs *Flows) Warnings() (warnings []string) {
	for _, f := range fs.All() {
		for _, t := range f.Timeouts {
			for _, w := range f.ignored(t.Status, &t.Terms) {
				warnings = append(warnings, fmt.Sprintf("%s:%d: %v", f.File, t.line, w))
			}
		}
		for _, a := range f.Actions {
			if a.KeepDeadline && f.timeout(a.To) == nil {
				warnings = append(warnings,
					fmt.Sprintf("%s:%d: keep_deadline: has no effect, since %s has no timeout", f.File, a.line, a.To))
			}
		}
	}
	return warnings
}

func (f *Flow) ignored(status string, t *Terms) (warnings []*Error) {
	for _, term := range t.names() {
		switch term {
		case "free_wait", "wait_fee_per_minute", "cancel_fee", "no_show_fee", "compensation":
			if !f.waitsIn(status) {
				warnings = append(warnings,
					Invalidf(term, "has no effect, since no driver waits in %s of flow %s", status, f.Name))
			}
		case "on_late_payment":
			if why := f.whyNotReactivate(status, t); why != "" {
				warnings = append(warnings, Invalidf(term, "has no effect, since %s", why))
			}
		}
	}
	return warnings
}

// waitsIn reports whether a driver's wait, with its fees, starts in a status.
func (f *Flow) waitsIn(status string) bool {
	return slices.ContainsFunc(f.Actions, func(a Transition) bool {
		return a.Effect == EffectStartWaiting && a.To == status
	})
}

func (f *Flow) whyNotReactivate(status string, t *Terms) string {
	switch pay := f.withEffect(EffectPay); {
	case pay == nil:
		return "flow " + f.Name + " takes no payment"
	case !f.awaits(status, pay):
		return "an order in " + status + " is past its payment"
	case f.HasDriver() && t.OnLatePayment == OnLateReactivate:
		return "a ride's driver may have gone to another"
	}
	return ""
}
