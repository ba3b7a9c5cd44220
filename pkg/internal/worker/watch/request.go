package watch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/lapse/lapse/pkg/internal/adapter/shopdb"
	"github.com/lapse/lapse/pkg/internal/order"
)

// errRequestRefused is an endpoint that answered, and left the row open.
var errRequestRefused = errors.New("close.request left the row open")

// request asks the application to close a row, and goes by what the row says afterwards.
func (w *Worker) request(ctx context.Context, t *table, row shopdb.Row) shopdb.Outcome {
	status, callErr := w.call(ctx, t, row)
	rows, err := t.Read(ctx, []string{row.Key})
	o := shopdb.Outcome{Row: rowAt(rows, row.Key), Err: err, Unsure: true}
	if f, _ := t.glance(row.Key, o.Row); err != nil || f.Row != order.RowOpen {
		return o
	}
	switch {
	case callErr != nil:
		o.Err = fmt.Errorf("close.request: %w", callErr)
	case slices.Contains([]int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}, status):
		o.Err = fmt.Errorf("close.request: the endpoint answered %d", status)
	default:
		o.Err = fmt.Errorf("%w: the endpoint answered %d", errRequestRefused, status)
	}
	return o
}

func (w *Worker) call(ctx context.Context, t *table, row shopdb.Row) (status int, err error) {
	r := w.Close.Request
	fill := func(template string, escape func(string) string) string {
		return shopdb.Placeholder.ReplaceAllStringFunc(template, func(mark string) string {
			column := t.Column(mark[1 : len(mark)-1])
			if mark == "{id}" {
				column = t.Fields["order_id"]
			} else if column == nil { // such as a GraphQL selection
				return mark
			}
			return escape(row.Text(column))
		})
	}
	header, inBody := r.Headers.HTTP(), inJSON
	if header.Get("Content-Type") == "" && r.Body != "" {
		header.Set("Content-Type", "application/json")
	} else if !strings.Contains(header.Get("Content-Type"), "json") {
		inBody = inURL
	}
	request, err := http.NewRequestWithContext(ctx, strings.ToUpper(cmp.Or(r.Method, http.MethodPost)), fill(r.URL.Reveal(), inURL), strings.NewReader(fill(r.Body, inBody)))
	var response *http.Response
	if err == nil {
		request.Header = header
		response, err = w.Caller.Do(request)
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok { // which may hold a key
		return 0, withURL.Err
	} else if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}

// inURL suits a path, a query and a form alike. A dot is escaped so that ".." stays a name.
func inURL(value string) string {
	return strings.NewReplacer("+", "%20", "..", "%2E%2E").Replace(url.QueryEscape(value))
}

// inJSON gives the inside of a JSON string, with nothing in it that could end a number
// that the template left unquoted and begin another member.
func inJSON(value string) string {
	text, _ := json.Marshal(value) // a string always encodes
	return strings.NewReplacer(",", `\u002c`, "]", `\u005d`, "}", `\u007d`).Replace(string(text[1 : len(text)-1]))
}
