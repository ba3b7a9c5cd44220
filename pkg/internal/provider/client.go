package provider

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/lapse/lapse/pkg/internal/message"

	"golang.org/x/time/rate"
)

const (
	maxReply = 1 << 20
	maxRest  = time.Hour
)

// Client calls one provider, within its rate and its Retry-After.
type Client struct {
	base    string
	http    *http.Client
	limiter *rate.Limiter
	resting atomic.Int64 // until this time, in Unix nanoseconds
}

// NewClient makes a Client for the address that every path follows.
func NewClient(base string, perSecond float64, timeout time.Duration) *Client {
	return &Client{base: strings.TrimRight(base, "/"), limiter: rate.NewLimiter(rate.Limit(perSecond), 1), http: &http.Client{
		Timeout:       timeout,
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 16, IdleConnTimeout: 30 * time.Second},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Resting reports whether the provider has asked not to be called just now.
func (c *Client) Resting() bool { return time.Now().UnixNano() < c.resting.Load() }

// Reply is an answer of any status but 429 and 5xx.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// Call waits for its turn, and then lets sign add the headers. No error has the address or a header in it.
func (c *Client) Call(ctx context.Context, method, path, body string, sign func(*http.Request) error) (Reply, error) {
	if err := c.limiter.Wait(ctx); err != nil {
		return Reply{}, err
	} else if c.Resting() {
		return Reply{}, errors.New("it has asked for a wait")
	}
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, strings.NewReader(body))
	if err == nil {
		request.Header.Set("User-Agent", "Lapse")
		err = sign(request)
	}
	var response *http.Response
	if err == nil {
		response, err = c.http.Do(request)
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if err != nil {
		return Reply{}, fmt.Errorf("it could not be reached: %w", err)
	}
	defer response.Body.Close()
	reply := Reply{Status: response.StatusCode, Header: response.Header}
	if reply.Body, err = io.ReadAll(io.LimitReader(response.Body, maxReply)); err != nil {
		return reply, fmt.Errorf("its reply broke off: %w", err)
	}
	if reply.Status != http.StatusTooManyRequests && reply.Status < http.StatusInternalServerError {
		return reply, nil
	}
	if wait := message.RetryAfter(reply.Header); wait > 0 {
		c.resting.Store(time.Now().Add(min(wait, maxRest)).UnixNano())
	}
	return reply, fmt.Errorf("it answered %d %s", reply.Status, http.StatusText(reply.Status))
}
