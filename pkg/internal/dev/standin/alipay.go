package standin

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

var tradeStatus = [...]string{Payable: "WAIT_BUYER_PAY", Racing: "WAIT_BUYER_PAY", Processing: "WAIT_BUYER_PAY", Paid: "TRADE_SUCCESS", Closed: "TRADE_CLOSED"}

func (pay payment) yuan() string { return fmt.Sprintf("%d.%02d", pay.amount/100, pay.amount%100) }

func sortedFields(fields url.Values) string {
	text, _ := url.QueryUnescape(fields.Encode()) // Encode sorts
	return text
}

func (p *Provider) serveAlipay(w http.ResponseWriter, r *http.Request) {
	var content struct {
		Number string `json:"out_trade_no"`
	}
	malformed := json.Unmarshal([]byte(r.FormValue("biz_content")), &content)
	method, signature, pay := r.FormValue("method"), r.FormValue("sign"), p.payments[content.Number]
	r.Form.Del("sign")
	refusal := `{"code":"40004","msg":"Business Failed","sub_code":%q,"sub_msg":"交易\/状态"}`
	var answer string
	switch {
	case malformed != nil || r.FormValue("app_id") != merchant || !signedByMerchant(sortedFields(r.Form), signature):
		answer = fmt.Sprintf(refusal, "isv.invalid-signature")
	case method != "alipay.trade.query" && method != "alipay.trade.close":
		answer = fmt.Sprintf(refusal, "isv.invalid-method")
	case pay == nil:
		answer = fmt.Sprintf(refusal, "ACQ.TRADE_NOT_EXIST")
	case method == "alipay.trade.close" && !pay.close():
		answer = fmt.Sprintf(refusal, "ACQ.TRADE_STATUS_ERROR")
	default:
		answer = fmt.Sprintf(`{"code":"10000","msg":"Success","out_trade_no":%q,"trade_no":"2026%x","trade_status":%q,"total_amount":%q}`,
			pay.reference, pay.reference, tradeStatus[pay.state], pay.yuan())
	}
	fmt.Fprintf(w, `{"%s_response":%s,"sign":%q}`, strings.ReplaceAll(method, ".", "_"), answer, sign(providerKey(), answer))
}

func (n notice) alipay() (body string, headers []string) {
	fields := url.Values{
		"notify_id": {n.id()}, "notify_time": {n.at.UTC().Add(8 * time.Hour).Format(time.DateTime)}, "app_id": {n.merchant}, "subject": {"茶 & 杯"},
		"out_trade_no": {n.reference}, "trade_no": {fmt.Sprintf("2026%x", n.reference)}, "trade_status": {tradeStatus[n.state]}, "total_amount": {n.yuan()},
	}
	fields.Set("sign", sign(n.key, sortedFields(fields)))
	fields.Set("sign_type", "RSA2")
	return fields.Encode(), []string{"Content-Type", "application/x-www-form-urlencoded; charset=utf-8"}
}
