package standin

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
)

// StripeKey is the only key that the Stripe stand-in takes.
const StripeKey = "sk_test_standin"

const stripeSecret = "whsec_standin"

func (pay payment) stripeObject(asSession bool) string {
	intent := "pi_" + pay.reference[3:]
	metadata, client := "{}", "null"
	if pay.ForOrder != "" {
		client = strconv.Quote(pay.ForOrder)
		metadata = `{"order_id":` + client + `}`
	}
	if !asSession {
		status := [...]string{Payable: "requires_payment_method", Racing: "requires_action", Processing: "processing", Paid: "succeeded", Closed: "canceled"}
		return fmt.Sprintf(`{"id":%q,"object":"payment_intent","status":%q,"amount":%d,"amount_received":%[3]d,"currency":"cny","latest_charge":null,"metadata":%s}`,
			intent, status[pay.state], pay.amount, metadata)
	}
	status, paid, link := "complete", "unpaid", strconv.Quote(intent)
	switch pay.state {
	case Paid:
		paid = "paid"
	case Closed:
		status, link = "expired", "null"
	case Payable, Racing:
		status, link = "open", "null"
	}
	mode, total, currency := "payment", strconv.FormatInt(pay.amount, 10), `"cny"`
	details := fmt.Sprintf(`{"amount_discount":%d,"amount_shipping":0,"amount_tax":0}`, pay.Discount)
	if pay.amount == 0 || pay.SavesCard {
		paid, link = "no_payment_required", "null"
	}
	if pay.SavesCard {
		mode, total, currency, details = "setup", "null", "null", "null"
	}
	return fmt.Sprintf(`{"id":%q,"object":"checkout.session","mode":%q,"status":%q,"payment_status":%q,"payment_intent":%s,`+
		`"amount_total":%s,"total_details":%s,"currency":%s,"client_reference_id":%s,"metadata":{}}`,
		pay.reference, mode, status, paid, link, total, details, currency, client)
}

var stripePath = regexp.MustCompile(`^(?:GET /v1/(?:payment_intents/pi|checkout/sessions/cs)_(\w+)|POST /v1/payment_intents/pi_(\w+)/cancel|POST /v1/checkout/sessions/cs_(\w+)/expire)$`)

func (p *Provider) serveStripe(w http.ResponseWriter, r *http.Request) {
	refuse := func(status int, code string) {
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"error":{"type":"invalid_request_error","code":%q,"message":%q}}`, code, r.Header.Get("Authorization"))
	}
	var pay *payment
	if m := stripePath.FindStringSubmatch(r.Method + " " + r.URL.Path); m != nil {
		pay = p.payments[p.Reference("")+m[1]+m[2]+m[3]]
	}
	switch {
	case r.Header.Get("Authorization") != "Bearer "+StripeKey:
		refuse(http.StatusUnauthorized, "")
	case r.Method == http.MethodGet && r.URL.Path == "/v1/checkout/sessions":
		sessions := ""
		if pay := p.payments["cs_"+strings.TrimPrefix(r.FormValue("payment_intent"), "pi_")]; pay != nil {
			sessions = pay.stripeObject(true)
		}
		fmt.Fprintf(w, `{"object":"list","data":[%s],"has_more":false}`, sessions)
	case pay == nil:
		refuse(http.StatusNotFound, "resource_missing")
	case r.Method == http.MethodPost && !pay.close():
		refuse(http.StatusBadRequest, "payment_intent_unexpected_state")
	default:
		fmt.Fprint(w, pay.stripeObject(strings.Contains(r.URL.Path, "/checkout/")))
	}
}

func (n notice) stripe() (body string, headers []string) {
	asSession, kind, account, secret := n.reference[:3] == "cs_", "payment_intent.succeeded", "", stripeSecret
	if asSession {
		kind = "checkout.session.completed"
	} else if n.state != Paid {
		kind = "payment_intent.payment_failed"
	}
	if n.merchant != merchant {
		account = `"account":"acct_other",`
	}
	if n.key != providerKey() {
		secret = "whsec_other"
	}
	body = fmt.Sprintf(`{"id":"evt_%s",%s"type":%q,"livemode":false,"data":{"object":%s}}`, n.id(), account, kind, n.stripeObject(asSession))
	mac := hmac.New(sha256.New, []byte(secret))
	fmt.Fprintf(mac, "%d.%s", n.at.Unix(), body)
	return body, []string{"Stripe-Signature", fmt.Sprintf("t=%d,v1=%x,v0=00", n.at.Unix(), mac.Sum(nil))}
}
