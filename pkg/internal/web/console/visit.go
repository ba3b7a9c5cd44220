package console

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/lapse/lapse/pkg/internal/order"
)

const (
	maxForm  = 256 << 10
	pageSize = 50
)

// visit is one request that is being served.
type visit struct {
	*http.Request
	console *Console
	w       http.ResponseWriter
	status  int
	frame   frame
}

func (v *visit) readForm() error {
	v.Body = http.MaxBytesReader(v.w, v.Body, maxForm)
	err := v.ParseForm()
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return order.Errorf(order.TooLarge, "the form is over the limit of %d KiB", maxForm>>10)
	} else if err != nil {
		return order.Errorf(order.Malformed, "the form: %v", err)
	}
	for name, values := range v.Form {
		if text := strings.Join(values, " "); !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
			return order.Invalidf(name, "holds NUL or is not UTF-8")
		}
	}
	return nil
}

func (v *visit) actor() string { return v.frame.Caller.Name }

// field gives what a person typed, without the spaces that pasting adds.
func (v *visit) field(name string) string { return strings.TrimSpace(v.Form.Get(name)) }

// number reads a row's id, and gives 0 if it is absent.
func (v *visit) number(name string) (int64, error) {
	text := v.field(name)
	if text == "" {
		return 0, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 1 {
		return 0, order.Invalidf(name, "%.40q is not a whole number above 0", text)
	}
	return n, nil
}

// time reads a time, in the console's zone if it has no offset, and gives zero if it is absent.
func (v *visit) time(name string) (time.Time, error) {
	if text := v.field(name); text != "" {
		return v.console.decoder().Time(name, text)
	}
	return time.Time{}, nil
}

// list is a page of rows. Next is the address of the one after, or "".
type list[Row any] struct {
	Rows []Row
	Next string
}

// listOf takes one row more than pageSize, if there is one, as the sign of a next page.
func listOf[Row any](v *visit, rows []Row, cursor func(Row) string) list[Row] {
	if len(rows) <= pageSize {
		return list[Row]{Rows: rows}
	}
	query := v.URL.Query()
	query.Set("after", cursor(rows[pageSize-1]))
	return list[Row]{rows[:pageSize], v.URL.Path + "?" + query.Encode()}
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }
