// Package standin plays Stripe, Alipay and WeChat Pay on loopback. It keeps each
// payment's state, checks every request's credentials, and can let a buyer beat a close.
// It shares no code with the adapters that it tests.
package standin

import (
	"cmp"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"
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

// Currency is that of every payment.
const Currency = "CNY"

// State is how a payment stands.
type State int

// The states. Racing is payable, and is paid in the moment before a close arrives.
const (
	Unknown State = iota
	Payable
	Racing
	Processing
	Paid
	Closed
)

type payment struct {
	reference, orderID string
	amount             int64
	state              State
	Details
}

// Provider is a running stand-in.
type Provider struct {
	Kind
	server *httptest.Server

	mu       sync.Mutex
	payments map[string]*payment
	calls    int
	// BeforeCall, if set before the first call, is given each request before it is answered.
	BeforeCall func(*http.Request)
	outage     int
	retryAfter string
}

// Start listens on loopback.
func Start(kind Kind) *Provider {
	p := &Provider{Kind: kind, payments: map[string]*payment{}}
	serve := map[Kind]http.HandlerFunc{Stripe: p.serveStripe, Checkout: p.serveStripe, Alipay: p.serveAlipay, WeChat: p.serveWeChat}[kind]
	p.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if p.BeforeCall != nil {
			p.BeforeCall(r)
		}
		defer p.lock()()
		if p.calls++; p.outage == 0 {
			serve(w, r)
			return
		}
		w.Header().Set("Retry-After", p.retryAfter)
		w.WriteHeader(p.outage)
	}))
	return p
}

func (p *Provider) lock() (unlock func()) {
	p.mu.Lock()
	return p.mu.Unlock
}

// Close stops listening.
func (p *Provider) Close() { p.server.Close() }

// Settings is its entry of payment.providers, as JSON. Its name is its kind.
func (p *Provider) Settings() string {
	s := map[string]string{"name": string(p.Kind), "type": string(p.Kind), "url": p.server.URL, "rate": "500"}
	private, _ := x509.MarshalPKCS8PrivateKey(merchantKey()) // an RSA key always encodes
	public, _ := x509.MarshalPKIXPublicKey(&providerKey().PublicKey)
	switch p.Kind {
	case Stripe, Checkout:
		s["type"], s["key"], s["notice_secret"] = "stripe", StripeKey, stripeSecret
	case Alipay:
		s["app_id"], s["private_key"], s["public_key"] = merchant, base64.StdEncoding.EncodeToString(private), base64.StdEncoding.EncodeToString(public)
	case WeChat:
		s["merchant_id"], s["serial"], s["api_key"] = merchant, serial, apiKey
		s["private_key"] = string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))
		s["public_key"] = string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public}))
	}
	text, _ := json.Marshal(s)
	return string(text)
}

// Reference is what an order's payment is called here. Stripe's names say nothing of the order.
func (k Kind) Reference(orderID string) string {
	if prefix := map[Kind]string{Stripe: "pi_", Checkout: "cs_"}[k]; prefix != "" {
		return prefix + hex.EncodeToString([]byte(orderID))
	}
	return orderID
}

// Set puts an order's payment in a state.
func (p *Provider) Set(orderID string, amount int64, state State) {
	defer p.lock()()
	p.payments[p.Reference(orderID)] = &payment{reference: p.Reference(orderID), orderID: orderID, amount: amount, state: state}
}

// Details are what Stripe knows of a payment beside its amount.
type Details struct {
	// ForOrder is the session's client_reference_id, and the intent's metadata.order_id.
	ForOrder string
	// Discount has been taken off the amount already.
	Discount int64
	// SavesCard makes it a session in the mode setup.
	SavesCard bool
}

// Describe adds details to a payment that has been Set.
func (p *Provider) Describe(orderID string, d Details) {
	defer p.lock()()
	p.payments[p.Reference(orderID)].Details = d
}

// State says how an order's payment stands.
func (p *Provider) State(orderID string) State {
	defer p.lock()()
	return cmp.Or(p.payments[p.Reference(orderID)], &payment{}).state
}

// Pay is the buyer's try, and reports whether the money was taken.
func (p *Provider) Pay(orderID string) bool {
	defer p.lock()()
	pay := p.payments[p.Reference(orderID)]
	if pay == nil || pay.state == Closed {
		return false
	}
	pay.state = Paid
	return true
}

func (pay *payment) close() bool {
	switch pay.state {
	case Racing:
		pay.state = Paid
	case Payable:
		pay.state = Closed
		return true
	}
	return false
}

// Fail answers every call with a status, or with 0 none.
func (p *Provider) Fail(status int, retryAfter string) {
	defer p.lock()()
	p.outage, p.retryAfter = status, retryAfter
}

// Calls counts the requests so far.
func (p *Provider) Calls() int {
	defer p.lock()()
	return p.calls
}

// Flaw is what is wrong with a notice.
type Flaw int

// The flaws.
const (
	Genuine Flaw = iota
	Forged
	Stale
	OtherMerchant
	// OfIntent is genuine, and tells of a session's intent in place of the session.
	OfIntent
)

// Notice is the webhook for an order's payment as it stands, with its headers as names and values in turn.
func (p *Provider) Notice(orderID string, flaw Flaw) (body string, headers []string) {
	defer p.lock()()
	n := notice{payment: *p.payments[p.Reference(orderID)], key: providerKey(), at: time.Now(), merchant: merchant}
	switch flaw {
	case Forged:
		n.key = merchantKey()
	case Stale:
		n.at = n.at.Add(-48 * time.Hour)
	case OtherMerchant:
		n.merchant = "999"
	case OfIntent:
		n.reference = "pi_" + n.reference[3:]
	}
	switch p.Kind {
	case Alipay:
		return n.alipay()
	case WeChat:
		return n.weChat()
	}
	return n.stripe()
}

type notice struct {
	payment
	key      *rsa.PrivateKey
	at       time.Time
	merchant string
}

func (n notice) id() string { return fmt.Sprintf("n%x%d", n.reference, n.state) }

const merchant = "2021000000000001"

var merchantKey, providerKey = sync.OnceValue(newKey), sync.OnceValue(newKey)

func newKey() *rsa.PrivateKey {
	key, _ := rsa.GenerateKey(rand.Reader, 2048) // it fails only for a smaller size
	return key
}

func sign(key *rsa.PrivateKey, text string) string {
	sum := sha256.Sum256([]byte(text))
	signature, _ := rsa.SignPKCS1v15(nil, key, crypto.SHA256, sum[:])
	return base64.StdEncoding.EncodeToString(signature)
}

// signedByMerchant relies on such a signature being the same each time.
func signedByMerchant(text, signature string) bool { return sign(merchantKey(), text) == signature }
