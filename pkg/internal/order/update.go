package order

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
)

func (given Update) decide(s *step) Result {
	o, was := s.o, s.o.Details
	now := given.appliedTo(was)
	sameCart := slices.EqualFunc(now.Items, was.Items, func(a, b Item) bool { return reflect.DeepEqual(a, b) })
	samePrice := reflect.DeepEqual(now.Amount, was.Amount) && now.Currency == was.Currency
	retimes := given.Retime && s.timeoutRule() != nil
	switch {
	case (!sameCart || !samePrice) && (o.State.Pay.Paid || !o.FinishedAt.IsZero()):
		return rejected(o.refuse(InvalidTransition, "items and the amount can change only while an order is open and unpaid; this one is %s", o.Status))
	case !sameCurrency(now.Currency, was.Currency) && slices.ContainsFunc(o.State.Pay.Received, o.counts):
		return rejected(o.refuse(Conflict, "a part of the order has been paid in %s, so its currency cannot change", was.Currency))
	case retimes && !o.CheckAt.IsZero():
		return rejected(s.checkTimerMovable())
	}
	var e Entry
	if !sameCart {
		var err *Error
		if e.Released, e.Retaken, err = s.changeCart(now.Items); err != nil {
			return rejected(err)
		}
	}
	changed := !sameCart || !samePrice || !reflect.DeepEqual(now.Payment, was.Payment) ||
		!maps.Equal(now.Labels, was.Labels) || !slices.Equal(now.Metadata, was.Metadata)
	if changed {
		s.replaceAttempt(now.Payment)
		o.Details, s.c.DetailsChanged = now, true
	}
	if retimed := retimes && s.retime(); !changed && !retimed {
		return s.unchanged(ActionUpdate)
	}
	if o.State.Timer.Held == HeldForCurrency && !slices.Contains(s.doubts(), HeldForCurrency) {
		s.schedule(o.Deadline)
	}
	result := s.amendWith(ActionUpdate, e)
	s.payIfCovered()
	return result
}

func (given Update) appliedTo(d Details) Details {
	d.Payment, d.Amount, d.Currency = cmp.Or(given.Payment, d.Payment), cmp.Or(given.Amount, d.Amount), cmp.Or(given.Currency, d.Currency)
	if given.Labels != nil {
		d.Labels = given.Labels
	}
	if given.Metadata != nil {
		d.Metadata = given.Metadata
	}
	if given.Items != nil {
		d.Items = given.Items
	}
	return d
}

// maxReplaced is how many of its latest attempts an order remembers.
const maxReplaced = 20

// replaceAttempt remembers the order's payment, if another is about to take its place.
func (s *step) replaceAttempt(next *Payment) {
	old, state := s.o.Details.Payment, &s.o.State.Pay
	// One with no name is the same attempt as the next at its provider, now being named.
	if old == nil || next.Is(*old) || !old.named() && sameProvider(old.Provider, next.Provider) {
		return
	}
	replaced := append(slices.DeleteFunc(slices.Clone(state.Replaced), old.Is), old.identity())
	state.Replaced = replaced[max(len(replaced)-maxReplaced, 0):]
}

// namesReplacedAttempt reports whether the action is about a payment that the buyer has given up for another.
func (s *step) namesReplacedAttempt() bool {
	named, own := s.action.Payment, s.o.Details.Payment
	return named != nil && s.o.FinishedAt.IsZero() && (own == nil || !own.Is(*named)) && slices.ContainsFunc(s.o.State.Pay.Replaced, named.Is)
}
