package order

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/lapse/lapse/pkg/internal/order/expiry"
	"github.com/lapse/lapse/pkg/internal/order/ledger"
)

func (given Update) decide(s *step) Result {
	o := s.o
	was := s.o.Details
	now := given.appliedTo(was)
	sameCart := slices.EqualFunc(now.Items, was.Items, func(a, b Item) bool { return reflect.DeepEqual(a, b) })
	samePrice := reflect.DeepEqual(now.Amount, was.Amount) && now.Currency == was.Currency
	retimes := given.Retime && s.timeoutRule() != nil
	switch {
	case (!sameCart || !samePrice) && (o.Ledger.Paid || !o.FinishedAt.IsZero()):
		return rejected(o.refuse(InvalidTransition,
			"items and the amount can change only while an order is open and unpaid; this one is %s", o.Status))
	case !ledger.SameCurrency(now.Currency, was.Currency) && o.Book().CountsAny():
		return rejected(o.refuse(Conflict, "a part of the order has been paid in %s, so its currency cannot change",
			was.Currency))
	case retimes && o.Phase == expiry.Asking{}:
		return rejected(s.checkTimerMovable())
	case given.Payment != nil && !o.Ledger.HasRoomFor(*given.Payment):
		return rejected(o.refuse(TooLarge, "the order has %d payments that may still be paid, which is the limit",
			ledger.MaxAttempts))
	}
	var e Entry
	if !sameCart {
		var err *Error
		e.Released, e.Retaken, err = s.changeCart(now.Items)
		if err != nil {
			return rejected(err)
		}
	}
	changed := !sameCart || !samePrice || !reflect.DeepEqual(now.Payment, was.Payment) ||
		!maps.Equal(now.Labels, was.Labels) || !slices.Equal(now.Metadata, was.Metadata)
	if changed {
		o.Details = now
		s.c.DetailsChanged = true
		s.nameAttempt(was.Payment)
	}
	if retimed := retimes && s.retime(); !changed && !retimed {
		return s.unchanged(ActionUpdate)
	}
	result := s.amendWith(ActionUpdate, e)
	s.payIfCovered()
	return result
}

func (given Update) appliedTo(d Details) Details {
	d.Payment = cmp.Or(given.Payment, d.Payment)
	d.Amount = cmp.Or(given.Amount, d.Amount)
	d.Currency = cmp.Or(given.Currency, d.Currency)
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

// nameAttempt enters the order's payment in its ledger, if it differs from the earlier one.
func (s *step) nameAttempt(was *ledger.Payment) {
	if now := s.o.Details.Payment; now != nil && !reflect.DeepEqual(now, was) {
		s.o.Ledger.Name(*now, s.Now)
	}
}

// namesReplacedAttempt reports whether the action is about a payment that the buyer has given up for another.
func (s *step) namesReplacedAttempt() bool {
	named := s.action.Payment
	if named == nil || !s.o.FinishedAt.IsZero() || s.o.Book().Present.Is(*named) {
		return false
	}
	return slices.ContainsFunc(s.o.Ledger.Replaced(), func(a ledger.Attempt) bool { return a.Is(*named) })
}
