// Package alipay queries and closes Alipay trades, and reads its notices. It never
// calls alipay.trade.cancel, which refunds a trade that has been paid.
package alipay

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/lapse/lapse/pkg/internal/money"
	"github.com/lapse/lapse/pkg/internal/order/ledger"
	"github.com/lapse/lapse/pkg/internal/provider"
)

// URL is the live gateway's.
const URL = "https://openapi.alipay.com/gateway.do"

// noticeLife covers the 25 hours over which Alipay repeats a notice.
const noticeLife = 26 * time.Hour

var beijing = time.FixedZone("CST", 8*60*60)

// App is one Alipay application, with keys in public key mode.
type App struct {
	*provider.Client
	provider.Keys
	ID                string
	ExpiresByDeadline bool
}

type trade struct {
	Code    string `json:"code"`
	SubCode string `json:"sub_code"`
	Number  string `json:"out_trade_no"`
	ID      string `json:"trade_no"`
	Status  string `json:"trade_status"`
	// Amount is a string in replies, and a number in Alipay's examples of them.
	Amount json.Number `json:"total_amount"`
}

const success = "10000"

// canonical is the text that a signature covers.
func canonical(fields url.Values) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		pairs = append(pairs, name+"="+fields.Get(name))
	}
	return strings.Join(pairs, "&")
}

func (a *App) call(ctx context.Context, method, number string) (t trade, err error) {
	content, _ := json.Marshal(struct { // a string always encodes
		Number string `json:"out_trade_no"`
	}{number})
	fields := url.Values{
		"app_id": {a.ID}, "method": {method}, "format": {"JSON"}, "charset": {"utf-8"}, "sign_type": {"RSA2"}, "version": {"1.0"},
		"timestamp": {time.Now().In(beijing).Format(time.DateTime)}, "biz_content": {string(content)},
	}
	signature, err := a.Sign(canonical(fields))
	if err != nil {
		return t, err
	}
	// The gateway reads the charset, before anything else, from the query.
	fields.Set("sign", signature)
	fields.Del("biz_content")
	reply, err := a.Call(ctx, http.MethodPost, "?"+fields.Encode(), url.Values{"biz_content": {string(content)}}.Encode(), func(r *http.Request) error {
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded;charset=utf-8")
		return nil
	})
	if err != nil {
		return t, err
	}
	var parts map[string]json.RawMessage
	if json.Unmarshal(reply.Body, &parts) != nil {
		return t, fmt.Errorf("it answered %d, and not in JSON", reply.Status)
	}
	signed, found := parts[strings.ReplaceAll(method, ".", "_")+"_response"]
	if !found {
		signed = parts["error_response"]
	}
	var sent string
	_ = json.Unmarshal(parts["sign"], &sent) // a missing one fails to verify
	if err = cmp.Or(json.Unmarshal(signed, &t), a.Verify(string(signed), sent)); err != nil {
		return t, fmt.Errorf("it answered %.60s, but %w", cmp.Or(t.SubCode, t.Status, t.Code), err)
	}
	return t, nil
}

func (t trade) refusal() error { return fmt.Errorf("it answered %.60s", cmp.Or(t.SubCode, t.Code)) }

// Query says how a trade stands.
func (a *App) Query(ctx context.Context, attempt provider.Attempt) (provider.Finding, error) {
	switch t, err := a.call(ctx, "alipay.trade.query", attempt.Number); {
	case err != nil:
		return provider.Finding{}, err
	case t.SubCode == "ACQ.TRADE_NOT_EXIST":
		return provider.Missing(t.SubCode, a.ExpiresByDeadline), nil
	case t.Code != success:
		return provider.Finding{}, t.refusal()
	case t.Number != attempt.Number:
		return provider.Finding{}, errors.New("it answered about another trade")
	default:
		return t.finding()
	}
}

// Close makes a trade unpayable.
func (a *App) Close(ctx context.Context, attempt provider.Attempt) error {
	t, err := a.call(ctx, "alipay.trade.close", attempt.Number)
	if err == nil && t.Code != success {
		return t.refusal()
	}
	return err
}

func (t trade) finding() (provider.Finding, error) {
	switch t.Status {
	case "WAIT_BUYER_PAY":
		return provider.Finding{State: provider.Payable, Said: t.Status}, nil
	case "TRADE_CLOSED":
		return provider.Finding{State: provider.Closed, Said: t.Status}, nil
	case "TRADE_SUCCESS", "TRADE_FINISHED":
		fen, err := money.Parse(t.Amount.String(), "CNY")
		if err != nil {
			return provider.Finding{}, fmt.Errorf("its total_amount %w", err)
		}
		paid := &ledger.Payment{Reference: t.Number, Aliases: []string{t.ID}, Amount: &fen, Currency: "CNY"}
		return provider.Finding{State: provider.Paid, Said: t.Status, Payment: paid, Report: ledger.Report{OrderID: t.Number}}, nil
	}
	return provider.Finding{}, fmt.Errorf("it answered with the unknown status %.60q", t.Status)
}

// ReadNotice verifies a notice. It gives nil for one that tells of no payment.
func (a *App) ReadNotice(_ http.Header, body []byte) (*ledger.Notice, error) {
	fields, err := url.ParseQuery(string(body))
	if err != nil {
		return nil, provider.NotGenuine("it is not a form")
	}
	signature := fields.Get("sign")
	fields.Del("sign")
	fields.Del("sign_type")
	sentAt, _ := time.ParseInLocation(time.DateTime, fields.Get("notify_time"), beijing) // none is not fresh
	switch err := a.Verify(canonical(fields), signature); {
	case err != nil:
		return nil, err
	case fields.Get("app_id") != a.ID: // one key of Alipay's may sign for many applications
		return nil, provider.NotGenuine("it is for another app_id")
	case time.Since(sentAt).Abs() > noticeLife:
		return nil, provider.NotGenuine("its notify_time is more than a day from now")
	case !fields.Has("trade_status"):
		return nil, nil
	}
	found, err := trade{
		Number: fields.Get("out_trade_no"), ID: fields.Get("trade_no"), Status: fields.Get("trade_status"), Amount: json.Number(fields.Get("total_amount")),
	}.finding()
	return found.Notice(fields.Get("notify_id")), err
}

// Answer words the reply to a notice. Alipay repeats one until it reads exactly "success".
func (*App) Answer(failure error) (contentType, body string) {
	if failure != nil {
		return "text/plain", "fail"
	}
	return "text/plain", "success"
}
