// Package standin plays Stripe, Alipay and WeChat Pay on loopback. It keeps each
// payment's state, checks every request's credentials, and can let a buyer beat a close.
// It shares no code with the adapters that it tests.
package standin

import (
	"crypto/rsa"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync"
)

// Kind is what a stand-in plays.
type Kind string

// The kinds. Checkout is Stripe, with sessions in place of bare intents.
const (
	Stripe   Kind = "stripe"
	Checkout Kind = "checkout"
	Alipay   Kind = "alipay"
	WeChat   Kind = "wechat"
)

// Kinds lists them all.
var Kinds = []Kind{Stripe, Checkout, Alipay, WeChat}

// vendor is all that differs from one Kind to another.
type vendor struct {
	// idPrefix starts the vendor's own ids. It is empty where a payment goes by the merchant's number.
	idPrefix string
	// settings gives the type and the credentials, as keys of payment.providers.
	settings func() map[string]string
	// serve answers a call to the API. The Provider is locked.
	serve  func(*Provider, http.ResponseWriter, *http.Request)
	notice func(notice) (body string, headers []string)
}

func (k Kind) vendor() vendor {
	switch k {
	case Stripe:
		return vendor{idPrefix: intentPrefix, settings: stripeSettings, serve: serveStripe, notice: stripeNotice}
	case Checkout:
		return vendor{idPrefix: sessionPrefix, settings: stripeSettings, serve: serveStripe, notice: stripeNotice}
	case Alipay:
		return vendor{settings: alipaySettings, serve: serveAlipay, notice: alipayNotice}
	case WeChat:
		return vendor{settings: weChatSettings, serve: serveWeChat, notice: weChatNotice}
	}
	panic("there is no stand-in for " + k)
}

// Reference is what an order's payment is called here. Stripe's names say nothing of the order.
func (k Kind) Reference(orderID string) string {
	prefix := k.vendor().idPrefix
	if prefix == "" {
		return orderID
	}
	return prefix + hex.EncodeToString([]byte(orderID))
}

// Provider is a running stand-in.
type Provider struct {
	Kind
	// BeforeCall, if set before the first call, is given each request before it is answered.
	BeforeCall func(*http.Request)

	server *httptest.Server

	mu       sync.Mutex
	payments map[string]*payment // by reference
	calls    int
	replyKey *rsa.PrivateKey // nil for the provider's own

	// Unless fixedStatus is 0, these answer every call in place of the vendor.
	fixedStatus int
	fixedBody   string
	retryAfter  string
}

// Start listens on loopback.
func Start(kind Kind) *Provider {
	p := &Provider{Kind: kind, payments: map[string]*payment{}}
	p.server = httptest.NewServer(http.HandlerFunc(p.serve))
	return p
}

// Close stops listening.
func (p *Provider) Close() { p.server.Close() }

func (p *Provider) serve(w http.ResponseWriter, r *http.Request) {
	if p.BeforeCall != nil {
		p.BeforeCall(r)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calls++
	if p.fixedStatus == 0 {
		p.vendor().serve(p, w, r)
		return
	}
	w.Header().Set("Retry-After", p.retryAfter)
	w.WriteHeader(p.fixedStatus)
	fmt.Fprint(w, p.fixedBody)
}

// Settings is the stand-in's entry of payment.providers, as JSON. Its name is its kind.
func (p *Provider) Settings() string { return p.SettingsWith(nil) }

// SettingsWith is Settings with some keys added or replaced.
func (p *Provider) SettingsWith(changes map[string]string) string {
	settings := p.vendor().settings()
	settings["name"] = string(p.Kind)
	settings["url"] = p.server.URL
	settings["rate"] = "500"
	maps.Copy(settings, changes)
	text, _ := json.Marshal(settings) // strings always encode
	return string(text)
}

// Calls counts the requests so far.
func (p *Provider) Calls() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.calls
}

// Fail answers every call with a status and no body. The status 0 ends the outage.
func (p *Provider) Fail(status int, retryAfter string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fixedStatus = status
	p.fixedBody = ""
	p.retryAfter = retryAfter
}

// AnswerWith answers every call with 200 and an unsigned body.
func (p *Provider) AnswerWith(body string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fixedStatus = http.StatusOK
	p.fixedBody = body
}

// ForgeReplies has replies signed with a key that is not the provider's. Stripe signs none.
func (p *Provider) ForgeReplies() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.replyKey = merchantKey()
}

func (p *Provider) keyForReplies() *rsa.PrivateKey {
	if p.replyKey != nil {
		return p.replyKey
	}
	return providerKey()
}
