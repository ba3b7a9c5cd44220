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
	"unicode"

	"github.com/lapse/lapse/pkg/internal/adapter/shopdb"
	"github.com/lapse/lapse/pkg/internal/order"
)

// guess picks the column whose name fits the earliest of some patterns.
func guess(t *shopdb.Table, fits func(*shopdb.Column) bool, patterns ...string) *shopdb.Column {
	for _, pattern := range patterns {
		name := regexp.MustCompile(`(?i)^(` + pattern + `)$`)
		for _, c := range t.Columns {
			if name.MatchString(c.Name) && (fits == nil || fits(c)) {
				return c
			}
		}
	}
	return nil
}

func holdsTime(c *shopdb.Column) bool {
	return c.Kind == shopdb.WallTime || c.Kind == shopdb.Instant || c.Kind == shopdb.Integer
}

func statusColumn(t *shopdb.Table) *shopdb.Column {
	return guess(t, nil, "state", "status", "order_?stat(us|e)", ".*stat(us|e)")
}

// ordersTable prefers a name that ends in "order", and then the shortest.
func ordersTable(ctx context.Context, db *shopdb.DB) (string, error) {
	names, err := db.TableNames(ctx)
	if err != nil {
		return "", err
	}
	slices.SortStableFunc(names, func(a, b string) int { return len(a) - len(b) })
	for _, pattern := range []string{`orders?(_?\d+)?$`, `(ride|trip|booking|purchase|reservation)s?$`, `order`} {
		for _, name := range names {
			if !regexp.MustCompile(`(?i)` + pattern).MatchString(name) {
				continue
			} else if t, err := db.Table(ctx, name); err != nil || statusColumn(t) != nil {
				return name, err
			}
		}
	}
	return "", fmt.Errorf("no table looks like one of orders; name one with --table. There are: %s", strings.Join(names[:min(len(names), 40)], ", "))
}

// meanings guesses a flow's status from a value, or from the column's comment on it. The first that fits counts.
var meanings = []struct {
	status string
	words  *regexp.Regexp
}{
	{"CANCELLED", regexp.MustCompile(`(?i)cancel|closed|expire|void|关闭|取消|无效`)},
	{"WAIT_PAY", regexp.MustCompile(`(?i)^(wc-)?(pending|new|created|unconfirmed)$|unpaid|(pending|wait|awaiting|not).?pa[yi]|[待未](付|支付)`)},
	{"PAID", regexp.MustCompile(`(?i)paid|processing|ship|deliver|complete|fulfil|已(付|支付)|发货|收货|完成`)},
}

// explained finds "0->unpaid" or "0: unpaid" in a column's comment.
var explained = regexp.MustCompile(`(-?\d+)\s*(?:->|=>|[-:=：.、])?\s*([\pL][\pL ]*)`)

// draft is the settings of a watch, being written.
type draft struct {
	strings.Builder
	t *shopdb.Table
}

// line adds a setting, with a comment beside it unless that is "".
func (d *draft) line(indent int, setting, comment string) {
	setting = strings.Repeat("  ", indent) + setting
	if comment != "" {
		setting = fmt.Sprintf("%-44s # %s", setting, strings.Join(strings.Fields(comment), " "))
	}
	fmt.Fprintln(d, setting)
}

var plainWord = regexp.MustCompile(`^([A-Za-z_][\w.-]*|\d+)$`)

func quoted(s string) string {
	if plainWord.MatchString(s) && !strings.EqualFold(s, "null") {
		return s
	}
	return strconv.Quote(s)
}

func (d *draft) column(field string, c *shopdb.Column, comment string) {
	if c != nil {
		d.line(3, field+": "+quoted(c.Name), comment)
	}
}

// Draft reads a table, or with "" the one that looks most like the orders, and writes a
// watch in shadow mode. It leaves the URL's password out.
func Draft(ctx context.Context, address, table string, flows *order.Flows) (string, error) {
	db, err := shopdb.Open(address)
	if err != nil {
		return "", err
	}
	defer db.Close()
	if table == "" {
		if table, err = ordersTable(ctx, db); err != nil {
			return "", err
		}
	}
	t, err := db.Table(ctx, table)
	if err != nil {
		return "", err
	}
	status := statusColumn(t)
	if status == nil {
		return "", fmt.Errorf("%s has no column that looks like a status; name another table with --table", table)
	}
	inUse, err := db.StatusesInUse(ctx, t, status)
	if err != nil {
		return "", err
	}
	flowName, since := "purchase", guess(t, holdsTime, "(gmt_?)?create.*", "date_?created.*", "(add|order|placed)_?(time|at|date)", ".*(time|_at|date).*")
	arrived, driver := guess(t, holdsTime, ".*arriv.*"), guess(t, nil, "driver_?id")
	if arrived != nil && driver != nil {
		flowName, since = "ride", arrived
	}
	flow, err := flows.Find(flowName)
	if err != nil {
		return "", err
	}
	d := &draft{t: t}
	d.head(address, flowName, since)
	d.line(2, "columns:", "")
	d.column("order_id", cmp.Or(t.Column(t.Primary), guess(t, nil, "order_?(id|no|sn)", "id"), t.Columns[0]), "")
	d.column("status", status, "")
	d.column("since", since, "the timeout counts from this")
	if amount := guess(t, nil, "pay(able)?_?amount", "(grand|order)_?total", "total(_gross)?(_?amount|_?price)?", "amount.*", ".*(amount|total|fare).*"); amount != nil && amount.Kind == shopdb.Integer {
		d.column("amount", amount, "in minor units; if it is in whole ones, write amount_decimal")
	} else {
		d.column("amount_decimal", amount, "")
	}
	d.column("currency", currencyColumn(t), "")
	d.column("customer_id", guess(t, nil, "(customer|member|user|buyer|passenger)_?id"), "")
	d.column("driver_id", driver, "")
	d.closing(status, d.statuses(flow, status, inUse))
	return d.String(), nil
}

func currencyColumn(t *shopdb.Table) *shopdb.Column {
	return guess(t, nil, "(order_)?currency(_code)?")
}

var password = regexp.MustCompile(`(://[^:/@]*):[^/]*@`)

func (d *draft) head(address, flow string, since *shopdb.Column) {
	chinese := slices.ContainsFunc(d.t.Columns, func(c *shopdb.Column) bool {
		return strings.ContainsFunc(c.Comment, func(r rune) bool { return unicode.Is(unicode.Han, r) })
	})
	zone, currency := "UTC", "USD"
	if chinese {
		zone, currency = "Asia/Shanghai", "CNY"
	}
	d.line(0, "# A draft: check each guess, add this to your settings, and run `lapse-consumer watch check`.", "")
	d.line(0, "watches:", "")
	d.line(1, "- name: "+quoted(d.t.Name), "")
	if bare := password.ReplaceAllString(address, "$1@"); bare == address {
		d.line(2, "url: "+strconv.Quote(address), "")
	} else {
		d.line(2, "url: "+strconv.Quote(bare), "add the password, or use url_file, or set MYSQL_PWD or PGPASSWORD")
	}
	d.line(2, "mode: shadow", "changes nothing; write live once `watch report` looks right")
	d.line(2, "table: "+quoted(d.t.Name), "")
	if c := guess(d.t, nil, "deleted?_?(status|flag|at)?", "is_?del(eted)?", "del_?flag"); c != nil {
		test := map[shopdb.Kind]string{shopdb.Integer: " = 0", shopdb.Boolean: " = false", shopdb.Text: " = '0'"}[c.Kind]
		d.line(2, "where: "+strconv.Quote(c.SQL()+cmp.Or(test, " IS NULL")), "leaves out deleted rows")
	}
	d.line(2, "flow: "+flow, "")
	d.line(2, "# timeout: 30m", "by default, the flow's")
	if slices.ContainsFunc(d.t.Columns, func(c *shopdb.Column) bool { return c.Kind == shopdb.WallTime }) {
		d.line(2, "time_zone: "+zone, "a guess: the zone in which your application writes "+cmp.Or(since, &shopdb.Column{Name: "times"}).Name)
	}
	if currencyColumn(d.t) == nil {
		d.line(2, "currency: "+currency, "a guess")
	}
}

// statuses lists the values that are in use or explained, and gives the first that means cancelled.
func (d *draft) statuses(flow *order.Flow, column *shopdb.Column, inUse []shopdb.StatusCount) (cancelled string) {
	words := map[string]string{}
	know := func(value, meaning string) {
		if words[value] = meaning; !slices.ContainsFunc(inUse, func(s shopdb.StatusCount) bool { return s.Value == value }) {
			inUse = append(inUse, shopdb.StatusCount{Value: value})
		}
	}
	for _, m := range explained.FindAllStringSubmatch(column.Comment, -1) {
		know(m[1], strings.TrimSpace(m[2]))
	}
	for _, m := range regexp.MustCompile(`'([^']+)'`).FindAllStringSubmatch(column.Type, -1) { // an enum's
		know(m[1], "")
	}
	values, notes := map[string][]string{}, map[string][]string{}
	for _, s := range inUse {
		said := cmp.Or(words[s.Value], s.Value)
		status, known := flow.Status(said)
		if !known {
			status = ""
		}
		for _, m := range meanings {
			if own, has := flow.Status(m.status); status == "" && has && m.words.MatchString(said) {
				status = own
			}
		}
		values[status] = append(values[status], quoted(s.Value))
		notes[status] = append(notes[status], fmt.Sprintf("%s: %d rows", strings.TrimSpace(s.Value+" "+words[s.Value]), s.Rows))
	}
	d.line(2, "statuses:", "a row whose status is not listed has no timer")
	for _, status := range append(flow.TimesOutTo(flow.Cancelled), flow.Cancelled) {
		if values[status] == nil {
			values[status], notes[status] = []string{}, []string{"fill in"}
		}
	}
	for _, status := range slices.Backward(slices.Sorted(maps.Keys(values))) {
		d.line(3, cmp.Or(status, "# which are these?")+": ["+strings.Join(values[status], ", ")+"]", strings.Join(notes[status], "; "))
	}
	return append(values[flow.Cancelled], "")[0]
}

func (d *draft) closing(status *shopdb.Column, cancelled string) {
	off := ""
	if cancelled == "" {
		off, cancelled = "# ", "VALUE"
	}
	d.line(2, off+"close:", "")
	d.line(3, fmt.Sprintf("%sset: {%s: %s}", off, quoted(status.Name), cancelled), "")
	if c := guess(d.t, holdsTime, "(cancel|close).*", "(gmt_?|date_?)?(modif|update).*"); c != nil {
		d.line(3, off+"stamp: ["+quoted(c.Name)+"]", "set to the time of the close")
	}
	d.line(3, "# then:", "what your own cancel does besides; :name is that column of the row")
	d.line(3, "#   - UPDATE stock SET held = held - :quantity WHERE sku = :sku", "")
}
