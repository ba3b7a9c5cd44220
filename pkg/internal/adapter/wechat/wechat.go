// Package wechat queries and closes payments through WeChat Pay's API v3, and reads its notices.
package wechat

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/lapse/lapse/pkg/internal/order/ledger"
	"github.com/lapse/lapse/pkg/internal/provider"
)

// URL is the live API's.
const URL = "https://api.mch.weixin.qq.com"

// Merchant is one directly connected merchant.
type Merchant struct {
	*provider.Client
	provider.Keys
	// Serial is that of the merchant's certificate, and PublicKeyID names WeChat Pay's key.
	ID, Serial, PublicKeyID, APIKey string
	ExpiresByDeadline               bool
}

// transaction is a payment, or the error in place of one.
type transaction struct {
	Merchant string `json:"mchid"`
	Number   string `json:"out_trade_no"`
	ID       string `json:"transaction_id"`
	State    string `json:"trade_state"`
	Amount   struct {
		Total    *int64
		Currency string
	}
	Code string
}

func lines(parts ...string) string { return strings.Join(parts, "\n") + "\n" }

func (m *Merchant) verify(h http.Header, body []byte) error {
	at := h.Get("Wechatpay-Timestamp")
	return cmp.Or(m.Verify(lines(at, h.Get("Wechatpay-Nonce"), string(body)), h.Get("Wechatpay-Signature")), provider.Fresh(at))
}

func (m *Merchant) call(ctx context.Context, method, number, rest, body string) (t transaction, status int, err error) {
	reply, err := m.Call(ctx, method, "/v3/pay/transactions/out-trade-no/"+url.PathEscape(number)+rest, body, func(r *http.Request) error {
		at, nonce := strconv.FormatInt(time.Now().Unix(), 10), rand.Text()
		signature, err := m.Sign(lines(method, r.URL.RequestURI(), at, nonce, body))
		r.Header.Set("Authorization", fmt.Sprintf(`WECHATPAY2-SHA256-RSA2048 mchid=%q,nonce_str=%q,signature=%q,timestamp=%q,serial_no=%q`,
			m.ID, nonce, signature, at, m.Serial))
		r.Header.Set("Accept", "application/json")
		r.Header.Set("Content-Type", "application/json")
		if m.PublicKeyID != "" {
			r.Header.Set("Wechatpay-Serial", m.PublicKeyID)
		}
		return err
	})
	if err != nil {
		return t, 0, err
	}
	_ = json.Unmarshal(reply.Body, &t) // a close has no body, and a state that was not read is refused later
	if err := m.verify(reply.Header, reply.Body); err != nil {
		return t, 0, fmt.Errorf("it answered %d %.60s, but %w", reply.Status, cmp.Or(t.Code, t.State), err)
	}
	return t, reply.Status, nil
}

// Query says how a payment stands.
func (m *Merchant) Query(ctx context.Context, attempt provider.Attempt) (provider.Finding, error) {
	switch t, status, err := m.call(ctx, http.MethodGet, attempt.Number, "?mchid="+url.QueryEscape(m.ID), ""); {
	case err != nil:
		return provider.Finding{}, err
	case status == http.StatusNotFound && (t.Code == "ORDER_NOT_EXIST" || t.Code == "ORDERNOTEXIST"):
		return provider.Missing(t.Code, m.ExpiresByDeadline), nil
	case status != http.StatusOK:
		return provider.Finding{}, fmt.Errorf("it answered %d %.60s", status, t.Code)
	case t.Number != attempt.Number:
		return provider.Finding{}, errors.New("it answered about another payment")
	default:
		return t.finding()
	}
}

// Close makes a payment unpayable.
func (m *Merchant) Close(ctx context.Context, attempt provider.Attempt) error {
	t, status, err := m.call(ctx, http.MethodPost, attempt.Number, "/close", fmt.Sprintf(`{"mchid":%q}`, m.ID))
	if err == nil && status != http.StatusNoContent {
		return fmt.Errorf("it answered %d %.60s", status, t.Code)
	}
	return err
}

func (t transaction) finding() (found provider.Finding, err error) {
	switch found.Said = t.State; t.State {
	case "SUCCESS", "REFUND":
		found.State = provider.Paid
		found.OrderID = t.Number
		found.Payment = &ledger.Payment{Reference: t.Number, Aliases: []string{t.ID}, Amount: t.Amount.Total, Currency: cmp.Or(t.Amount.Currency, "CNY")}
	case "USERPAYING", "ACCEPT":
		found.State = provider.Pending
	case "NOTPAY", "PAYERROR":
		found.State = provider.Payable
	case "CLOSED", "REVOKED":
		found.State = provider.Closed
	default:
		err = fmt.Errorf("it answered with the unknown state %.60q", t.State)
	}
	return found, err
}
