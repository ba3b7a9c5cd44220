package alipay

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/lapse/lapse/pkg/internal/provider"
)

// beijing is the zone of all of Alipay's times.
var beijing = time.FixedZone("CST", 8*60*60)

// call runs one of the gateway's methods on the trade that has the merchant's number.
func (a *account) call(ctx context.Context, method, number string) (trade, error) {
	request, err := a.signedRequest(method, number)
	if err != nil {
		return trade{}, err
	}
	reply, err := a.Call(ctx, request)
	if err != nil {
		return trade{}, err
	}
	return a.verifiedTrade(method, reply)
}

func (a *account) signedRequest(method, number string) (provider.Request, error) {
	content, err := json.Marshal(struct {
		Number string `json:"out_trade_no"`
	}{number})
	if err != nil {
		return provider.Request{}, err
	}
	fields := url.Values{
		"app_id":      {a.settings.AppID},
		"method":      {method},
		"format":      {"JSON"},
		"charset":     {"utf-8"},
		"sign_type":   {"RSA2"},
		"version":     {"1.0"},
		"timestamp":   {time.Now().In(beijing).Format(time.DateTime)},
		"biz_content": {string(content)},
	}
	signature, err := a.settings.Keys.Sign(signedText(fields))
	if err != nil {
		return provider.Request{}, err
	}
	fields.Set("sign", signature)

	// Only biz_content goes in the body. The gateway reads the charset from the query, before anything else.
	fields.Del("biz_content")
	return provider.Request{
		Method: http.MethodPost,
		Path:   "?" + fields.Encode(),
		Body:   url.Values{"biz_content": {string(content)}}.Encode(),
		AddHeaders: func(r *http.Request) error {
			r.Header.Set("Content-Type", "application/x-www-form-urlencoded;charset=utf-8")
			return nil
		},
	}, nil
}

// verifiedTrade reads a reply. Its signature covers one member of the JSON object, exactly as that was sent.
func (a *account) verifiedTrade(method string, reply provider.Reply) (trade, error) {
	var members map[string]json.RawMessage
	if json.Unmarshal(reply.Body, &members) != nil {
		return trade{}, fmt.Errorf("it answered %d, and not in JSON", reply.Status)
	}
	response, found := members[strings.ReplaceAll(method, ".", "_")+"_response"]
	if !found {
		response = members["error_response"]
	}
	var signature string
	_ = json.Unmarshal(members["sign"], &signature) // a missing signature fails to verify

	var t trade
	err := json.Unmarshal(response, &t)
	if err == nil {
		err = a.settings.Keys.Verify(string(response), signature)
	}
	if err != nil {
		return trade{}, fmt.Errorf("it answered %.60s, but %w", cmp.Or(t.SubCode, t.Status, t.Code), err)
	}
	return t, nil
}

// signedText is the text that the signature of a request or a notice covers.
func signedText(fields url.Values) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		pairs = append(pairs, name+"="+fields.Get(name))
	}
	return strings.Join(pairs, "&")
}
