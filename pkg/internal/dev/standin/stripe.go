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

// The only credentials that the Stripe stand-in has.
const (
	StripeKey          = "sk_test_standin"
	StripeNoticeSecret = "whsec_standin"
)

// A session and its intent have the same id after these prefixes.
const (
	intentPrefix  = "pi_"
	sessionPrefix = "cs_"
)

var intentStatuses = map[State]string{
	Payable:    "requires_payment_method",
	Racing:     "requires_action",
	Processing: "processing",
	Paid:       "succeeded",
	Closed:     "canceled",
}

// stripeRoutes match the calls about one payment, and capture its id without the prefix.
var stripeRoutes = []*regexp.Regexp{
	regexp.MustCompile(`^GET /v1/payment_intents/pi_(\w+)$`),
	regexp.MustCompile(`^POST /v1/payment_intents/pi_(\w+)/cancel$`),
	regexp.MustCompile(`^GET /v1/checkout/sessions/cs_(\w+)$`),
	regexp.MustCompile(`^POST /v1/checkout/sessions/cs_(\w+)/expire$`),
}

func stripeSettings() map[string]string {
	return map[string]string{"type": "stripe", "key": StripeKey, "notice_secret": StripeNoticeSecret}
}

func serveStripe(p *Provider, w http.ResponseWriter, r *http.Request) {
	// The message quotes the key, as Stripe's may, so that a test can see whether Lapse repeats it.
	refuse := func(status int, code string) {
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"error":{"type":"invalid_request_error","code":%q,"message":%q}}`,
			code, r.Header.Get("Authorization"))
	}
	pay := stripePayment(p, r)
	switch {
	case r.Header.Get("Authorization") != "Bearer "+StripeKey:
		refuse(http.StatusUnauthorized, "")
	case r.Method == http.MethodGet && r.URL.Path == "/v1/checkout/sessions":
		fmt.Fprint(w, sessionsOfIntent(p, r.FormValue("payment_intent")))
	case pay == nil:
		refuse(http.StatusNotFound, "resource_missing")
	case r.Method == http.MethodPost && !pay.close():
		refuse(http.StatusBadRequest, "payment_intent_unexpected_state")
	case strings.HasPrefix(r.URL.Path, "/v1/checkout/"):
		fmt.Fprint(w, pay.sessionJSON())
	default:
		fmt.Fprint(w, pay.intentJSON())
	}
}

// stripePayment gives the payment that a request is about, or nil.
func stripePayment(p *Provider, r *http.Request) *payment {
	for _, route := range stripeRoutes {
		match := route.FindStringSubmatch(r.Method + " " + r.URL.Path)
		if match != nil {
			return p.payments[p.vendor().idPrefix+match[1]]
		}
	}
	return nil
}

func sessionsOfIntent(p *Provider, intentID string) string {
	session := ""
	if pay, ok := p.payments[sessionPrefix+strings.TrimPrefix(intentID, intentPrefix)]; ok {
		session = pay.sessionJSON()
	}
	return fmt.Sprintf(`{"object":"list","data":[%s],"has_more":false}`, session)
}

func (pay *payment) intentID() string { return intentPrefix + pay.reference[len(sessionPrefix):] }

func (pay *payment) intentJSON() string {
	metadata := "{}"
	if pay.ForOrder != "" {
		metadata = fmt.Sprintf(`{"order_id":%q}`, pay.ForOrder)
	}
	return fmt.Sprintf(`{"id":%q,"object":"payment_intent","status":%q,"amount":%d,"amount_received":%d,`+
		`"currency":"cny","latest_charge":null,"metadata":%s}`,
		pay.intentID(), pay.status(intentStatuses), pay.amount, pay.amount, metadata)
}

func (pay *payment) sessionJSON() string {
	status := "complete"
	switch pay.state {
	case Payable, Racing:
		status = "open"
	case Closed:
		status = "expired"
	}
	isFree := pay.amount == 0 || pay.SavesCard
	paymentStatus := "unpaid"
	switch {
	case isFree:
		paymentStatus = "no_payment_required"
	case pay.state == Paid:
		paymentStatus = "paid"
	}
	intent := "null"
	if status == "complete" && !isFree {
		intent = strconv.Quote(pay.intentID())
	}
	clientReference := "null"
	if pay.ForOrder != "" {
		clientReference = strconv.Quote(pay.ForOrder)
	}
	price := fmt.Sprintf(`"mode":"payment","amount_total":%d,"currency":"cny",`+
		`"total_details":{"amount_discount":%d,"amount_shipping":0,"amount_tax":0}`, pay.amount, pay.Discount)
	if pay.SavesCard {
		price = `"mode":"setup","amount_total":null,"currency":null,"total_details":null`
	}
	return fmt.Sprintf(`{"id":%q,"object":"checkout.session","status":%q,"payment_status":%q,"payment_intent":%s,`+
		`%s,"client_reference_id":%s,"metadata":{}}`,
		pay.reference, status, paymentStatus, intent, price, clientReference)
}

func stripeNotice(n notice) (body string, headers []string) {
	secret := StripeNoticeSecret
	if n.forged {
		secret = "whsec_other"
	}
	mac := hmac.New(sha256.New, []byte(secret))
	fmt.Fprintf(mac, "%d.%s", n.signedAt.Unix(), stripeEvent(n, n.signed))
	signature := fmt.Sprintf("t=%d,v1=%x,v0=00", n.signedAt.Unix(), mac.Sum(nil))
	return stripeEvent(n, n.sent), []string{"Stripe-Signature", signature}
}

func stripeEvent(n notice, pay payment) string {
	eventType := "payment_intent.succeeded"
	object := pay.intentJSON()
	switch {
	case strings.HasPrefix(pay.reference, sessionPrefix):
		eventType = "checkout.session.completed"
		object = pay.sessionJSON()
	case pay.state != Paid:
		eventType = "payment_intent.payment_failed"
	}
	connectedAccount := ""
	if n.merchantID != merchantID {
		connectedAccount = `"account":"acct_other",`
	}
	return fmt.Sprintf(`{"id":"evt_%s",%s"type":%q,"livemode":false,"data":{"object":%s}}`,
		n.id, connectedAccount, eventType, object)
}
