package order

import (
	"maps"
	"slices"
	"strings"

	"github.com/lapse/lapse/pkg/internal/scalar"
)

// Flow is a table of statuses, actions and timeouts, read from a flow file.
type Flow struct {
	Name       string
	File       string
	Initial    string
	Cancelled  string // the status that counts as cancelled; "" if there is none
	HoldsStock bool
	Statuses   []string // each before those that can follow it
	Actions    []Transition
	Timeouts   []Timeout

	line  int                        // of the name, for errors about the whole flow
	ahead map[string]map[string]bool // statuses that forward moves reach from each
}

// Transition is an action as its flow defines it. It moves an order from
// one of several statuses to another.
type Transition struct {
	Name   string
	From   []string
	To     string
	Effect Effect
	// Rewinds marks the one kind of action that may go back or stay in place.
	Rewinds bool
	// KeepDeadline gives the status that it rewinds to its earlier deadline again.
	KeepDeadline bool

	line int
}

// Effect ties an action to a set of business rules.
type Effect string

// The effects that a flow file can name.
const (
	EffectNone         Effect = "none"
	EffectPay          Effect = "pay"
	EffectAssignDriver Effect = "assign-driver"
	EffectStartWaiting Effect = "start-waiting"
)

// Timeout moves an order that has stayed too long in a status.
type Timeout struct {
	Status string
	To     string
	Terms  Terms

	line int
}

// Actions that Lapse itself writes to history. A flow cannot use these names.
const (
	ActionCreate      = "create"
	ActionImport      = "import"
	ActionTimeout     = "timeout"
	ActionUpdate      = "update"
	ActionSetDeadline = "set-deadline"
	ActionExtend      = "extend"
	ActionRetime      = "retime"
	ActionReopen      = "reopen"
	ActionRemind      = "remind"
)

// ActionRecordPayment is history's name for a payment that leaves the status as it
// is. It is not reserved, since a user's flow may have had the name first.
const ActionRecordPayment = "record-payment"

var reservedActions = []string{
	ActionCreate, ActionImport, ActionTimeout, ActionUpdate, ActionSetDeadline,
	ActionExtend, ActionRetime, ActionReopen, ActionRemind,
}

// Action finds an action by name in any spelling, or returns nil.
func (f *Flow) Action(name string) *Transition {
	name = scalar.Fold(name)
	for i := range f.Actions {
		if scalar.Fold(f.Actions[i].Name) == name {
			return &f.Actions[i]
		}
	}
	return nil
}

// Status spells a status as the flow does. An unknown one comes back as given.
func (f *Flow) Status(name string) (string, bool) {
	for _, status := range f.Statuses {
		if scalar.Fold(status) == scalar.Fold(name) {
			return status, true
		}
	}
	return name, false
}

// Final reports whether nothing can follow a status.
func (f *Flow) Final(status string) bool {
	return f.timeout(status) == nil &&
		!slices.ContainsFunc(f.Actions, func(a Transition) bool { return slices.Contains(a.From, status) })
}

// Allows reports whether a history row is a move that the flow, or one of
// Lapse's own actions, can make.
func (f *Flow) Allows(action, from, to string) bool {
	switch action {
	case ActionFollow:
		return true
	case ActionCreate:
		return from == "" && to == f.Initial
	case ActionImport:
		return from == "" && !f.Final(to)
	case ActionUpdate, ActionSetDeadline, ActionExtend, ActionRetime:
		return from == to
	case ActionReopen:
		return from == f.Cancelled && f.ahead[to][from]
	case ActionTimeout:
		rule := f.timeout(from)
		return rule != nil && rule.To == to
	}
	a := f.Action(action)
	return action == ActionRecordPayment && from == to ||
		a != nil && a.To == to && (slices.Contains(a.From, from) || a.Effect == EffectPay && from == f.Cancelled)
}

// HasDriver reports whether the flow's orders are rides.
func (f *Flow) HasDriver() bool { return f.withEffect(EffectAssignDriver) != nil }

func (f *Flow) timeout(status string) *Timeout {
	for i := range f.Timeouts {
		if f.Timeouts[i].Status == status {
			return &f.Timeouts[i]
		}
	}
	return nil
}

func (f *Flow) withEffect(effect Effect) *Transition {
	for i := range f.Actions {
		if f.Actions[i].Effect == effect {
			return &f.Actions[i]
		}
	}
	return nil
}

// reaches reports whether forward moves lead from one status to another, or
// the two are the same.
func (f *Flow) reaches(from, to string) bool { return from == to || f.ahead[from][to] }

// awaits reports whether an action is allowed at a status or may be later.
func (f *Flow) awaits(status string, a *Transition) bool {
	return slices.ContainsFunc(a.From, func(from string) bool { return f.reaches(status, from) })
}

// passed reports whether a status lies beyond one that allows the action.
func (f *Flow) passed(status string, a *Transition) bool {
	return slices.ContainsFunc(a.From, func(from string) bool { return f.ahead[from][status] })
}

// mayRewind reports whether an order in a status can still be sent back.
func (f *Flow) mayRewind(status string) bool {
	return slices.ContainsFunc(f.Actions, func(a Transition) bool { return a.Rewinds && f.awaits(status, &a) })
}

func (f *Flow) actionNames() string {
	names := make([]string, len(f.Actions))
	for i, a := range f.Actions {
		names[i] = a.Name
	}
	return strings.Join(names, ", ")
}

// Flows is every flow that a process knows.
type Flows struct {
	byName map[string]*Flow // folded
}

// Find looks a flow up by name in any spelling.
func (fs *Flows) Find(name string) (*Flow, error) {
	if f := fs.byName[scalar.Fold(name)]; f != nil {
		return f, nil
	}
	known := strings.Join(fs.Names(), ", ")
	if name == "" {
		return nil, Invalidf("flow", "is required; the flows are %s", known)
	}
	return nil, Invalidf("flow", "%q is unknown; the flows are %s", name, known)
}

// All lists the flows by name.
func (fs *Flows) All() []*Flow {
	return slices.SortedFunc(maps.Values(fs.byName), func(a, b *Flow) int { return strings.Compare(a.Name, b.Name) })
}

// Names lists the flows' names in order.
func (fs *Flows) Names() []string {
	var names []string
	for _, f := range fs.All() {
		names = append(names, f.Name)
	}
	return names
}

func (fs *Flows) haveAction(name string) bool {
	for _, f := range fs.byName {
		if f.Action(name) != nil {
			return true
		}
	}
	return false
}
