package stripe

import (
	"cmp"
	"fmt"

	"github.com/lapse/lapse/pkg/internal/money"
	"github.com/lapse/lapse/pkg/internal/order/ledger"
	"github.com/lapse/lapse/pkg/internal/provider"
)

// sessionKind is the Kind of a Checkout Session.
const sessionKind = "checkout.session"

// object is what the API answers with: a PaymentIntent, a Checkout Session, a list or an error.
type object struct {
	ID       string `json:"id"`
	Kind     string `json:"object"`
	Status   string `json:"status"`
	Currency string `json:"currency"`
	Metadata struct {
		OrderID string `json:"order_id"`
	} `json:"metadata"`

	// The fields of a PaymentIntent.
	Amount           *int64 `json:"amount"`
	AmountReceived   *int64 `json:"amount_received"`
	AmountCapturable *int64 `json:"amount_capturable"`
	LatestCharge     string `json:"latest_charge"`

	// The fields of a Checkout Session.
	PaymentStatus     string `json:"payment_status"`
	PaymentIntent     string `json:"payment_intent"`
	AmountTotal       *int64 `json:"amount_total"`
	ClientReferenceID string `json:"client_reference_id"`
	Mode              string `json:"mode"`
	TotalDetails      struct {
		AmountDiscount int64 `json:"amount_discount"`
	} `json:"total_details"`

	// Data has the members of a list.
	Data []object `json:"data"`

	// Error leaves out Stripe's message, since that may quote a part of the key.
	Error struct {
		Type string `json:"type"`
		Code string `json:"code"`
	} `json:"error"`
}

func (o *object) isSession() bool { return o.Kind == sessionKind }

// finding says how an intent or a session stands.
func (o *object) finding() (provider.Finding, error) {
	switch o.Status {
	case "succeeded":
		return o.paid(cmp.Or(o.AmountReceived, o.Amount))
	case "requires_capture":
		return o.paid(cmp.Or(o.AmountCapturable, o.Amount))
	case "complete":
		return o.completed()
	case "processing":
		return provider.Finding{State: provider.Pending, Said: o.Status}, nil
	case "open", "requires_payment_method", "requires_confirmation", "requires_action":
		return provider.Finding{State: provider.Payable, Said: o.Status}, nil
	case "canceled", "expired":
		return provider.Finding{State: provider.Closed, Said: o.Status}, nil
	}
	return provider.Finding{}, fmt.Errorf("it answered with the unknown status %.60q", o.Status)
}

// completed is the finding for a session that the buyer has been through.
func (o *object) completed() (provider.Finding, error) {
	switch {
	case o.Mode == "setup":
		return provider.Finding{State: provider.Closed, Said: "complete, and it only saved a card"}, nil
	case o.PaymentStatus == "paid":
		return o.paid(o.AmountTotal)
	case o.PaymentStatus == "no_payment_required":
		return o.paid(new(int64))
	}
	return provider.Finding{State: provider.Pending, Said: o.Status}, nil
}

// paid is the finding for an object that has been paid. The amount is in Stripe's units, or nil if it gave none.
func (o *object) paid(amount *int64) (provider.Finding, error) {
	found := provider.Finding{State: provider.Paid, Payment: &ledger.Payment{Reference: o.ID}, Said: o.Status}
	found.OrderID = cmp.Or(o.Metadata.OrderID, o.ClientReferenceID)
	alias := cmp.Or(o.PaymentIntent, o.LatestCharge)
	if alias != "" {
		found.Payment.Aliases = []string{alias}
	}
	if amount == nil {
		return found, nil
	}
	currency := money.Code(o.Currency)
	paid, paidErr := inMinorUnits(*amount, currency)
	discount, discountErr := inMinorUnits(o.TotalDetails.AmountDiscount, currency)
	if err := cmp.Or(paidErr, discountErr); err != nil {
		return provider.Finding{}, fmt.Errorf("its amount %w", err)
	}
	found.Payment.Amount = &paid
	found.Payment.Currency = currency
	if o.isSession() {
		found.Checkout = ledger.Checkout{Discount: discount, Free: paid == 0, Whole: true}
	}
	return found, nil
}

// withIntent adds a session's id, discount and order id to the finding for its paid intent.
func (o *object) withIntent(intent provider.Finding) (provider.Finding, error) {
	session, err := o.paid(o.AmountTotal)
	intent.Payment.AddNames([]string{o.ID})
	intent.Checkout = session.Checkout
	intent.OrderID = cmp.Or(session.OrderID, intent.OrderID)
	return intent, err
}

func inMinorUnits(amount int64, currency string) (int64, error) {
	return money.Parse(fmt.Sprintf("%de-%d", amount, decimals(currency)), currency)
}

// decimals is the number of decimal places in Stripe's amounts. It differs from ISO 4217 for three currencies.
func decimals(currency string) int {
	switch currency {
	case "ISK", "UGX":
		return 2
	case "MGA":
		return 0
	}
	digits, _ := money.Exponent(currency)
	return digits
}
