package standin

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rsa"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"time"
)

const (
	serial = "5157F09EFDC096DE15EBE81A47057A72"
	apiKey = "0123456789abcdef0123456789abcdef"
)

func (pay payment) transaction(merchant string) string {
	state := [...]string{Payable: "NOTPAY", Racing: "NOTPAY", Processing: "USERPAYING", Paid: "SUCCESS", Closed: "CLOSED"}
	return fmt.Sprintf(`{"mchid":%q,"out_trade_no":%q,"transaction_id":"4200%x","trade_state":%q,"amount":{"total":%d,"payer_total":1,"currency":"CNY"}}`,
		merchant, pay.reference, pay.reference, state[pay.state], pay.amount)
}

func weChatHeaders(key *rsa.PrivateKey, at time.Time, body string) []string {
	seconds := strconv.FormatInt(at.Unix(), 10)
	return []string{"Wechatpay-Timestamp", seconds, "Wechatpay-Nonce", "nonce", "Wechatpay-Signature", sign(key, seconds+"\nnonce\n"+body+"\n")}
}

var (
	weChatPath = regexp.MustCompile(`^(?:GET /v3/pay/transactions/out-trade-no/([^/]+)\?mchid=` + merchant + `|POST /v3/pay/transactions/out-trade-no/([^/]+)/close)$`)
	weChatAuth = regexp.MustCompile(`^WECHATPAY2-SHA256-RSA2048 mchid="` + merchant + `",nonce_str="(\w+)",signature="(\S+?)",timestamp="(\d+)",serial_no="` + serial + `"$`)
)

func (p *Provider) serveWeChat(w http.ResponseWriter, r *http.Request) {
	sent, _ := io.ReadAll(r.Body) // a part fails its signature
	auth := weChatAuth.FindStringSubmatch(r.Header.Get("Authorization"))
	var pay *payment
	if m := weChatPath.FindStringSubmatch(r.Method + " " + r.RequestURI); m != nil {
		number, _ := url.PathUnescape(m[1] + m[2])
		pay = p.payments[number]
	}
	status, body := http.StatusNoContent, ""
	switch {
	case auth == nil || !signedByMerchant(fmt.Sprintf("%s\n%s\n%s\n%s\n%s\n", r.Method, r.RequestURI, auth[3], auth[1], sent), auth[2]):
		status, body = http.StatusUnauthorized, `{"code":"SIGN_ERROR"}`
	case pay == nil:
		status, body = http.StatusNotFound, `{"code":"ORDER_NOT_EXIST"}`
	case r.Method == http.MethodGet:
		status, body = http.StatusOK, pay.transaction(merchant)
	case !pay.close():
		status, body = http.StatusBadRequest, `{"code":"ORDERPAID"}`
	}
	for pair := range slices.Chunk(weChatHeaders(providerKey(), time.Now(), body), 2) {
		w.Header().Set(pair[0], pair[1])
	}
	w.WriteHeader(status)
	fmt.Fprint(w, body)
}

func (n notice) weChat() (body string, headers []string) {
	const nonce = "0123456789ab"
	block, _ := aes.NewCipher([]byte(apiKey)) // the key's size is right
	gcm, _ := cipher.NewGCM(block)
	sealed := gcm.Seal(nil, []byte(nonce), []byte(n.transaction(n.merchant)), []byte("transaction"))
	body = fmt.Sprintf(`{"id":%q,"event_type":"TRANSACTION.SUCCESS","resource":{"algorithm":"AEAD_AES_256_GCM","ciphertext":%q,"nonce":%q,"associated_data":"transaction"}}`,
		n.id(), base64.StdEncoding.EncodeToString(sealed), nonce)
	return body, weChatHeaders(n.key, n.at, body)
}
