// Package webhook posts signed requests to users' endpoints, in the Standard
// Webhooks scheme.
package webhook

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"maps"
	"net/http"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// maxReply is the most of a reply that is read.
const maxReply = 64 << 10

// Endpoint is one URL and its key.
type Endpoint struct {
	// Header is sent with every request, in place of Lapse's own of the same name.
	Header http.Header

	url    string
	signer *standardwebhooks.Webhook
	client *http.Client
}

// New makes an endpoint. With no key, requests go unsigned.
func New(address string, key []byte, timeout time.Duration, concurrency int) (*Endpoint, error) {
	client := &http.Client{
		Timeout: timeout,
		Transport: &http.Transport{
			Proxy:                  http.ProxyFromEnvironment,
			ForceAttemptHTTP2:      true,
			MaxIdleConnsPerHost:    concurrency,
			IdleConnTimeout:        30 * time.Second,
			MaxResponseHeaderBytes: maxReply,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	e := &Endpoint{url: address, client: client}
	var err error
	if len(key) > 0 {
		e.signer, err = standardwebhooks.NewWebhookRaw(key)
	}
	return e, err
}

// Close drops the idle connections.
func (e *Endpoint) Close() { e.client.CloseIdleConnections() }

// Message is a JSON body and its id, which stays the same on a retry.
type Message struct {
	ID          string
	TraceParent string
	Body        []byte
}

// Post fails unless the answer is 2xx, and returns the start of the reply. Its
// errors leave out the URL, which may hold a secret.
func (e *Endpoint) Post(ctx context.Context, m Message) ([]byte, error) {
	request, err := e.newRequest(ctx, m)
	if err != nil {
		return nil, withoutURL(err)
	}
	response, err := e.client.Do(request)
	if err != nil {
		return nil, withoutURL(err)
	}
	defer response.Body.Close()
	// The status decides the result. A reply that breaks off is passed on as far as it got.
	reply, _ := io.ReadAll(io.LimitReader(response.Body, maxReply))
	if response.StatusCode/100 != 2 {
		return nil, statusError(response)
	}
	return reply, nil
}

func (e *Endpoint) newRequest(ctx context.Context, m Message) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(m.Body))
	if err != nil {
		return nil, err
	}
	now := time.Now()
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "lapse")
	request.Header.Set(standardwebhooks.HeaderWebhookID, m.ID)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	maps.Copy(request.Header, e.Header)
	request.Host = cmp.Or(e.Header.Get("Host"), request.Host)
	if m.TraceParent != "" {
		request.Header.Set("traceparent", m.TraceParent)
	}
	if e.signer != nil {
		signature, err := e.signer.Sign(m.ID, now, m.Body)
		if err != nil {
			return nil, err
		}
		request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	}
	return request, nil
}
