package order

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/lapse/lapse/pkg/internal/scalar"
)

// move is one edge of a flow's graph.
type move struct {
	from, to string
	rewinds  bool
	line     int
}

// complete fills in a flow's defaults and checks its graph.
func (r *flowReader) complete(replaced *Flow) {
	if r.err != nil {
		return
	}
	f := r.flow
	var moves []move
	for i := range f.Actions {
		a := &f.Actions[i]
		inheritEffect(a, replaced)
		if a.KeepDeadline && !a.Rewinds {
			r.fail(a.line, "keep_deadline: only an action that rewinds has an earlier deadline to keep")
		}
		for _, from := range a.From {
			moves = append(moves, move{from, a.To, a.Rewinds, a.line})
		}
	}
	for _, t := range f.Timeouts {
		moves = append(moves, move{t.Status, t.To, false, t.line})
	}
	for _, spelling := range []string{"CANCELLED", "CANCELED"} {
		if status, ok := f.Status(spelling); ok && f.Cancelled == "" {
			f.Cancelled = status
		}
	}
	f.HoldsStock = *cmp.Or(r.holdsStock, new(f.withEffect(EffectPay) != nil))

	r.checkKnown(moves)
	f.ahead = map[string]map[string]bool{}
	for _, status := range f.Statuses {
		r.explore(status, moves, nil)
	}
	for _, m := range moves {
		switch {
		case !f.reaches(f.Initial, m.from):
			r.fail(m.line, "unreachable status %s: nothing leads there from %s", m.from, f.Initial)
		case m.from == f.Cancelled:
			r.fail(m.line, "%s is the cancelled status, which nothing may follow", m.from)
		case m.rewinds && !f.reaches(m.to, m.from):
			r.fail(m.line, "rewinds: %s does not come before %s", m.to, m.from)
		}
	}
	for _, status := range f.Statuses {
		if !f.reaches(f.Initial, status) {
			r.fail(cmp.Or(r.cancelLine, f.line), "unreachable status %s: nothing leads there from %s",
				status, f.Initial)
		}
	}
	if f.Final(f.Initial) {
		r.fail(f.line, "no action or timeout leaves the initial status %s", f.Initial)
	}
	r.checkPayment(moves)
	// A status has more ahead of it than any that follows it.
	slices.SortStableFunc(f.Statuses, func(a, b string) int { return cmp.Compare(len(f.ahead[b]), len(f.ahead[a])) })
}

// checkPayment refuses flows in which the rules for money would do harm: an order
// is paid once, and only a cancel gives stock back and refunds a late payment.
func (r *flowReader) checkPayment(moves []move) {
	f := r.flow
	pay := f.withEffect(EffectPay)
	if pay == nil {
		return
	}
	for _, a := range f.Actions {
		if a.Effect == EffectPay && (a.Name != pay.Name || a.Rewinds) {
			r.fail(a.line, "effect: an order is paid once, so only one action may pay, and it cannot rewind")
		}
	}
	for _, m := range moves {
		if m.rewinds && f.reaches(pay.To, m.from) && !f.reaches(pay.To, m.to) {
			r.fail(m.line, "rewinds: a paid order cannot go back to %s, which comes before its payment", m.to)
		}
	}
	for _, t := range f.Timeouts {
		if slices.Contains(pay.From, t.Status) && f.Final(t.To) && t.To != f.Cancelled && !f.reaches(pay.To, t.To) {
			r.fail(t.line,
				"to: an unpaid order would end in %s without being cancelled; name that status in cancelled", t.To)
		}
	}
}

func inheritEffect(a *Transition, replaced *Flow) {
	if a.Effect != "" {
		return
	}
	a.Effect = EffectNone
	if scalar.Fold(a.Name) == string(EffectPay) {
		a.Effect = EffectPay
	}
	if replaced == nil {
		return
	}
	if namesake := replaced.Action(a.Name); namesake != nil {
		a.Effect = namesake.Effect
		a.Rewinds = a.Rewinds || namesake.Rewinds
	}
}

// checkKnown finds misspelt statuses: those missing from the declared list or,
// without one, those that nothing leads to.
func (r *flowReader) checkKnown(moves []move) {
	known := r.declared
	hint := "it is not in statuses"
	if known == nil {
		known = []string{r.flow.Initial}
		hint = "it is not the initial status, and nothing leads to it"
		for _, m := range moves {
			known = append(known, m.to)
		}
	}
	for _, m := range moves {
		for _, status := range []string{m.from, m.to} {
			if !slices.Contains(known, status) {
				r.fail(m.line, "unknown status %s: %s", status, hint)
			}
		}
	}
}

// explore works out what lies ahead of a status, and finds cycles on the way.
func (r *flowReader) explore(status string, moves []move, path []string) {
	if r.flow.ahead[status] != nil {
		return
	}
	ahead := map[string]bool{}
	r.flow.ahead[status] = ahead
	path = append(path, status)
	for _, m := range moves {
		if m.from != status || m.rewinds {
			continue
		}
		if slices.Contains(path, m.to) {
			r.fail(m.line,
				"cycle: %s leads back to %s; flows only move forward, unless an action is marked rewinds: true",
				m.from, m.to)
			return
		}
		r.explore(m.to, moves, path)
		ahead[m.to] = true
		maps.Copy(ahead, r.flow.ahead[m.to])
	}
}

// CheckOpen refuses flows that would strand the open orders of a flow and status.
func (fs *Flows) CheckOpen(flow, status string) error {
	f := fs.byName[scalar.Fold(flow)]
	switch {
	case f == nil:
		return fmt.Errorf("flows.dir: there are open orders of flow %s, and no file defines it", flow)
	case f.Name != flow:
		return fmt.Errorf("%s:%d: there are open orders of flow %s, which this file spells %s",
			f.File, f.line, flow, f.Name)
	case !slices.Contains(f.Statuses, status):
		return fmt.Errorf(
			"%s:%d: there are open orders in status %s, which this file drops; keep it until they have moved on",
			f.File, f.line, status)
	case f.Final(status):
		return fmt.Errorf("%s:%d: there are open orders in status %s, which this file leaves no way out of",
			f.File, f.line, status)
	}
	return nil
}
