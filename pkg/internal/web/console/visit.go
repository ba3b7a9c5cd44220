package console

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/lapse/lapse/pkg/internal/order"
)

const (
	maxForm  = 256 << 10
	pageSize = 50
)

var errBadAddress = order.Errorf(order.Invalid, "this address is not one that the console gave")

// visit is one request that is being served.
type visit struct {
	*http.Request
	untimed context.Context // the request's own, for a read that may be long
	console *Console
	w       http.ResponseWriter
	status  int
	frame   frame
	form    *form
}

func (v *visit) readForm() error {
	v.Body = http.MaxBytesReader(v.w, v.Body, maxForm)
	err := v.ParseForm()
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return order.Errorf(order.TooLarge, "the form is over the limit of %d KiB", maxForm>>10)
	} else if err != nil {
		return order.Errorf(order.Malformed, "the form: %v", err)
	}
	for _, values := range v.Form {
		if text := strings.Join(values, " "); !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
			return order.Errorf(order.Invalid, "the form or address holds characters that are not text")
		}
	}
	return nil
}

func (v *visit) actor() string { return v.frame.Caller.Name }

// number reads a row's id, and gives 0 if it is absent.
func (v *visit) number(name string) (int64, error) {
	text := v.Form.Get(name)
	if text == "" {
		return 0, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 1 {
		return 0, errBadAddress
	}
	return n, nil
}
