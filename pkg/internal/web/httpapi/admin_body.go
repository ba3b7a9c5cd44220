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

	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/scalar"
)

// stringOrNumber reads a string or a number as text, and leaves the value alone for null.
func stringOrNumber[T any](parse func(string) (T, error)) *json.Unmarshalers {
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
		stringOrNumber(func(text string) (string, error) { return text, nil }),
		stringOrNumber(func(text string) (time.Time, error) { return scalar.ParseTime(text, c.api.Decoder.Zone) }),
		stringOrNumber(scalar.ParseWhole),
		stringOrNumber(func(text string) (float64, error) {
			if n, err := strconv.ParseFloat(text, 64); err == nil && jsontext.Value(text).IsValid() {
				return n, nil
			}
			return 0, errors.New("must be a number")
		}),
		stringOrNumber(func(text string) (scalar.Duration, error) {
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
