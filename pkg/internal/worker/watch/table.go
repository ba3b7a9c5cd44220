package watch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lapse/lapse/pkg/internal/adapter/shopdb"
)

const pageSize = 1000

// table is one of a watch's tables.
type table struct {
	*shopdb.Rows
	watch *Watch
	// statusOf has the flow's status for each value of the status column.
	statusOf map[string]string
	// openValues are the status column's values that mean an open row.
	openValues []string
	// mappedFields are the fields that have a column, sorted.
	mappedFields []string
	// digestedSettings are all that a reading depends on besides the row.
	digestedSettings string
}

func newTable(w *Watch, rows *shopdb.Rows) *table {
	t := &table{
		Rows:         rows,
		watch:        w,
		statusOf:     map[string]string{},
		mappedFields: slices.Sorted(maps.Keys(rows.Fields)),
	}
	for status, values := range w.valuesOf {
		for _, written := range values {
			value := rows.Status.Literal(written)
			t.statusOf[value] = status
			if slices.Contains(w.openStatuses, status) {
				t.openValues = append(t.openValues, value)
			}
		}
	}
	t.digestedSettings = fmt.Sprint(w.Mode, w.Timeout, w.Zone, w.Currency, w.Items, w.closesTo, t.mappedFields)
	return t
}

// findTable gives nil if no table has the name.
func findTable(tables []*table, name string) *table {
	for _, t := range tables {
		if t.Name == name {
			return t
		}
	}
	return nil
}

func (t *table) orderID(row shopdb.Row) string {
	return t.watch.IDPrefix + row.Text(t.Fields["order_id"])
}

// rowOfOrder gives the row, or nil if its key has come to belong to another order.
func (t *table) rowOfOrder(row *shopdb.Row, orderID string) *shopdb.Row {
	if row == nil || t.orderID(*row) != orderID {
		return nil
	}
	return row
}

// status gives the flow's status for a row, or "" if its value is not listed. It looks for the
// exact value first, and then ignores letter case and trailing spaces, as MySQL does.
func (t *table) status(row shopdb.Row) string {
	value := row.Value(t.Status)
	if value == nil {
		return ""
	}
	if status, ok := t.statusOf[*value]; ok {
		return status
	}
	for listed, status := range t.statusOf {
		if strings.EqualFold(listed, strings.TrimRight(*value, " ")) {
			return status
		}
	}
	return ""
}

// findsNewRowsByTime reports whether an index gives the rows that have just opened.
func (t *table) findsNewRowsByTime() bool {
	return t.Since != nil && t.Since.Kind != shopdb.Text && t.HasIndex(t.Status, t.Since)
}

// findsNewRowsByKey reports whether the rows that have just been added have the highest keys of an index.
func (t *table) findsNewRowsByKey() bool { return t.Key.Kind == shopdb.Integer && t.HasIndex(t.Key) }

// eachOpenPage reads the open rows whose key is past after, or all of them if that is nil.
// It gives the time that it waited for the shop's server.
func (t *table) eachOpenPage(
	ctx context.Context, after *string, visit func([]shopdb.Row) error,
) (shopTime time.Duration, err error) {
	for _, status := range t.openValues {
		page := shopdb.Page{Status: status, After: after, Limit: pageSize}
		for {
			began := time.Now()
			rows, err := t.Page(ctx, page)
			shopTime += time.Since(began)
			if err != nil {
				return shopTime, err
			}
			if len(rows) == 0 {
				break
			}
			if err := visit(rows); err != nil {
				return shopTime, err
			}
			if len(rows) < pageSize {
				break
			}
			page.After = &rows[len(rows)-1].Key
		}
	}
	return shopTime, nil
}
