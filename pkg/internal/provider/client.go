package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/lapse/lapse/pkg/internal/message"
)

const (
	maxReply = 1 << 20
	maxRest  = time.Hour
)

// Connection is the settings that every Type of provider has.
type Connection struct {
	URL     string  // "" for the provider's live address
	Rate    float64 // calls a second
	Timeout time.Duration
}

// Client calls one provider, within its rate and its Retry-After.
type Client struct {
	baseURL   string
	http      *http.Client
	limiter   *rate.Limiter
	restUntil atomic.Int64 // in Unix nanoseconds
}

// NewClient makes a Client that calls the connection's URL, or liveURL if it has none.
func NewClient(c Connection, liveURL string) *Client {
	return &Client{
		baseURL: strings.TrimRight(cmp.Or(c.URL, liveURL), "/"),
		limiter: rate.NewLimiter(rate.Limit(c.Rate), 1),
		http: &http.Client{
			Timeout: c.Timeout,
			Transport: &http.Transport{
				Proxy:               http.ProxyFromEnvironment,
				ForceAttemptHTTP2:   true,
				MaxIdleConnsPerHost: 16,
				IdleConnTimeout:     30 * time.Second,
			},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
}

// Resting reports whether the provider has asked not to be called just now.
func (c *Client) Resting() bool { return time.Now().UnixNano() < c.restUntil.Load() }

// Request is one call.
type Request struct {
	Method string
	// Path follows the provider's URL, and may have a query.
	Path string
	Body string
	// AddHeaders is called after the wait for the rate, so that a signed time is fresh.
	AddHeaders func(*http.Request) error
}

// Reply is an answer of any status but 429 and 5xx.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// Call waits until the rate allows a request, and makes it. No error has the address or a header in it.
func (c *Client) Call(ctx context.Context, request Request) (Reply, error) {
	if err := c.limiter.Wait(ctx); err != nil {
		return Reply{}, err
	}
	if c.Resting() {
		return Reply{}, errors.New("it has asked for a wait")
	}
	response, err := c.send(ctx, request)
	if err != nil {
		return Reply{}, fmt.Errorf("it could not be reached: %w", withoutURL(err))
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	if err != nil {
		return Reply{}, fmt.Errorf("its reply broke off: %w", err)
	}
	status := response.StatusCode
	if status == http.StatusTooManyRequests || status >= http.StatusInternalServerError {
		c.rest(message.RetryAfter(response.Header))
		return Reply{}, fmt.Errorf("it answered %d %s", status, http.StatusText(status))
	}
	return Reply{Status: status, Header: response.Header, Body: body}, nil
}

func (c *Client) send(ctx context.Context, r Request) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, c.baseURL+r.Path, strings.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "Lapse")
	if err := r.AddHeaders(request); err != nil {
		return nil, err
	}
	return c.http.Do(request)
}

func (c *Client) rest(wait time.Duration) {
	if wait > 0 {
		c.restUntil.Store(time.Now().Add(min(wait, maxRest)).UnixNano())
	}
}

// withoutURL drops the address that net/http puts in its errors, since that may hold a signature or a password.
func withoutURL(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err
	}
	return err
}
