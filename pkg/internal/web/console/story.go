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

// chapter is a row of an order's history, told in words.
type chapter struct {
	api.Moment
	Title, Who string
	Lines      []string
	Bad        bool
}

// teller goes through a history from its start, since a row holds only what was true after it.
type teller struct {
	*Console
	flow     *order.Flow // nil if it is no longer known
	currency string
	before   api.EventData // what the last event said
	known    bool          // whether that was the last change
	entered  time.Time     // the present status
}

func (c *Console) story(newestFirst []api.Moment, flow *order.Flow, currency string) []chapter {
	t, chapters := teller{Console: c, flow: flow, currency: currency}, make([]chapter, len(newestFirst))
	for i, m := range slices.Backward(newestFirst) {
		chapters[i] = t.tell(m)
		if m.Told != nil {
			t.before = *m.Told
		}
		if t.known = m.Told != nil || t.known && !m.Changed; m.From != m.To {
			t.entered = m.At
		}
	}
	return chapters
}

func (t *teller) tell(m api.Moment) chapter {
	ch := chapter{Moment: m, Who: cmp.Or(sourceWords[order.Source(m.Source)], words(m.Source))}
	if actor := operator.ActorOf(m.RequestID); actor != "" && m.Source == string(order.FromOperator) {
		ch.Who = "By " + actor
	}
	told := cmp.Or(m.Told, &api.EventData{})
	if !m.Changed {
		t.tellAside(&ch, told)
		return ch
	}
	ch.Title = t.title(m, told)
	say := func(label, text string) {
		if text != "" {
			ch.Lines = append(ch.Lines, label+text)
		}
	}
	if !m.Deadline.IsZero() {
		t.tellTimeout(&ch)
	}
	if m.From != m.To {
		say("Reason: ", told.Order.CancelReason)
	}
	if told.Order.DriverID != t.before.Order.DriverID {
		say("Driver: ", told.Order.DriverID)
	}
	say("Gave back: ", holdsText(told.Released))
	say("Took back: ", holdsText(told.Retaken))
	if deadline := told.Order.Deadline; !deadline.IsZero() && !deadline.Equal(t.before.Order.Deadline) {
		say("Deadline: ", t.when(deadline)+setBy(told.Order.Policy))
	}
	return ch
}

func setBy(policy string) string {
	if policy == "" {
		return ""
	}
	return ", set by the policy " + policy
}

func (t *teller) title(m api.Moment, told *api.EventData) string {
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
		return t.moved(m)
	}
	switch {
	case told.Order.CancelType != "":
		return cancelledBy(told.Order.CancelType)
	case t.pays(m.Action) && m.From == m.To:
		return "Payment received"
	case t.pays(m.Action):
		return "Paid"
	}
	return words(m.Action)
}

func (t *teller) pays(action string) bool {
	return t.flow != nil && t.flow.Action(action) != nil && t.flow.Action(action).Effect == order.EffectPay
}

// moved says what became of the deadline.
func (t *teller) moved(m api.Moment) string {
	if m.Told == nil || !t.known {
		return "Deadline changed"
	}
	was, is := cmp.Or(t.before.Order.Deadline, t.before.Order.OverdueSince), m.Told.Order.Deadline
	switch {
	case is.Equal(was) && !t.before.Order.OverdueSince.IsZero():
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

func (t *teller) tellTimeout(ch *chapter) {
	text := "Its deadline was " + t.when(ch.Deadline) + setBy(t.before.Order.Policy)
	if !t.entered.IsZero() && ch.Deadline.After(t.entered) {
		text = "It stayed " + elapsed(ch.Deadline.Sub(t.entered)) + " in " + ch.From + ". " + text
	}
	if late := ch.At.Sub(ch.Deadline); late > api.OnTime {
		text += ". It ended " + span(late) + " after that"
	}
	ch.Lines = append(ch.Lines, text+".")
}

// tellAside tells of a row that changed nothing.
func (t *teller) tellAside(ch *chapter, told *api.EventData) {
	switch {
	case ch.Action == order.ActionRemind:
		ch.Title = "Reminder of the deadline"
	case told.Payment != nil:
		ch.Title, ch.Bad = "Payment refused: "+strings.ToLower(refundReason(told.Reason)), true
		ch.Lines = []string{"A refund was asked for: " + paymentName(*told.Payment) + "."}
	case ch.Action == order.ActionTimeout && told.Reason != "":
		ch.Title, ch.Lines, ch.Bad = "Held for a person", []string{heldReason(expiry.Reason(told.Reason))}, true
	case ch.Action == order.ActionTimeout:
		ch.Title = "Left open past its deadline, for a person to decide"
	case t.pays(ch.Action):
		ch.Title = "A payment came and did not change the order"
	default:
		ch.Title = "“" + words(ch.Action) + "” came too late to change anything"
	}
}
