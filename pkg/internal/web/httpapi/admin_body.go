package httpapi

import (
	"bytes"
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/scalar"
)

// literal reads a string or a number as text, and leaves the value alone for null.
func literal[T any](parse func(string) (T, error)) *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(dec *jsontext.Decoder, into *T) error {
		token, err := dec.ReadToken()
		if err != nil || token.Kind() == 'n' {
			return err
		}
		switch text := token.String(); {
		case token.Kind() != '"' && token.Kind() != '0':
			return errors.New("must be a string or a number")
		case strings.TrimSpace(text) == "":
			// Taken as "not given", it would widen the filter.
			return errors.New("must not be empty")
		case strings.ContainsRune(text, 0):
			return errors.New("must not contain NUL")
		default:
			*into, err = parse(text)
			return err
		}
	})
}

// readRequest reads an operator's body, in the same loose forms as an order's.
func readRequest[Request any](c *call) (r Request, err error) {
	body, err := scalar.Text(c.body)
	if err != nil {
		return r, order.Errorf(order.Malformed, "the body: %v", err)
	}
	if len(bytes.TrimSpace(body)) == 0 {
		return r, nil
	}
	err = json.Unmarshal(body, &r, json.RejectUnknownMembers(true), json.WithUnmarshalers(json.JoinUnmarshalers(
		literal(func(text string) (string, error) { return text, nil }),
		literal(func(text string) (time.Time, error) { return scalar.ParseTime(text, c.api.Decoder.Zone) }),
		literal(scalar.ParseWhole),
		literal(func(text string) (float64, error) {
			if n, err := strconv.ParseFloat(text, 64); err == nil && jsontext.Value(text).IsValid() {
				return n, nil
			}
			return 0, errors.New("must be a number")
		}),
		literal(func(text string) (scalar.Duration, error) {
			d, err := scalar.ParseDuration(text)
			if err == nil && d == 0 {
				err = errors.New("must be more than zero")
			}
			return d, err
		}),
	)))
	if err == nil {
		return r, nil
	}
	e, ok := errors.AsType[*json.SemanticError](err)
	if _, broken := errors.AsType[*jsontext.SyntacticError](err); !ok || broken {
		return r, order.Errorf(order.Malformed, "the body is not JSON: %.200s",
			strings.TrimPrefix(err.Error(), "jsontext: "))
	}
	for field := range e.JSONPointer.Tokens() {
		if errors.Is(err, json.ErrUnknownName) {
			return r, order.Invalidf(field[:min(len(field), 64)], "is not a field of this request")
		}
		return r, order.Invalidf(field, "%v", cmp.Or(e.Err, errors.New("has the wrong type")))
	}
	return r, order.Errorf(order.Malformed, "the body is not a JSON object")
}

// serial reads the number of a letter, a refund or an approval from the path.
func (c *call) serial() (int64, error) {
	id, err := strconv.ParseInt(c.PathValue("id"), 10, 64)
	if err != nil {
		return 0, order.Invalidf("id", "%.40q is not a whole number", c.PathValue("id"))
	}
	return id, nil
}

// serialPage serves a page of a list whose items are numbered.
func serialPage[Item any](
	c *call, id func(Item) int64, read func(cursor int64, limit int) ([]Item, error),
) (page api.Page[Item], err error) {
	limit, err := c.limit()
	if err != nil {
		return page, err
	}
	cursor, err := strconv.ParseUint(cmp.Or(c.query.Get("cursor"), "0"), 10, 63)
	if err != nil {
		return page, order.Invalidf("cursor", "is not one that this list gave")
	}
	items, err := read(int64(cursor), limit+1)
	return pageOf(items, limit, func(item Item) string { return strconv.FormatInt(id(item), 10) }), err
}
