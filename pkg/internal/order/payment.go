package order

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/lapse/lapse/pkg/internal/money"
)

// Payment names a payment at its provider.
type Payment struct {
	Provider  string   `json:"provider,omitempty"`
	Reference string   `json:"reference,omitempty"`
	Aliases   []string `json:"aliases,omitempty" doc:"Other names of the same payment."`
	Amount    *int64   `json:"amount,omitempty" doc:"In minor units. A payment without one pays the whole order."`
	Currency  string   `json:"currency,omitempty" doc:"By default, the order's."`
}

// IsZero reports whether the payment says nothing.
func (p Payment) IsZero() bool {
	return p.Provider == "" && !p.named() && p.Amount == nil && p.Currency == ""
}

// Names lists the reference, if there is one, and the aliases.
func (p Payment) Names() []string {
	if p.Reference == "" {
		return p.Aliases
	}
	return append([]string{p.Reference}, p.Aliases...)
}

// Is reports whether two payments share a provider and a name. One that gives no
// provider may be of any.
func (p Payment) Is(other Payment) bool {
	names := other.Names()
	return sameProvider(p.Provider, other.Provider) && slices.ContainsFunc(p.Names(), func(name string) bool { return slices.Contains(names, name) })
}

func (p Payment) named() bool { return p.Reference != "" || len(p.Aliases) > 0 }

// identity leaves out the money.
func (p Payment) identity() Payment {
	return Payment{Provider: p.Provider, Reference: p.Reference, Aliases: p.Aliases}
}

// maxAliases bounds the names that notices can add to one payment.
const maxAliases = 32

// addNames keeps the reference, if there is one already.
func (p *Payment) addNames(names []string) {
	for _, name := range names {
		switch {
		case p.Reference == "":
			p.Reference = name
		case name != p.Reference && !slices.Contains(p.Aliases, name) && len(p.Aliases) < maxAliases:
			p.Aliases = append(slices.Clip(p.Aliases), name)
		}
	}
}

func sameProvider(a, b string) bool { return a == "" || b == "" || strings.EqualFold(a, b) }
func sameCurrency(a, b string) bool { return a == "" || b == "" || money.Code(a) == money.Code(b) }

// PayState records the payments that an order has seen.
type PayState struct {
	Paid bool `json:"paid,omitempty"`
	// Reference and Refunded are all that the first release knows of payments. They
	// are kept up for it, and read only for an order that it wrote last.
	Reference  string     `json:"reference,omitempty"`
	Refunded   []string   `json:"refunded,omitempty"`
	Reactivate bool       `json:"reactivate,omitempty"`
	Received   []Received `json:"received,omitempty"`
	Replaced   []Payment  `json:"replaced,omitempty"` // attempts that the buyer gave up for another
	Answers    []Answer   `json:"answers,omitempty"`
}

// Received is a payment, as far as its notices have described it.
type Received struct {
	Payment
	At     time.Time `json:"at,omitzero"`
	Refund string    `json:"refund,omitempty"` // the reason, if it was sent for refund
	// Deposit says that only actions other than pay have carried it, so that it pays
	// no more than its amount.
	Deposit bool `json:"deposit,omitempty"`
	// These say what no notice gave, and was taken from the order's own payment.
	NameAssumed     bool `json:"name_assumed,omitempty"`
	ProviderAssumed bool `json:"provider_assumed,omitempty"`
}

// PaymentStatus is what became of a payment.
type PaymentStatus string

// The statuses of a payment.
const (
	PaymentCounted        PaymentStatus = "counted"
	PaymentRefundRequired PaymentStatus = "refund_required"
	PaymentWrongCurrency  PaymentStatus = "wrong_currency"
)

// PaymentView is a payment as its order shows it.
type PaymentView struct {
	Payment
	Status PaymentStatus `json:"status" enum:"counted,refund_required,wrong_currency"`
	At     time.Time     `json:"at,omitzero" required:"false"`
}

// Payments lists every payment that has come for the order.
func (o *Order) Payments() (views []PaymentView) {
	for _, r := range o.received() {
		views = append(views, PaymentView{r.Payment, o.standing(&r), r.At})
	}
	return views
}

// SentForRefund lists the payments that the order does not count. A reopen leaves
// their refunds due, unless it accepts them.
func (v *View) SentForRefund() []PaymentView {
	return slices.DeleteFunc(slices.Clone(v.Payments), func(p PaymentView) bool { return p.Status != PaymentRefundRequired })
}

// received also reads an order that the first release wrote. That told payments
// apart by reference alone, so their provider is taken as assumed.
func (o *Order) received() []Received {
	state := &o.State.Pay
	if state.Received != nil || !state.Paid && state.Refunded == nil {
		return state.Received
	}
	own, reason := cmp.Or(o.Details.Payment, &Payment{}), RefundLate
	var all []Received
	if state.Paid {
		all, reason = []Received{{Payment: Payment{Provider: own.Provider, Reference: state.Reference}, ProviderAssumed: true}}, RefundSecond
	}
	for _, reference := range state.Refunded {
		all = append(all, Received{Payment: Payment{Provider: own.Provider, Reference: reference}, ProviderAssumed: true, Refund: reason})
	}
	return all
}

func (o *Order) standing(r *Received) PaymentStatus {
	switch {
	case r.Refund != "":
		return PaymentRefundRequired
	case !sameCurrency(r.Currency, o.Details.Currency):
		return PaymentWrongCurrency
	}
	return PaymentCounted
}

func (o *Order) counts(r Received) bool { return o.standing(&r) == PaymentCounted }

// sum adds up those of the payments that count. whole says that one of them pays
// it all, and paying that one of them came as a pay.
func (o *Order) sum(payments []Received) (total int64, whole, paying bool) {
	for _, r := range payments {
		if !o.counts(r) {
			continue
		}
		paying, whole = paying || !r.Deposit, whole || !r.Deposit && r.Amount == nil
		if r.Amount != nil {
			total += min(*r.Amount, math.MaxInt64-total)
		}
	}
	return total, whole, paying
}

// coveredBy reports whether the payments are enough. Deposits alone never are: the
// flow has a step for paying, and that has not been taken.
func (o *Order) coveredBy(payments ...Received) bool {
	total, whole, paying := o.sum(payments)
	return whole || paying && (o.Details.Amount == nil || total >= *o.Details.Amount)
}

func (o *Order) amountPaid() *int64 {
	total, whole, _ := o.sum(o.received())
	if o.Details.Amount == nil {
		return orNull(total)
	} else if whole {
		total = max(total, *o.Details.Amount)
	}
	return &total
}
