package watch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lapse/lapse/pkg/internal/adapter/shopdb"
	"github.com/lapse/lapse/pkg/internal/order"
)

const requestTimeout = 10 * time.Second

// requestClient makes the calls of close.request. It follows no redirect.
var requestClient = &http.Client{
	Timeout:       requestTimeout,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// errRequestRefused is an endpoint that answered, and left the row open.
var errRequestRefused = errors.New("close.request left the row open")

// outageStatuses are the answers that are no fault of the row's.
var outageStatuses = []int{
	http.StatusTooManyRequests,
	http.StatusBadGateway,
	http.StatusServiceUnavailable,
	http.StatusGatewayTimeout,
}

// closeByRequest asks the application to close a row, and goes by what the row says afterwards.
func (w *Worker) closeByRequest(ctx context.Context, t *table, row shopdb.Row) shopdb.Outcome {
	status, sendErr := w.sendRequest(ctx, t, row)
	rows, err := t.Read(ctx, []string{row.Key})
	outcome := shopdb.Outcome{Row: rows[row.Key], Err: err, Unsure: true}
	reading, _ := t.readState(row.Key, outcome.Row)
	if err != nil || reading.Row != order.RowOpen {
		return outcome
	}
	switch {
	case sendErr != nil:
		outcome.Err = fmt.Errorf("close.request: %w", sendErr)
	case slices.Contains(outageStatuses, status):
		outcome.Err = fmt.Errorf("close.request: the endpoint answered %d", status)
	default:
		outcome.Err = fmt.Errorf("%w: the endpoint answered %d", errRequestRefused, status)
	}
	return outcome
}

func (w *Worker) sendRequest(ctx context.Context, t *table, row shopdb.Row) (status int, err error) {
	settings := w.Close.Request
	header := settings.Headers.HTTP()
	if header.Get("Content-Type") == "" && settings.Body != "" {
		header.Set("Content-Type", "application/json")
	}
	escapeForBody := escapeForURL
	if strings.Contains(header.Get("Content-Type"), "json") {
		escapeForBody = escapeForJSON
	}
	method := strings.ToUpper(cmp.Or(settings.Method, http.MethodPost))
	address := t.fillPlaceholders(settings.URL.Reveal(), row, escapeForURL)
	body := t.fillPlaceholders(settings.Body, row, escapeForBody)

	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return 0, withoutURL(err)
	}
	request.Header = header
	response, err := requestClient.Do(request)
	if err != nil {
		return 0, withoutURL(err)
	}
	return response.StatusCode, response.Body.Close()
}

// withoutURL takes the URL out of an error, since it may have a key in it.
func withoutURL(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err
	}
	return err
}

// placeholder is a column's name in a request's URL or body. {id} is the column of order_id.
var placeholder = regexp.MustCompile(`\{(\w+)\}`)

// columnsNamedIn lists the placeholders of a URL or a body, other than {id}.
func columnsNamedIn(template string) []string {
	var names []string
	for _, match := range placeholder.FindAllStringSubmatch(template, -1) {
		if match[1] != "id" {
			names = append(names, match[1])
		}
	}
	return names
}

func (t *table) fillPlaceholders(template string, row shopdb.Row, escape func(string) string) string {
	return placeholder.ReplaceAllStringFunc(template, func(match string) string {
		column := t.Column(strings.Trim(match, "{}"))
		if match == "{id}" {
			column = t.Fields["order_id"]
		}
		if column == nil { // the braces are the body's own, as in a GraphQL selection
			return match
		}
		return escape(row.Text(column))
	})
}

// escapeForURL suits a path, a query and a form alike. It escapes "..", which would climb a path.
func escapeForURL(value string) string {
	return strings.NewReplacer("+", "%20", "..", "%2E%2E").Replace(url.QueryEscape(value))
}

// escapeForJSON gives the inside of a JSON string. It also escapes commas and closing brackets,
// so that a value cannot add a member where the template leaves it unquoted.
func escapeForJSON(value string) string {
	quoted, _ := json.Marshal(value) // a string always encodes
	inside := string(quoted[1 : len(quoted)-1])
	return strings.NewReplacer(",", `\u002c`, "]", `\u005d`, "}", `\u007d`).Replace(inside)
}
