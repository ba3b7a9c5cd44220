package expiry

import (
	"iter"

	"github.com/lapse/lapse/pkg/internal/order/ledger"
)

// VerdictsOf sums up the attempts of a ledger.
func VerdictsOf(l *ledger.Ledger) Verdicts {
	all := AllIn
	for a := range l.Inquiries() {
		switch {
		case a.Waived:
		case a.OutOfTries:
			all = min(all, OutOfTries) // even if its party has since been retired
		case a.Party == "":
		case a.State == ledger.Pending:
			all = min(all, Processing)
		case a.State == ledger.Payable:
			all = min(all, Awaited)
		}
	}
	return all
}

// MoneyDoubts gives a reason for each payment that speaks against ending an unpaid order.
func MoneyDoubts(b ledger.Book, isRow bool) (doubts []Reason) {
	for reason, waived := range doubtfulPayments(b, isRow) {
		if !*waived {
			doubts = append(doubts, reason)
		}
	}
	return doubts
}

// Waive releases an order from the payments and attempts that now hold it for a reason.
// One that comes later is a new doubt.
func Waive(b ledger.Book, isRow bool, reason Reason) {
	for a := range b.Inquiries() {
		if reason == CheckFailed && a.OutOfTries {
			a.Waived = true
		}
	}
	for r, waived := range doubtfulPayments(b, isRow) {
		if r == reason {
			*waived = true
		}
	}
}

// doubtfulPayments gives the reason of each doubtful payment, and its Waived field.
func doubtfulPayments(b ledger.Book, isRow bool) iter.Seq2[Reason, *bool] {
	return func(yield func(Reason, *bool) bool) {
		if b.Paid {
			return
		}
		for i, r := range b.Receipts {
			reason, doubtful := doubtAbout(b, r, isRow)
			if doubtful && !yield(reason, &b.Receipts[i].Waived) {
				return
			}
		}
		for i, u := range b.Unclaimed {
			reason := UnmatchedPayment
			if u.Why == ledger.StatusShared {
				reason = SharedPayment
			}
			if !yield(reason, &b.Unclaimed[i].Waived) {
				return
			}
		}
	}
}

func doubtAbout(b ledger.Book, r ledger.Receipt, isRow bool) (reason Reason, doubtful bool) {
	switch status := b.StatusOf(r); {
	case status == ledger.StatusWrongCurrency:
		return WrongCurrency, true
	case status != ledger.StatusCounted:
		return "", false
	case isRow:
		// Even a part: the shop may know of the rest, such as a gift card.
		return RowNotPaid, true
	}
	return ShortPayment, r.Whole
}
