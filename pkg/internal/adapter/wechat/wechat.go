// Package wechat queries and closes payments through WeChat Pay's API v3, and reads its notices.
package wechat

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/lapse/lapse/pkg/internal/order/ledger"
	"github.com/lapse/lapse/pkg/internal/provider"
)

// account is one directly connected merchant.
type account struct {
	*provider.Client
	settings *Settings
}

// transaction is a payment, or the error in place of one.
type transaction struct {
	MerchantID string `json:"mchid"`
	Number     string `json:"out_trade_no"`
	ID         string `json:"transaction_id"`
	State      string `json:"trade_state"`
	Amount     struct {
		Total    *int64 `json:"total"`
		Currency string `json:"currency"`
	} `json:"amount"`
	ErrorCode string `json:"code"`
}

// response is a reply whose signature has been verified.
type response struct {
	transaction
	status int
}

func (r response) isNotFound() bool {
	return r.status == http.StatusNotFound && (r.ErrorCode == "ORDER_NOT_EXIST" || r.ErrorCode == "ORDERNOTEXIST")
}

func (r response) refusal() error { return fmt.Errorf("it answered %d %.60s", r.status, r.ErrorCode) }

func pathOf(attempt provider.Attempt) string {
	return "/v3/pay/transactions/out-trade-no/" + url.PathEscape(attempt.Number)
}

// Query says how a payment stands.
func (a *account) Query(ctx context.Context, attempt provider.Attempt) (provider.Finding, error) {
	r, err := a.call(ctx, http.MethodGet, pathOf(attempt)+"?mchid="+url.QueryEscape(a.settings.MerchantID), "")
	switch {
	case err != nil:
		return provider.Finding{}, err
	case r.isNotFound():
		return provider.Missing(r.ErrorCode, a.settings.ExpiresByDeadline), nil
	case r.status != http.StatusOK:
		return provider.Finding{}, r.refusal()
	case r.Number != attempt.Number:
		return provider.Finding{}, errors.New("it answered about another payment")
	}
	return r.finding()
}

// Close makes a payment unpayable.
func (a *account) Close(ctx context.Context, attempt provider.Attempt) error {
	body := fmt.Sprintf(`{"mchid":%q}`, a.settings.MerchantID)
	r, err := a.call(ctx, http.MethodPost, pathOf(attempt)+"/close", body)
	if err != nil {
		return err
	}
	if r.status != http.StatusNoContent {
		return r.refusal()
	}
	return nil
}

func (a *account) call(ctx context.Context, method, path, body string) (response, error) {
	reply, err := a.Call(ctx, provider.Request{
		Method:     method,
		Path:       path,
		Body:       body,
		AddHeaders: func(r *http.Request) error { return a.addSignedHeaders(r, body) },
	})
	if err != nil {
		return response{}, err
	}
	var t transaction
	_ = json.Unmarshal(reply.Body, &t) // the reply to a close has no body, and finding refuses an empty state
	if err := a.verify(reply.Header, reply.Body); err != nil {
		return response{}, fmt.Errorf("it answered %d %.60s, but %w", reply.Status, cmp.Or(t.ErrorCode, t.State), err)
	}
	return response{transaction: t, status: reply.Status}, nil
}

func (t transaction) finding() (provider.Finding, error) {
	switch t.State {
	case "SUCCESS", "REFUND":
		return t.paid(), nil
	case "USERPAYING", "ACCEPT":
		return provider.Finding{State: provider.Pending, Said: t.State}, nil
	case "NOTPAY", "PAYERROR":
		return provider.Finding{State: provider.Payable, Said: t.State}, nil
	case "CLOSED", "REVOKED":
		return provider.Finding{State: provider.Closed, Said: t.State}, nil
	}
	return provider.Finding{}, fmt.Errorf("it answered with the unknown state %.60q", t.State)
}

func (t transaction) paid() provider.Finding {
	return provider.Finding{
		State: provider.Paid,
		Said:  t.State,
		Payment: &ledger.Payment{
			Reference: t.Number,
			Aliases:   []string{t.ID},
			Amount:    t.Amount.Total,
			Currency:  cmp.Or(t.Amount.Currency, "CNY"),
		},
		Report: ledger.Report{OrderID: t.Number},
	}
}
