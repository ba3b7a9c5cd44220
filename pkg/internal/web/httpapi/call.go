package httpapi

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/web/access"
	"github.com/lapse/lapse/pkg/internal/wire"
)

const (
	// bodyBudget bounds the bytes of all large bodies being handled at once. Small
	// ones are bounded by their number, so a few uploads cannot crowd them out.
	bodyBudget = 2 * wire.MaxBatchBody
	smallBody  = 16 << 10

	defaultPage = 50
	maxPage     = 1000
)

// call is one request that is being served.
type call struct {
	*http.Request
	untimed context.Context // the request's own, without the limit on a read
	api     *API
	w       http.ResponseWriter
	caller  access.Caller
	query   url.Values
	body    []byte
	status  int
	// answered is set by a handler that has written its own reply.
	answered bool

	counted  bool
	reserved int64
}

// admit does all that comes before a handler, the cheapest refusals first.
func (c *call) admit(rt *route) error {
	var known bool
	c.caller, known = c.api.Guard.Identify(access.Bearer(c.Request))
	if !known {
		c.caller = access.Caller{}
	}
	if err := c.require(rt.role); err != nil {
		return err
	}
	c.counted = c.api.inFlight.TryAcquire(1)
	if !c.counted {
		return order.Errorf(order.Unavailable,
			"overloaded: %d requests are being served, the limit set by http.max_in_flight", c.api.MaxInFlight)
	}
	if rt.foreign {
		return c.readBody(rt.body.limit, false)
	}
	if err := c.readQuery(rt.query); err != nil || rt.body.limit == 0 {
		return err
	}
	encoding := c.Header.Get("Content-Encoding")
	err := c.readBody(rt.body.limit, encoding != "")
	if err == nil {
		c.body, err = wire.Unpack(c.body, encoding, rt.body.limit)
	}
	return err
}

func (c *call) require(role access.Role) error {
	switch {
	case c.caller.Role >= role:
		return nil
	case c.caller.Role == 0:
		c.w.Header().Set("WWW-Authenticate", "Bearer")
		return order.Errorf(unauthorized, "send a valid key as Authorization: Bearer")
	}
	return order.Errorf(Forbidden, "this needs the role %s, and key %s has %s", role, c.caller.Name, c.caller.Role)
}

func (c *call) release() {
	if c.counted {
		c.api.inFlight.Release(1)
	}
	if c.reserved > 0 {
		c.api.bodyBytes.Release(c.reserved)
	}
}

// readQuery refuses an unknown parameter: a misspelt dry_run must not be a real run.
func (c *call) readQuery(known []param) (err error) {
	if c.URL.RawQuery == "" {
		return nil
	}
	c.query, err = url.ParseQuery(c.URL.RawQuery)
	if err != nil {
		return order.Errorf(order.Malformed, "the query string: %v", err)
	}
	for name, values := range c.query {
		switch {
		case !slices.ContainsFunc(known, func(p param) bool { return p.name == name }):
			return order.Invalidf(name, "is not a parameter of this route")
		case len(values) > 1:
			return order.Invalidf(name, "is given more than once")
		case strings.ToValidUTF8(values[0], "\x00") != strings.ReplaceAll(values[0], "\x00", ""):
			return order.Invalidf(name, "holds NUL or is not UTF-8")
		}
	}
	return nil
}

func (c *call) readBody(limit int64, packed bool) error {
	tooLarge := func() error { return order.Errorf(order.TooLarge, "the body is over the limit of %d MiB", limit>>20) }
	size := c.ContentLength
	if size > limit {
		return tooLarge()
	}
	body := http.MaxBytesReader(c.w, c.Body, limit)
	buf := new(bytes.Buffer)
	if packed {
		size = limit
	} else if size < 0 {
		// A body of unknown length counts as large only once it proves to be. An
		// error here comes again below.
		if n, _ := buf.ReadFrom(io.LimitReader(body, smallBody+1)); n > smallBody {
			size = limit
		}
	}
	if size > smallBody {
		if !c.api.bodyBytes.TryAcquire(size) {
			if c.Header.Get("Expect") == "" { // many clients read no reply until they have sent it all
				_, _ = io.Copy(io.Discard, body)
			}
			return order.Errorf(order.Unavailable,
				"overloaded: large bodies being handled have reached the limit of %d MiB", bodyBudget>>20)
		}
		c.reserved = size
	}
	buf.Grow(int(max(c.ContentLength, 0)) + bytes.MinRead)
	_, err := buf.ReadFrom(body)
	c.body = buf.Bytes()
	_, over := errors.AsType[*http.MaxBytesError](err)
	switch {
	case over:
		return tooLarge()
	case errors.Is(err, os.ErrDeadlineExceeded):
		return order.Errorf(requestTimeout, "the body did not arrive within %s", readTimeout)
	case err != nil:
		return order.Errorf(order.Malformed, "the body broke off: %v", err)
	}
	return nil
}

// path gives a path parameter that must be an id.
func (c *call) path(name string) (string, error) {
	value := c.PathValue(name)
	return value, wire.CheckID(name, value)
}

// flag reads a true-or-false parameter, and gives nil if it is absent.
func (c *call) flag(name string) (*bool, error) {
	text := c.query.Get(name)
	if text == "" {
		return nil, nil
	}
	value, err := strconv.ParseBool(text)
	if err != nil {
		return nil, order.Invalidf(name, "%.40q is not true or false", text)
	}
	return &value, nil
}

// time reads a time parameter, and gives zero if it is absent.
func (c *call) time(name string) (time.Time, error) {
	if text := c.query.Get(name); text != "" {
		return c.api.Decoder.Time(name, text)
	}
	return time.Time{}, nil
}

var pageParams = []param{
	{"limit", "integer", "At most this many items: 50 by default, up to 1000."},
	{"cursor", "string", "The next_cursor of the page before."},
}

func (c *call) limit() (int, error) {
	text := c.query.Get("limit")
	if text == "" {
		return defaultPage, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > maxPage {
		return 0, order.Invalidf("limit", "%.40q is not a whole number from 1 to %d", text, maxPage)
	}
	return n, nil
}

func listOf[Item any](items []Item) api.List[Item] {
	return api.List[Item]{Items: append([]Item{}, items...)}
}

// pageOf takes one item more than the limit, if there is one, as the sign of a next page.
func pageOf[Item any](items []Item, limit int, cursor func(Item) string) api.Page[Item] {
	if len(items) <= limit {
		return api.Page[Item]{Items: listOf(items).Items}
	}
	return api.Page[Item]{Items: items[:limit], NextCursor: new(cursor(items[limit-1]))}
}
