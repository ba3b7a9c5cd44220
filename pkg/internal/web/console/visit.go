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

// list is a page of rows, with the addresses of the next page and the first, where those are others.
type list[Row any] struct {
	Rows        []Row
	Next, First string
}

// listOf takes one row more than pageSize, if there is one, as the sign of a next page.
func listOf[Row any](v *visit, rows []Row, cursor func(Row) string) list[Row] {
	return pageOf(v, rows[:min(len(rows), pageSize)], len(rows) > pageSize, cursor)
}

func pageOf[Row any](v *visit, rows []Row, more bool, cursor func(Row) string) list[Row] {
	l := list[Row]{Rows: rows}
	query := v.URL.Query()
	if query.Has("after") {
		query.Del("after")
		l.First = v.URL.Path + "?" + query.Encode()
	}
	if more {
		query.Set("after", cursor(rows[len(rows)-1]))
		l.Next = v.URL.Path + "?" + query.Encode()
	}
	return l
}

// spent reports whether this is a later page with nothing left on it. The visitor
// belongs on the first, since an empty page would say that the whole list is.
func (l list[Row]) spent() bool { return len(l.Rows) == 0 && l.First != "" }

// restart goes to a list's first page, and takes the notice along.
func (v *visit) restart(first string) error {
	v.leaveNotice(v.frame.Notice)
	v.redirect(first)
	return nil
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }
