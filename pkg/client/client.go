// Package client calls Lapse's HTTP API, and reads the events and payment checks
// that Lapse sends. It imports none of the server.
//
// A call that meets an outage is repeated for [Options.RetryFor]. Each change to an
// order carries an Idempotency-Key, so it acts once however often it is sent.
package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Options are the settings of a [Client]. The zero value suits an API with no keys.
type Options struct {
	// Key is one of the API's auth.keys.
	Key string
	// HTTPClient sends each try. The default gives a try 30 seconds. Redirects are
	// never followed.
	HTTPClient *http.Client
	// RetryFor is how long after a call's start a new try may begin. The default is
	// 30 seconds; below zero, nothing is repeated.
	RetryFor time.Duration
}

// Client calls one installation of Lapse. It is safe for concurrent use.
type Client struct {
	base     string
	key      string
	http     http.Client
	retryFor time.Duration
}

// New makes a client for the API at baseURL, such as "http://127.0.0.1:8080".
func New(baseURL string, opts Options) (*Client, error) {
	u, err := url.Parse(baseURL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.ContainsAny(baseURL, "?#") {
		return nil, errors.New("lapse: baseURL: must be an http:// or https:// URL with a host and no query")
	}
	c := &Client{
		base: strings.TrimRight(baseURL, "/") + "/v1", key: strings.TrimSpace(opts.Key),
		http: *cmp.Or(opts.HTTPClient, defaultHTTP), retryFor: cmp.Or(opts.RetryFor, 30*time.Second),
	}
	// A redirect can turn a POST into a GET, whose 200 would pass for success.
	c.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return c, nil
}

// The standard transport keeps two idle connections, and a busy caller would open
// one for most requests.
var defaultHTTP = &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{
	Proxy:               http.ProxyFromEnvironment,
	ForceAttemptHTTP2:   true,
	MaxIdleConnsPerHost: 64,
	IdleConnTimeout:     30 * time.Second,
}}

type request struct {
	method string
	path   []string // segments, not yet escaped
	query  url.Values
	body   any
	key    string // the Idempotency-Key
	once   bool   // not to be repeated if it may have arrived
}

type list[Item any] struct {
	Items      []Item `json:"items"`
	NextCursor string `json:"next_cursor"`
}

func call[Reply any](ctx context.Context, c *Client, r request) (reply Reply, err error) {
	text, err := c.send(ctx, r)
	if err != nil {
		return reply, err
	}
	if err := json.Unmarshal(text, &reply); err != nil {
		return reply, fmt.Errorf("lapse: the reply is not what the API sends: %w", err)
	}
	return reply, nil
}

func get[Reply any](ctx context.Context, c *Client, path ...string) (Reply, error) {
	return call[Reply](ctx, c, request{method: http.MethodGet, path: path})
}

func (c *Client) address(r request) (string, error) {
	address := c.base
	for _, segment := range r.path {
		switch segment {
		case "":
			return "", fmt.Errorf("%w: an id or a name in the path is empty", ErrInvalid)
		case ".", "..":
			address += "/" + strings.ReplaceAll(segment, ".", "%2E")
		default:
			address += "/" + url.PathEscape(segment)
		}
	}
	if len(r.query) > 0 {
		address += "?" + r.query.Encode()
	}
	return address, nil
}

func (c *Client) send(ctx context.Context, r request) ([]byte, error) {
	address, err := c.address(r)
	if err != nil {
		return nil, err
	}
	if strings.ContainsFunc(c.key+r.key, func(char rune) bool { return char < ' ' || char == 0x7f }) {
		return nil, fmt.Errorf("%w: Key or IdempotencyKey holds a control character", ErrInvalid)
	}
	var body bytes.Buffer
	if r.body != nil {
		encoder := json.NewEncoder(&body)
		encoder.SetEscapeHTML(false) // metadata is stored, and measured, as it is sent
		if err := encoder.Encode(r.body); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
		}
	}
	waits := backoff.ExponentialBackOff{
		InitialInterval:     100 * time.Millisecond,
		Multiplier:          2,
		RandomizationFactor: 0.5,
		MaxInterval:         4 * time.Second,
	}
	for start := time.Now(); ; {
		text, retryAfter, err := c.try(ctx, r, address, body.Bytes())
		if !errors.Is(err, ErrUnavailable) || r.once && !neverSent(err) {
			return text, err
		}
		// The sum keeps callers that were refused together from returning together.
		wait := retryAfter + waits.NextBackOff()
		if time.Since(start)+wait > c.retryFor {
			return nil, err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, fmt.Errorf("%w (%w)", err, ctx.Err())
		}
	}
}

func (c *Client) try(
	ctx context.Context, r request, address string, body []byte,
) (text []byte, retryAfter time.Duration, err error) {
	req, err := http.NewRequestWithContext(ctx, r.method, address, bytes.NewReader(body))
	if err != nil {
		return nil, 0, fmt.Errorf("lapse: %w", err)
	}
	if len(body) > 0 {
		req.Header.Set("Content-Type", "application/json")
	}
	if c.key != "" {
		req.Header.Set("Authorization", "Bearer "+c.key)
	}
	if r.key != "" {
		req.Header.Set("Idempotency-Key", r.key)
	}
	response, err := c.http.Do(req)
	if err == nil {
		defer response.Body.Close()
		text, err = io.ReadAll(response.Body)
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if untrusted || errors.Is(err, http.ErrSchemeMismatch) {
		return nil, 0, fmt.Errorf("lapse: %w", err)
	} else if err != nil {
		return nil, 0, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	if response.StatusCode/100 != 2 {
		return nil, parseRetryAfter(response.Header.Get("Retry-After")), refusal(response.StatusCode, text)
	}
	return text, 0, nil
}

func neverSent(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "dial"
}

func parseRetryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		return min(max(time.Until(at), 0), 24*time.Hour)
	}
	return 0
}
