package watch

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lapse/lapse/pkg/internal/adapter/shopdb"
	"github.com/lapse/lapse/pkg/internal/order"
)

// Draft reads a table, or with "" the one that looks most like the orders, and writes a
// watch in shadow mode. It leaves the URL's password out.
func Draft(ctx context.Context, address, table string, flows *order.Flows) (string, error) {
	db, err := shopdb.Open(address)
	if err != nil {
		return "", err
	}
	defer db.Close()
	if table == "" {
		table, err = guessOrderTable(ctx, db)
		if err != nil {
			return "", err
		}
	}
	t, err := db.Table(ctx, table)
	if err != nil {
		return "", err
	}
	d := &draft{
		table:    t,
		status:   guessColumn(t.Columns, statusNames),
		since:    guessColumn(timeColumns(t), createdNames),
		currency: guessColumn(t.Columns, currencyNames),
		driver:   guessColumn(t.Columns, driverNames),
	}
	if d.status == nil {
		return "", fmt.Errorf("%s has no column that looks like a status; name another table with --table", table)
	}
	inUse, err := db.StatusesInUse(ctx, t, d.status)
	if err != nil {
		return "", err
	}
	flowName := "purchase"
	arrived := guessColumn(timeColumns(t), arrivedNames)
	if arrived != nil && d.driver != nil {
		flowName = "ride"
		d.since = arrived
	}
	d.flow, err = flows.Find(flowName)
	if err != nil {
		return "", err
	}

	d.writeSource(address)
	d.writeFlow()
	d.writeColumns()
	cancelledValue := d.writeStatuses(statusValues(d.status, inUse))
	d.writeClose(cancelledValue)
	return d.text.String(), nil
}

// draft is the settings of a watch, being written. Any column but the status may be nil.
type draft struct {
	text  strings.Builder
	table *shopdb.Table
	flow  *order.Flow

	status   *shopdb.Column
	since    *shopdb.Column
	currency *shopdb.Column
	driver   *shopdb.Column
}

// line adds a setting, with a comment beside it unless that is "".
func (d *draft) line(indent int, setting, comment string) {
	setting = strings.Repeat("  ", indent) + setting
	if comment != "" {
		setting = fmt.Sprintf("%-44s # %s", setting, strings.Join(strings.Fields(comment), " "))
	}
	fmt.Fprintln(&d.text, setting)
}

var plainWord = regexp.MustCompile(`^([A-Za-z_][\w.-]*|\d+)$`)

// yamlText quotes a text unless YAML reads it as it stands.
func yamlText(s string) string {
	if plainWord.MatchString(s) && !strings.EqualFold(s, "null") {
		return s
	}
	return strconv.Quote(s)
}

var urlPassword = regexp.MustCompile(`(://[^:/@]*):[^/]*@`)

// writeSource writes the settings that say where the rows are.
func (d *draft) writeSource(address string) {
	d.line(0, "# A draft: check each guess, add this to your settings, and run `lapse-consumer watch check`.", "")
	d.line(0, "watches:", "")
	d.line(1, "- name: "+yamlText(d.table.Name), "")
	withoutPassword := urlPassword.ReplaceAllString(address, "$1@")
	advice := ""
	if withoutPassword != address {
		advice = "add the password, or use url_file, or set MYSQL_PWD or PGPASSWORD"
	}
	d.line(2, "url: "+strconv.Quote(withoutPassword), advice)
	d.line(2, "mode: shadow", "changes nothing; write live once `watch report` looks right")
	d.line(2, "table: "+yamlText(d.table.Name), "")
	deleted := guessColumn(d.table.Columns, deletedNames)
	if deleted != nil {
		d.line(2, "where: "+strconv.Quote(notDeleted(deleted)), "leaves out deleted rows")
	}
}

// notDeleted is the condition that a column which marks deleted rows is not set.
func notDeleted(c *shopdb.Column) string {
	switch c.Kind {
	case shopdb.Integer:
		return c.SQL() + " = 0"
	case shopdb.Boolean:
		return c.SQL() + " = false"
	case shopdb.Text:
		return c.SQL() + " = '0'"
	default:
		return c.SQL() + " IS NULL"
	}
}

// writeFlow writes the flow, and the zone and the currency if the table does not say them.
func (d *draft) writeFlow() {
	d.line(2, "flow: "+d.flow.Name, "")
	d.line(2, "# timeout: 30m", "by default, the flow's")
	zone := "UTC"
	currency := "USD"
	if hasChineseComments(d.table) {
		zone = "Asia/Shanghai"
		currency = "CNY"
	}
	if slices.ContainsFunc(d.table.Columns, func(c *shopdb.Column) bool { return c.Kind == shopdb.WallTime }) {
		written := "times"
		if d.since != nil {
			written = d.since.Name
		}
		d.line(2, "time_zone: "+zone, "a guess: the zone in which your application writes "+written)
	}
	if d.currency == nil {
		d.line(2, "currency: "+currency, "a guess")
	}
}

func (d *draft) writeColumns() {
	t := d.table
	write := func(field string, c *shopdb.Column, comment string) {
		if c != nil {
			d.line(3, field+": "+yamlText(c.Name), comment)
		}
	}
	d.line(2, "columns:", "")
	write("order_id", cmp.Or(t.Column(t.Primary), guessColumn(t.Columns, idNames), t.Columns[0]), "")
	write("status", d.status, "")
	write("since", d.since, "the timeout counts from this")
	amount := guessColumn(t.Columns, amountNames)
	if amount != nil && amount.Kind == shopdb.Integer {
		write("amount", amount, "in minor units; if it is in whole ones, write amount_decimal")
	} else {
		write("amount_decimal", amount, "")
	}
	write("currency", d.currency, "")
	write("customer_id", guessColumn(t.Columns, customerNames), "")
	write("driver_id", d.driver, "")
}

// writeStatuses gives the first value that means cancelled, as YAML, or "" if none does.
func (d *draft) writeStatuses(values []statusValue) (cancelledValue string) {
	// Both maps go by the flow's status, which is "" for the values that could not be guessed.
	listed := map[string][]string{}
	notes := map[string][]string{}
	for _, v := range values {
		status := guessStatus(d.flow, v)
		note := fmt.Sprintf("%s: %d rows", strings.TrimSpace(v.Value+" "+v.meaning), v.Rows)
		listed[status] = append(listed[status], yamlText(v.Value))
		notes[status] = append(notes[status], note)
	}
	for _, needed := range append(d.flow.TimesOutTo(d.flow.Cancelled), d.flow.Cancelled) {
		if notes[needed] == nil {
			notes[needed] = []string{"fill in"}
		}
	}
	d.line(2, "statuses:", "a row whose status is not listed has no timer")
	for _, status := range slices.Backward(slices.Sorted(maps.Keys(notes))) {
		key := cmp.Or(status, "# which are these?")
		d.line(3, key+": ["+strings.Join(listed[status], ", ")+"]", strings.Join(notes[status], "; "))
	}
	if len(listed[d.flow.Cancelled]) == 0 {
		return ""
	}
	return listed[d.flow.Cancelled][0]
}

// writeClose writes the close as a comment if no value is known to mean cancelled.
func (d *draft) writeClose(cancelledValue string) {
	prefix := ""
	if cancelledValue == "" {
		prefix = "# "
		cancelledValue = "VALUE"
	}
	d.line(2, prefix+"close:", "")
	d.line(3, fmt.Sprintf("%sset: {%s: %s}", prefix, yamlText(d.status.Name), cancelledValue), "")
	stamped := guessColumn(timeColumns(d.table), closedNames)
	if stamped != nil {
		d.line(3, prefix+"stamp: ["+yamlText(stamped.Name)+"]", "set to the time of the close")
	}
	d.line(3, "# then:", "what your own cancel does besides; :name is that column of the row")
	d.line(3, "#   - UPDATE stock SET held = held - :quantity WHERE sku = :sku", "")
}
