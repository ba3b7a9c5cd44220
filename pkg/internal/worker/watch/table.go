package watch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lapse/lapse/pkg/internal/adapter/shopdb"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/scalar"
	"github.com/lapse/lapse/pkg/internal/wire"
)

// table makes sense of one table's rows.
type table struct {
	*shopdb.Rows
	w          *Watch
	statusOf   map[string]string // the flow's status, by the table's value
	openValues []string
	fields     []string // that are mapped, sorted
	settings   string   // all that a reading depends on besides the row
}

func newTable(w *Watch, rows *shopdb.Rows) *table {
	t := &table{Rows: rows, w: w, statusOf: map[string]string{}, fields: slices.Sorted(maps.Keys(rows.Fields))}
	for status, values := range w.statuses {
		for _, v := range values {
			if t.statusOf[rows.Status.Literal(v)] = status; slices.Contains(w.open, status) {
				t.openValues = append(t.openValues, rows.Status.Literal(v))
			}
		}
	}
	t.settings = fmt.Sprint(w.Mode, w.Timeout, w.Zone, w.Currency, w.Items, w.closesTo, t.fields)
	return t
}

func (t *table) orderID(row shopdb.Row) string { return t.w.IDPrefix + row.Text(t.Fields["order_id"]) }

// status goes by the exact value, and failing that as MySQL compares text.
func (t *table) status(row shopdb.Row) string {
	value := row.Value(t.Status)
	if value == nil {
		return ""
	} else if status, listed := t.statusOf[*value]; listed {
		return status
	}
	for v, status := range t.statusOf {
		if strings.EqualFold(v, strings.TrimRight(*value, " ")) {
			return status
		}
	}
	return ""
}

// glance reads all of a row but its details. row is nil for one that does not exist.
// With an error, the row is RowUnknown.
func (t *table) glance(key string, row *shopdb.Row) (f order.Follow, err error) {
	w := t.w
	f = order.Follow{Watch: w.Name, Table: t.Name, Key: key, Prefix: w.IDPrefix, Flow: w.flow.Name, ClosesTo: w.closesTo, Live: w.Live(), Row: order.RowGone}
	if row != nil {
		f.Status = t.status(*row)
	}
	switch {
	case row == nil:
	case f.Status == "":
		f.Row = order.RowUnknown
	case !slices.Contains(w.open, f.Status):
		f.Row = order.RowSettled
	case row.Within:
		if f.Clock, err = t.clock(*row); err != nil {
			f.Row = order.RowUnknown
		} else if f.Row = order.RowOpen; cmp.Or(f.Clock.Since, f.Clock.Deadline).Before(w.IgnoreBefore) {
			f.Row = order.RowIgnored
		}
	}
	sum := fnv.New64a()
	fmt.Fprint(sum, t.settings, f.Row, f.Status)
	if f.Row == order.RowOpen {
		for _, field := range t.fields {
			fmt.Fprintf(sum, "%d:%s", len(row.Text(t.Fields[field])), row.Text(t.Fields[field]))
		}
	}
	f.Digest = strconv.FormatUint(sum.Sum64(), 36)
	return f, err
}

func (t *table) clock(row shopdb.Row) (c order.RowClock, err error) {
	if c.Timeout = t.w.Timeout; t.w.Zone != nil {
		c.Zone = t.w.Zone.String()
	}
	read := func(column *shopdb.Column) (at time.Time) {
		// Applications write a zero where they mean NULL.
		if text := row.Text(column); strings.Trim(text, "0-:. ") != "" && err == nil {
			if at, err = scalar.ParseTime(text, t.w.Zone); err != nil {
				err = fmt.Errorf("%s: %w", column.Name, err)
			}
		}
		return at
	}
	c.Since, c.Deadline = read(t.Since), read(t.Fields["deadline"])
	if own := row.Text(t.Fields["timeout"]); own != "" && err == nil && c.Deadline.IsZero() && !c.Since.IsZero() {
		var timeout scalar.Duration
		if timeout, err = scalar.ParseDuration(own); err == nil && (timeout == 0 || timeout == scalar.Never) {
			err = errors.New("is no time to wait")
		}
		if c.Deadline = c.Since.Add(timeout.Std()); err != nil {
			err = fmt.Errorf("%s: %w", t.Fields["timeout"].Name, err)
		}
	}
	if err == nil && c.Since.IsZero() && c.Deadline.IsZero() {
		err = fmt.Errorf("%s: is NULL or zero, so the row has no deadline", cmp.Or(t.Since, t.Fields["deadline"]).Name)
	}
	return c, err
}

// reading is glance with an open row's details. A row that cannot be read is
// RowUnknown, with its problem; err is a failure of the shop's database.
func (t *table) reading(ctx context.Context, key string, row *shopdb.Row) (f order.Follow, problem, err error) {
	if f, problem = t.glance(key, row); f.Row != order.RowOpen {
		return f, problem, nil
	}
	var lines []map[string]*string
	if t.w.Items != "" {
		if lines, problem = t.Items(ctx, *row); problem != nil && shopdb.TroubleOf(problem) != shopdb.Refused {
			return f, nil, problem
		}
	}
	if problem == nil {
		problem = t.describe(&f, *row, lines)
	}
	if problem != nil {
		f.Row, f.Digest = order.RowUnknown, "unreadable"
	}
	return f, problem, nil
}

// wholeInJSON are the fields whose column holds JSON.
var wholeInJSON = []string{"items", "holds", "labels", "metadata", "payment"}

// describe reads the details as those of a message, so that they obey the same rules.
func (t *table) describe(f *order.Follow, row shopdb.Row, lines []map[string]*string) error {
	body, source := map[string]json.RawMessage{}, wire.Source{Exchange: "row", RoutingKey: "#", Action: order.ActionCreate, Flow: f.Flow, Fields: map[string]string{}}
	put := func(field, value string, isJSON bool) {
		key := strings.ReplaceAll(field, ".", "/")
		if body[key], source.Fields[field] = []byte(value), key; !isJSON || !json.Valid(body[key]) {
			body[key], _ = json.Marshal(value) // a string always encodes
		}
	}
	if t.w.Currency != "" {
		put("currency", t.w.Currency, false)
	}
	for field, column := range t.Fields {
		if value := row.Text(column); value != "" && !slices.Contains([]string{"status", "since", "occurred_at", "deadline", "timeout"}, field) {
			put(field, value, slices.Contains(wholeInJSON, field))
		}
	}
	if lines != nil {
		text, _ := json.Marshal(lines)
		put("items", string(text), true)
	}
	if row.Text(t.Fields["order_id"]) != "" {
		put("order_id", t.orderID(row), false)
	}
	text, err := json.Marshal(body)
	if err != nil {
		return err
	}
	parsed := wire.Decoder{Sources: []wire.Source{source}}.Message(&order.Origin{Exchange: source.Exchange, MessageID: "-", Body: text})[0]
	if e, bad := errors.AsType[*order.Error](parsed.Err); bad {
		e.Message, _, _ = strings.Cut(e.Message, "; it is mapped from")
		return e
	}
	create := parsed.Input.Creation()
	f.CustomerID, f.DriverID, f.Details = create.CustomerID, create.DriverID, create.Details
	return nil
}

func find(tables []*table, name string) *table {
	if i := slices.IndexFunc(tables, func(t *table) bool { return t.Name == name }); i >= 0 {
		return tables[i]
	}
	return nil
}

func rowAt(rows map[string]shopdb.Row, key string) *shopdb.Row {
	if row, exists := rows[key]; exists {
		return &row
	}
	return nil
}

const pageSize = 1000

// eachOpenPage reads the open rows whose key is past after, if that is given, and
// adds the time that the shop's server took to spent.
func (t *table) eachOpenPage(ctx context.Context, after *string, spent *time.Duration, visit func([]shopdb.Row) error) error {
	for _, status := range t.openValues {
		for page := (shopdb.Page{Status: status, After: after, Limit: pageSize}); ; {
			began := time.Now()
			rows, err := t.Page(ctx, page)
			if *spent += time.Since(began); err == nil && len(rows) > 0 {
				page.After, err = &rows[len(rows)-1].Key, visit(rows)
			}
			if err != nil {
				return err
			} else if len(rows) < pageSize {
				break
			}
		}
	}
	return nil
}
