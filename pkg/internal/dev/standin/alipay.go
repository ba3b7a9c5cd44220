package standin

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Alipay has no word for a payment that is under way.
var alipayStatuses = map[State]string{
	Payable:    "WAIT_BUYER_PAY",
	Racing:     "WAIT_BUYER_PAY",
	Processing: "WAIT_BUYER_PAY",
	Paid:       "TRADE_SUCCESS",
	Closed:     "TRADE_CLOSED",
}

// alipaySettings gives the keys in bare base64, as Alipay's key tool does.
func alipaySettings() map[string]string {
	return map[string]string{
		"type":        "alipay",
		"app_id":      merchantID,
		"private_key": base64.StdEncoding.EncodeToString(merchantPrivateDER()),
		"public_key":  base64.StdEncoding.EncodeToString(providerPublicDER()),
	}
}

func serveAlipay(p *Provider, w http.ResponseWriter, r *http.Request) {
	member := strings.ReplaceAll(r.FormValue("method"), ".", "_") + "_response"
	response := alipayResponse(p, r.Form)
	fmt.Fprintf(w, `{%q:%s,"sign":%q}`, member, response, sign(p.keyForReplies(), response))
}

func alipayResponse(p *Provider, form url.Values) string {
	signature := form.Get("sign")
	form.Del("sign")
	var content struct {
		Number string `json:"out_trade_no"`
	}
	err := json.Unmarshal([]byte(form.Get("biz_content")), &content)
	if err != nil || form.Get("app_id") != merchantID || !signedByMerchant(sortedFields(form), signature) {
		return alipayRefusal("isv.invalid-signature")
	}
	method := form.Get("method")
	pay := p.payments[content.Number]
	switch {
	case method != "alipay.trade.query" && method != "alipay.trade.close":
		return alipayRefusal("isv.invalid-method")
	case pay == nil:
		return alipayRefusal("ACQ.TRADE_NOT_EXIST")
	case method == "alipay.trade.close" && !pay.close():
		return alipayRefusal("ACQ.TRADE_STATUS_ERROR")
	}
	return fmt.Sprintf(
		`{"code":"10000","msg":"Success","out_trade_no":%q,"trade_no":%q,"trade_status":%q,"total_amount":%q}`,
		pay.reportedNumber(), pay.alipayID(), pay.status(alipayStatuses), pay.yuan())
}

// alipayRefusal has an escaped slash, so its signature verifies only against the bytes as they were sent.
func alipayRefusal(subCode string) string {
	return fmt.Sprintf(`{"code":"40004","msg":"Business Failed","sub_code":%q,"sub_msg":"交易\/状态"}`, subCode)
}

func alipayNotice(n notice) (body string, headers []string) {
	fields := alipayNoticeFields(n, n.sent)
	fields.Set("sign", sign(n.signingKey(), sortedFields(alipayNoticeFields(n, n.signed))))
	fields.Set("sign_type", "RSA2")
	return fields.Encode(), []string{"Content-Type", "application/x-www-form-urlencoded; charset=utf-8"}
}

func alipayNoticeFields(n notice, pay payment) url.Values {
	inBeijing := n.signedAt.UTC().Add(8 * time.Hour)
	return url.Values{
		"notify_id":    {n.id},
		"notify_time":  {inBeijing.Format(time.DateTime)},
		"app_id":       {n.merchantID},
		"subject":      {"茶 & 杯"},
		"out_trade_no": {pay.reportedNumber()},
		"trade_no":     {pay.alipayID()},
		"trade_status": {pay.status(alipayStatuses)},
		"total_amount": {pay.yuan()},
	}
}

func (pay *payment) alipayID() string { return fmt.Sprintf("2026%x", pay.reference) }

func (pay *payment) yuan() string { return fmt.Sprintf("%d.%02d", pay.amount/100, pay.amount%100) }

func sortedFields(fields url.Values) string {
	text, _ := url.QueryUnescape(fields.Encode()) // Encode sorts, and what it gives can be unescaped
	return text
}
