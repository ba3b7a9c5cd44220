package standin

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rsa"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"time"
)

const (
	weChatSerial = "5157F09EFDC096DE15EBE81A47057A72"
	weChatAPIKey = "0123456789abcdef0123456789abcdef"
)

var weChatStates = map[State]string{
	Payable:    "NOTPAY",
	Racing:     "NOTPAY",
	Processing: "USERPAYING",
	Paid:       "SUCCESS",
	Closed:     "CLOSED",
}

// weChatRoutes match the query and the close, and capture the merchant's number.
var weChatRoutes = []*regexp.Regexp{
	regexp.MustCompile(`^GET /v3/pay/transactions/out-trade-no/([^/]+)\?mchid=` + merchantID + `$`),
	regexp.MustCompile(`^POST /v3/pay/transactions/out-trade-no/([^/]+)/close$`),
}

var weChatAuthorization = regexp.MustCompile(`^WECHATPAY2-SHA256-RSA2048 mchid="` + merchantID + `",` +
	`nonce_str="(\w+)",signature="(\S+?)",timestamp="(\d+)",serial_no="` + weChatSerial + `"$`)

func weChatSettings() map[string]string {
	return map[string]string{
		"type":        "wechat",
		"merchant_id": merchantID,
		"serial":      weChatSerial,
		"api_key":     weChatAPIKey,
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: merchantPrivateDER()})),
		"public_key":  string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: providerPublicDER()})),
	}
}

func serveWeChat(p *Provider, w http.ResponseWriter, r *http.Request) {
	status, body := weChatResponse(p, r)
	maps.Copy(w.Header(), Header(weChatSignature(p.keyForReplies(), time.Now(), body)))
	w.WriteHeader(status)
	fmt.Fprint(w, body)
}

func weChatResponse(p *Provider, r *http.Request) (status int, body string) {
	pay := weChatPayment(p, r)
	switch {
	case !weChatAuthorized(r):
		return http.StatusUnauthorized, `{"code":"SIGN_ERROR"}`
	case pay == nil:
		return http.StatusNotFound, `{"code":"ORDER_NOT_EXIST"}`
	case r.Method == http.MethodGet:
		return http.StatusOK, pay.transactionJSON(merchantID)
	case !pay.close():
		return http.StatusBadRequest, `{"code":"ORDERPAID"}`
	}
	return http.StatusNoContent, ""
}

// weChatPayment gives the payment that a request is about, or nil.
func weChatPayment(p *Provider, r *http.Request) *payment {
	for _, route := range weChatRoutes {
		match := route.FindStringSubmatch(r.Method + " " + r.RequestURI)
		if match != nil {
			number, _ := url.PathUnescape(match[1]) // the server has refused a path that is badly escaped
			return p.payments[number]
		}
	}
	return nil
}

func weChatAuthorized(r *http.Request) bool {
	body, err := io.ReadAll(r.Body)
	match := weChatAuthorization.FindStringSubmatch(r.Header.Get("Authorization"))
	if err != nil || match == nil {
		return false
	}
	nonce := match[1]
	signature := match[2]
	signedAt := match[3]
	text := fmt.Sprintf("%s\n%s\n%s\n%s\n%s\n", r.Method, r.RequestURI, signedAt, nonce, body)
	return signedByMerchant(text, signature)
}

// weChatSignature gives the headers that sign a reply or a notice, as names and values in turn.
func weChatSignature(key *rsa.PrivateKey, at time.Time, body string) []string {
	seconds := strconv.FormatInt(at.Unix(), 10)
	return []string{
		"Wechatpay-Timestamp", seconds,
		"Wechatpay-Nonce", "nonce",
		"Wechatpay-Signature", sign(key, seconds+"\nnonce\n"+body+"\n"),
	}
}

// transactionJSON has a payer_total that differs from the total, as after a coupon.
func (pay *payment) transactionJSON(merchant string) string {
	return fmt.Sprintf(`{"mchid":%q,"out_trade_no":%q,"transaction_id":"4200%x","trade_state":%q,`+
		`"amount":{"total":%d,"payer_total":1,"currency":"CNY"}}`,
		merchant, pay.reportedNumber(), pay.reference, pay.status(weChatStates), pay.amount)
}

func weChatNotice(n notice) (body string, headers []string) {
	return weChatEvent(n, n.sent), weChatSignature(n.signingKey(), n.signedAt, weChatEvent(n, n.signed))
}

func weChatEvent(n notice, pay payment) string {
	const nonce = "0123456789ab"
	block, _ := aes.NewCipher([]byte(weChatAPIKey)) // the key's size is right
	gcm, _ := cipher.NewGCM(block)                  // it takes any AES cipher
	sealed := gcm.Seal(nil, []byte(nonce), []byte(pay.transactionJSON(n.merchantID)), []byte("transaction"))
	return fmt.Sprintf(`{"id":%q,"event_type":"TRANSACTION.SUCCESS","resource":{"algorithm":"AEAD_AES_256_GCM",`+
		`"ciphertext":%q,"nonce":%q,"associated_data":"transaction"}}`,
		n.id, base64.StdEncoding.EncodeToString(sealed), nonce)
}
