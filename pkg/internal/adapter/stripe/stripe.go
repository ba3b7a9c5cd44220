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

	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/order/ledger"
	"github.com/lapse/lapse/pkg/internal/provider"
)

// account is one Stripe account.
type account struct {
	*provider.Client
	settings *Settings
}

// resource is a kind of object that stands for a payment.
type resource struct {
	idPrefix    string
	collection  string
	closeAction string
}

var (
	sessions = resource{idPrefix: "cs_", collection: "/v1/checkout/sessions", closeAction: "/expire"}
	intents  = resource{idPrefix: "pi_", collection: "/v1/payment_intents", closeAction: "/cancel"}
)

func (r resource) path(id string) string { return r.collection + "/" + url.PathEscape(id) }

// locate finds Stripe's id among a payment's names. It prefers a session, since the
// intent of a session cannot be cancelled by itself.
func locate(p ledger.Payment) (kind resource, id string, err error) {
	for _, kind := range []resource{sessions, intents} {
		for _, name := range p.Names() {
			if strings.HasPrefix(name, kind.idPrefix) {
				return kind, name, nil
			}
		}
	}
	err = errors.New("the payment's reference is neither a PaymentIntent (pi_) nor a Checkout Session (cs_)")
	return resource{}, "", err
}

// Query says how a payment stands.
func (a *account) Query(ctx context.Context, attempt provider.Attempt) (provider.Finding, error) {
	switch {
	case !attempt.Named() && attempt.GivenUp:
		return provider.Finding{State: provider.Closed, Said: "never begun"}, nil
	case !attempt.Named():
		return provider.Finding{State: provider.NotFound, Said: "no verdict: the payment has no reference"}, nil
	}
	kind, id, err := locate(attempt.Payment)
	if err != nil {
		return provider.Finding{}, err
	}
	o, err := a.call(ctx, http.MethodGet, kind.path(id))
	if err != nil {
		return provider.Finding{}, err
	}
	found, err := o.finding()
	switch {
	case err != nil:
		return provider.Finding{}, err
	case o.isSession() && found.State == provider.Pending && o.PaymentIntent != "":
		return a.queryDebit(ctx, o)
	case !o.isSession() && found.State == provider.Paid && isShort(*found.Payment, attempt.Order):
		return a.explainShortfall(ctx, found)
	}
	return found, nil
}

func isShort(p ledger.Payment, o *order.View) bool {
	return p.Amount != nil && o.Amount != nil && *p.Amount < *o.Amount
}

// explainShortfall looks for the session of an intent that paid less than its order's
// amount. Only the session knows of a discount.
func (a *account) explainShortfall(ctx context.Context, intent provider.Finding) (provider.Finding, error) {
	query := url.Values{"payment_intent": {intent.Payment.Reference}}
	list, err := a.call(ctx, http.MethodGet, sessions.collection+"?"+query.Encode())
	if err != nil || len(list.Data) == 0 {
		return intent, err
	}
	return list.Data[0].withIntent(intent)
}

// queryDebit asks about the intent of a session that is complete while its money has not
// come, as with a bank debit or a voucher.
func (a *account) queryDebit(ctx context.Context, session object) (provider.Finding, error) {
	intent, err := a.call(ctx, http.MethodGet, intents.path(session.PaymentIntent))
	if err != nil {
		return provider.Finding{}, err
	}
	found, err := intent.finding()
	switch {
	case found.State == provider.Paid:
		return session.withIntent(found)
	case intent.Status == "requires_payment_method":
		// The debit has failed, and a complete session offers no second try.
		found.State = provider.Closed
	case found.State == provider.Payable:
		// The buyer has a voucher to pay, and a complete session cannot be expired.
		found.State = provider.Pending
	}
	return found, err
}

// Close makes a payment unpayable.
func (a *account) Close(ctx context.Context, attempt provider.Attempt) error {
	kind, id, err := locate(attempt.Payment)
	if err != nil {
		return err
	}
	o, err := a.call(ctx, http.MethodPost, kind.path(id)+kind.closeAction)
	if err != nil {
		return err
	}
	found, err := o.finding()
	if err != nil || found.State != provider.Closed {
		return fmt.Errorf("it left the payment %.60s", o.Status)
	}
	return nil
}

func (a *account) call(ctx context.Context, method, path string) (object, error) {
	reply, err := a.Call(ctx, provider.Request{Method: method, Path: path, AddHeaders: a.addHeaders})
	if err != nil {
		return object{}, err
	}
	var o object
	err = json.Unmarshal(reply.Body, &o)
	if reply.Status != http.StatusOK {
		reason := cmp.Or(o.Error.Code, o.Error.Type, http.StatusText(reply.Status))
		return object{}, fmt.Errorf("it answered %d %.60s", reply.Status, reason)
	}
	return o, err
}

func (a *account) addHeaders(r *http.Request) error {
	r.Header.Set("Authorization", "Bearer "+a.settings.Key.Reveal())
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return nil
}
