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

	Metadata struct {
		OrderID string `json:"order_id"`
	}
	// Its message is left out, since that may quote a part of the key.
	Error struct{ Type, Code string }
}

const session = "checkout.session"

// locate prefers a session, since the intent of one cannot be cancelled by itself.
func locate(p order.Payment) (path, closing string, err error) {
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
	if attempt.Replaced && len(attempt.Names()) == 0 {
		return provider.Finding{State: provider.Closed, Said: "never begun"}, nil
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
	if err != nil || o.Object != session || found.State != provider.Pending || o.PaymentIntent == "" {
		return found, err
	}
	// The session is over and its money is not in: a bank debit, or a voucher.
	switch found, err = a.Query(ctx, provider.Attempt{Payment: order.Payment{Reference: o.PaymentIntent}}); {
	case found.State == provider.Paid:
		found.Payment.Aliases = append(found.Payment.Aliases, o.ID)
	case found.Said == "requires_payment_method":
		found.State = provider.Closed
	case found.State == provider.Payable:
		found.State = provider.Pending
	}
	return found, err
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
		switch o.PaymentStatus {
		case "paid":
			return o.paid(o.AmountTotal)
		case "no_payment_required":
			return o.paid(nil)
		}
		found.State = provider.Pending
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

func (o *object) paid(amount *int64) (provider.Finding, error) {
	p := &order.Payment{Reference: o.ID}
	if alias := cmp.Or(o.PaymentIntent, o.LatestCharge); alias != "" {
		p.Aliases = []string{alias}
	}
	if amount != nil {
		p.Currency = money.Code(o.Currency)
		minor, err := money.Parse(fmt.Sprintf("%de-%d", *amount, decimals(p.Currency)), p.Currency)
		if err != nil {
			return provider.Finding{}, fmt.Errorf("its amount %w", err)
		}
		p.Amount = &minor
	}
	return provider.Finding{State: provider.Paid, Payment: p, Said: o.Status}, nil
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
