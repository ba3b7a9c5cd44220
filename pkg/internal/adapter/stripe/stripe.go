// Package stripe queries and closes PaymentIntents and Checkout Sessions, and reads Stripe's webhooks.
package stripe

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/lapse/lapse/pkg/internal/money"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/order/ledger"
	"github.com/lapse/lapse/pkg/internal/provider"
)

// URL is the live API's, which also serves test keys.
const URL = "https://api.stripe.com"

// Account is one Stripe account.
type Account struct {
	*provider.Client
	Key, NoticeSecret string
}

// object is a PaymentIntent or a Checkout Session, or the error in place of one.
type object struct {
	ID, Object, Status, Currency string

	Amount           *int64 `json:"amount"`
	AmountReceived   *int64 `json:"amount_received"`
	AmountCapturable *int64 `json:"amount_capturable"`
	LatestCharge     string `json:"latest_charge"`

	PaymentStatus     string `json:"payment_status"`
	PaymentIntent     string `json:"payment_intent"`
	AmountTotal       *int64 `json:"amount_total"`
	ClientReferenceID string `json:"client_reference_id"`
	Mode              string `json:"mode"`
	TotalDetails      struct {
		AmountDiscount int64 `json:"amount_discount"`
	} `json:"total_details"`

	// Data has the members of a list.
	Data []object

	Metadata struct {
		OrderID string `json:"order_id"`
	}
	// Its message is left out, since that may quote a part of the key.
	Error struct{ Type, Code string }
}

const session = "checkout.session"

// locate prefers a session, since the intent of one cannot be cancelled by itself.
func locate(p ledger.Payment) (path, closing string, err error) {
	for _, kind := range [][3]string{{"cs_", "/v1/checkout/sessions/", "/expire"}, {"pi_", "/v1/payment_intents/", "/cancel"}} {
		for _, name := range p.Names() {
			if strings.HasPrefix(name, kind[0]) {
				return kind[1] + url.PathEscape(name), kind[2], nil
			}
		}
	}
	return "", "", errors.New("the payment's reference is neither a PaymentIntent (pi_) nor a Checkout Session (cs_)")
}

func (a *Account) call(ctx context.Context, method, path string) (o object, err error) {
	reply, err := a.Call(ctx, method, path, "", func(r *http.Request) error {
		r.Header.Set("Authorization", "Bearer "+a.Key)
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		return nil
	})
	if err != nil {
		return o, err
	}
	if err = json.Unmarshal(reply.Body, &o); reply.Status != http.StatusOK {
		return o, fmt.Errorf("it answered %d %.60s", reply.Status, cmp.Or(o.Error.Code, o.Error.Type, http.StatusText(reply.Status)))
	}
	return o, err
}

// Query says how a payment stands.
func (a *Account) Query(ctx context.Context, attempt provider.Attempt) (provider.Finding, error) {
	switch {
	case !attempt.Named() && attempt.GivenUp:
		return provider.Finding{State: provider.Closed, Said: "never begun"}, nil
	case !attempt.Named():
		return provider.Finding{State: provider.NotFound, Said: "no verdict: the payment has no reference"}, nil
	}
	path, _, err := locate(attempt.Payment)
	if err != nil {
		return provider.Finding{}, err
	}
	o, err := a.call(ctx, http.MethodGet, path)
	if err != nil {
		return provider.Finding{}, err
	}
	found, err := o.finding()
	switch {
	case err != nil:
		return found, err
	case o.Object == session && found.State == provider.Pending && o.PaymentIntent != "":
		return a.queryDebit(ctx, o)
	case o.Object != session && found.State == provider.Paid && isShort(*found.Payment, attempt.Order):
		return a.explainShortfall(ctx, found)
	}
	return found, nil
}

func isShort(p ledger.Payment, o *order.View) bool {
	return p.Amount != nil && o.Amount != nil && *p.Amount < *o.Amount
}

// explainShortfall looks for the session of an intent that paid less than its order's
// amount. Only the session knows of a discount.
func (a *Account) explainShortfall(ctx context.Context, intent provider.Finding) (provider.Finding, error) {
	query := url.Values{"payment_intent": {intent.Payment.Reference}}
	sessions, err := a.call(ctx, http.MethodGet, "/v1/checkout/sessions?"+query.Encode())
	if err != nil || len(sessions.Data) == 0 {
		return intent, err
	}
	return sessions.Data[0].withIntent(intent)
}

// queryDebit is for a session that is over while its money is not in: a bank debit, or a voucher.
func (a *Account) queryDebit(ctx context.Context, s object) (provider.Finding, error) {
	intent, err := a.call(ctx, http.MethodGet, "/v1/payment_intents/"+url.PathEscape(s.PaymentIntent))
	if err != nil {
		return provider.Finding{}, err
	}
	found, err := intent.finding()
	switch {
	case found.State == provider.Paid:
		return s.withIntent(found)
	case found.Said == "requires_payment_method":
		found.State = provider.Closed
	case found.State == provider.Payable:
		found.State = provider.Pending
	}
	return found, err
}

// withIntent adds what a session says of a payment to what its paid intent does.
func (o *object) withIntent(intent provider.Finding) (provider.Finding, error) {
	own, err := o.paid(o.AmountTotal)
	intent.Payment.AddNames([]string{o.ID})
	intent.Checkout = own.Checkout
	intent.OrderID = cmp.Or(own.OrderID, intent.OrderID)
	return intent, err
}

// Close makes a payment unpayable.
func (a *Account) Close(ctx context.Context, attempt provider.Attempt) error {
	path, closing, err := locate(attempt.Payment)
	if err != nil {
		return err
	}
	o, err := a.call(ctx, http.MethodPost, path+closing)
	if found, _ := o.finding(); err == nil && found.State != provider.Closed {
		return fmt.Errorf("it left the payment %.60s", o.Status)
	}
	return err
}

func (o *object) finding() (found provider.Finding, err error) {
	found.Said = o.Status
	switch o.Status {
	case "succeeded":
		return o.paid(cmp.Or(o.AmountReceived, o.Amount))
	case "requires_capture":
		return o.paid(cmp.Or(o.AmountCapturable, o.Amount))
	case "complete":
		return o.completed()
	case "processing":
		found.State = provider.Pending
	case "open", "requires_payment_method", "requires_confirmation", "requires_action":
		found.State = provider.Payable
	case "canceled", "expired":
		found.State = provider.Closed
	default:
		err = fmt.Errorf("it answered with the unknown status %.60q", o.Status)
	}
	return found, err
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

func (o *object) paid(amount *int64) (provider.Finding, error) {
	found := provider.Finding{State: provider.Paid, Payment: &ledger.Payment{Reference: o.ID}, Said: o.Status}
	found.OrderID = cmp.Or(o.Metadata.OrderID, o.ClientReferenceID)
	if alias := cmp.Or(o.PaymentIntent, o.LatestCharge); alias != "" {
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
	if o.Object == session {
		found.Checkout = ledger.Checkout{Discount: discount, Free: paid == 0, Whole: true}
	}
	return found, nil
}

func inMinorUnits(amount int64, currency string) (int64, error) {
	return money.Parse(fmt.Sprintf("%de-%d", amount, decimals(currency)), currency)
}

// decimals is how many Stripe's amounts have: those of ISO 4217, but for three currencies.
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
