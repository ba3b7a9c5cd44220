package console

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/operator"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/order/expiry"
)

// historyEntry is a row of an order's history, in words.
type historyEntry struct {
	api.Moment
	Title, Who string
	Lines      []string
	Bad        bool
}

// historyWriter goes through a history from its start, since a row holds only what was true after it.
type historyWriter struct {
	*Console
	flow     *order.Flow // nil if it is no longer known
	currency string
	before   api.EventData // what the last event said
	known    bool          // whether before is up to date: no change since has lacked an event
	entered  time.Time     // when the order entered its present status
}

func (c *Console) history(newestFirst []api.Moment, flow *order.Flow, currency string) []historyEntry {
	w := historyWriter{Console: c, flow: flow, currency: currency}
	entries := make([]historyEntry, len(newestFirst))
	for i, m := range slices.Backward(newestFirst) {
		entries[i] = w.entry(m)
		if m.Event != nil {
			w.before = *m.Event
		}
		w.known = m.Event != nil || w.known && !m.Changed
		if m.From != m.To {
			w.entered = m.At
		}
	}
	return entries
}

func (w *historyWriter) entry(m api.Moment) historyEntry {
	entry := historyEntry{Moment: m, Who: cmp.Or(sourceWords[order.Source(m.Source)], words(m.Source))}
	if actor := operator.ActorOf(m.RequestID); actor != "" && m.Source == string(order.FromOperator) {
		entry.Who = "By " + actor
	}
	data := cmp.Or(m.Event, &api.EventData{})
	if !m.Changed {
		w.describeUnchanged(&entry, data)
		return entry
	}
	entry.Title = w.title(m, data)
	say := func(label, text string) {
		if text != "" {
			entry.Lines = append(entry.Lines, label+text)
		}
	}
	if !m.Deadline.IsZero() {
		w.addTimeout(&entry)
	}
	if m.From != m.To {
		say("Reason: ", data.Order.CancelReason)
	}
	if data.Order.DriverID != w.before.Order.DriverID {
		say("Driver: ", data.Order.DriverID)
	}
	say("Gave back: ", holdsText(data.Released))
	say("Took back: ", holdsText(data.Retaken))
	if deadline := data.Order.Deadline; !deadline.IsZero() && !deadline.Equal(w.before.Order.Deadline) {
		say("Deadline: ", w.when(deadline)+setBy(data.Order.Policy))
	}
	return entry
}

func setBy(policy string) string {
	if policy == "" {
		return ""
	}
	return ", set by the policy " + policy
}

func (w *historyWriter) title(m api.Moment, data *api.EventData) string {
	switch m.Action {
	case order.ActionCreate:
		return "Created"
	case order.ActionImport:
		return "Imported"
	case order.ActionUpdate:
		return "Details changed"
	case order.ActionReopen:
		return "Reopened"
	case order.ActionTimeout:
		return "Timed out"
	case order.ActionSetDeadline, order.ActionExtend, order.ActionRetime:
		return w.deadlineChangeTitle(m)
	}
	switch {
	case data.Order.CancelType != "":
		return cancelledBy(data.Order.CancelType)
	case w.isPayment(m.Action) && m.From == m.To:
		return "Payment received"
	case w.isPayment(m.Action):
		return "Paid"
	}
	return words(m.Action)
}

func (w *historyWriter) isPayment(action string) bool {
	return w.flow != nil && w.flow.Action(action) != nil && w.flow.Action(action).Effect == order.EffectPay
}

// deadlineChangeTitle says what became of the deadline.
func (w *historyWriter) deadlineChangeTitle(m api.Moment) string {
	if m.Event == nil || !w.known {
		return "Deadline changed"
	}
	was := cmp.Or(w.before.Order.Deadline, w.before.Order.OverdueSince)
	is := m.Event.Order.Deadline
	switch {
	case is.Equal(was) && !w.before.Order.OverdueSince.IsZero():
		return "No longer held"
	case is.Equal(was):
		return "Terms changed, with the same deadline"
	case is.IsZero():
		return "Deadline removed"
	case m.Action == order.ActionSetDeadline && is.Sub(m.At).Abs() < time.Second:
		return "Told to time out now"
	case was.IsZero():
		return "Given a deadline"
	case is.Before(was):
		return "Deadline brought forward by " + elapsed(was.Sub(is))
	case m.At.Sub(was) > api.OnTime:
		return "Given another " + elapsed(is.Sub(m.At))
	}
	return "Extended by " + elapsed(is.Sub(was))
}

func (w *historyWriter) addTimeout(entry *historyEntry) {
	text := "Its deadline was " + w.when(entry.Deadline) + setBy(w.before.Order.Policy)
	if !w.entered.IsZero() && entry.Deadline.After(w.entered) {
		text = "It stayed " + elapsed(entry.Deadline.Sub(w.entered)) + " in " + entry.From + ". " + text
	}
	if late := entry.At.Sub(entry.Deadline); late > api.OnTime {
		text += ". It ended " + roughDuration(late) + " after that"
	}
	entry.Lines = append(entry.Lines, text+".")
}

// describeUnchanged tells of a row that changed nothing.
func (w *historyWriter) describeUnchanged(entry *historyEntry, data *api.EventData) {
	switch {
	case entry.Action == order.ActionRemind:
		entry.Title = "Reminder of the deadline"
	case data.Payment != nil:
		entry.Title = "Payment refused: " + strings.ToLower(refundReason(data.Reason))
		entry.Bad = true
		entry.Lines = []string{"A refund was asked for: " + paymentName(*data.Payment) + "."}
	case entry.Action == order.ActionTimeout && data.Reason != "":
		entry.Title = "Held for a person"
		entry.Lines = []string{heldReason(expiry.Reason(data.Reason))}
		entry.Bad = true
	case entry.Action == order.ActionTimeout:
		entry.Title = "Left open past its deadline, for a person to decide"
	case w.isPayment(entry.Action):
		entry.Title = "A payment came and did not change the order"
	default:
		entry.Title = "“" + words(entry.Action) + "” came too late to change anything"
	}
}
