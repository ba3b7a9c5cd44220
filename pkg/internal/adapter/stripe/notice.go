package stripe

import (
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/lapse/lapse/pkg/internal/order/ledger"
	"github.com/lapse/lapse/pkg/internal/provider"
	"github.com/lapse/lapse/pkg/internal/wire"
)

// ReadNotice verifies a webhook. It gives nil for one that tells of no payment.
func (a *Account) ReadNotice(header http.Header, body []byte) (*ledger.Notice, error) {
	if err := a.verify(header.Get("Stripe-Signature"), body); err != nil {
		return nil, err
	}
	var event struct {
		ID, Type, Account string
		Livemode          bool
		Data              struct{ Object json.RawMessage }
	}
	if err := json.Unmarshal(body, &event); err != nil {
		return nil, err
	}
	// An endpoint may also be sent the events of connected accounts, and of the other mode.
	if event.Account != "" || event.Livemode != strings.Contains(a.Key, "_live_") ||
		!strings.HasPrefix(event.Type, "payment_intent.") && !strings.HasPrefix(event.Type, session+".") {
		return nil, nil
	}
	var o object
	if err := json.Unmarshal(event.Data.Object, &o); err != nil {
		return nil, err
	}
	found, err := o.finding()
	return found.Notice(event.ID), err
}

// verify takes any of the header's signatures, of which there are two while a secret is rolled.
func (a *Account) verify(header string, body []byte) error {
	if a.NoticeSecret == "" {
		return provider.NotGenuine("the provider has no notice_secret to verify it with")
	}
	parts, _ := url.ParseQuery(strings.ReplaceAll(header, ",", "&")) // what cannot be read verifies nothing
	signed := append([]byte(parts.Get("t")+"."), body...)
	if !slices.ContainsFunc(parts["v1"], func(sent string) bool { return wire.Signature{Secret: a.NoticeSecret}.Verify(sent, signed) }) {
		return provider.NotGenuine("its signature does not verify with notice_secret")
	}
	return provider.Fresh(parts.Get("t"))
}

// Answer words the reply to a notice. Stripe goes by the status alone.
func (*Account) Answer(failure error) (contentType, body string) {
	if failure != nil {
		return "text/plain; charset=utf-8", failure.Error()
	}
	return "application/json", `{"received":true}`
}
