package watch

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/lapse/lapse/pkg/internal/adapter/shopdb"
	"github.com/lapse/lapse/pkg/internal/order"
)

// The names that shops give to each column, as patterns. The likeliest comes first.
var (
	idNames       = []string{"order_?(id|no|sn)", "id"}
	statusNames   = []string{"state", "status", "order_?stat(us|e)", ".*stat(us|e)"}
	currencyNames = []string{"(order_)?currency(_code)?"}
	customerNames = []string{"(customer|member|user|buyer|passenger)_?id"}
	driverNames   = []string{"driver_?id"}
	deletedNames  = []string{"deleted?_?(status|flag|at)?", "is_?del(eted)?", "del_?flag"}
	arrivedNames  = []string{".*arriv.*"}
	closedNames   = []string{"(cancel|close).*", "(gmt_?|date_?)?(modif|update).*"}
	createdNames  = []string{
		"(gmt_?)?create.*", "date_?created.*", "(add|order|placed)_?(time|at|date)", ".*(time|_at|date).*",
	}
	amountNames = []string{
		"pay(able)?_?amount", "(grand|order)_?total", "total(_gross)?(_?amount|_?price)?", "amount.*",
		".*(amount|total|fare).*",
	}
)

// guessColumn picks the column whose name fits the earliest of some patterns. It gives nil if none fits.
func guessColumn(columns []*shopdb.Column, patterns []string) *shopdb.Column {
	for _, pattern := range patterns {
		name := regexp.MustCompile(`(?i)^(` + pattern + `)$`)
		for _, c := range columns {
			if name.MatchString(c.Name) {
				return c
			}
		}
	}
	return nil
}

// timeColumns are those whose type can hold a time.
func timeColumns(t *shopdb.Table) []*shopdb.Column {
	var columns []*shopdb.Column
	for _, c := range t.Columns {
		if c.Kind == shopdb.WallTime || c.Kind == shopdb.Instant || c.Kind == shopdb.Integer {
			columns = append(columns, c)
		}
	}
	return columns
}

func hasChineseComments(t *shopdb.Table) bool {
	isHan := func(r rune) bool { return unicode.Is(unicode.Han, r) }
	return slices.ContainsFunc(t.Columns, func(c *shopdb.Column) bool { return strings.ContainsFunc(c.Comment, isHan) })
}

// orderTableNames are the names that shops give to their table of orders. The likeliest comes first.
var orderTableNames = []*regexp.Regexp{
	regexp.MustCompile(`(?i)orders?(_?\d+)?$`),
	regexp.MustCompile(`(?i)(ride|trip|booking|purchase|reservation)s?$`),
	regexp.MustCompile(`(?i)order`),
}

// guessOrderTable picks, of the tables that have a status, the shortest name that fits the earliest pattern.
func guessOrderTable(ctx context.Context, db *shopdb.DB) (string, error) {
	names, err := db.TableNames(ctx)
	if err != nil {
		return "", err
	}
	slices.SortStableFunc(names, func(a, b string) int { return len(a) - len(b) })
	for _, pattern := range orderTableNames {
		for _, name := range names {
			if !pattern.MatchString(name) {
				continue
			}
			t, err := db.Table(ctx, name)
			if err != nil {
				return "", err
			}
			if guessColumn(t.Columns, statusNames) != nil {
				return name, nil
			}
		}
	}
	shown := strings.Join(names[:min(len(names), 40)], ", ")
	return "", fmt.Errorf("no table looks like one of orders; name one with --table. There are: %s", shown)
}

// statusValue is a value of a status column.
type statusValue struct {
	shopdb.StatusCount
	// meaning is what the column's comment says of it, if anything.
	meaning string
}

var (
	// commentedValue finds "0->unpaid" or "0: unpaid" in a column's comment.
	commentedValue = regexp.MustCompile(`(-?\d+)\s*(?:->|=>|[-:=：.、])?\s*([\pL][\pL ]*)`)
	// enumValue finds 'unpaid' in a column's type.
	enumValue = regexp.MustCompile(`'([^']+)'`)
)

// statusValues lists the values that are in use, and then those that only the column's comment or type names.
func statusValues(column *shopdb.Column, inUse []shopdb.StatusCount) []statusValue {
	var values []statusValue
	for _, count := range inUse {
		values = append(values, statusValue{StatusCount: count})
	}
	add := func(value, meaning string) {
		i := slices.IndexFunc(values, func(v statusValue) bool { return v.Value == value })
		if i >= 0 {
			values[i].meaning = meaning
		} else {
			values = append(values, statusValue{StatusCount: shopdb.StatusCount{Value: value}, meaning: meaning})
		}
	}
	for _, match := range commentedValue.FindAllStringSubmatch(column.Comment, -1) {
		add(match[1], strings.TrimSpace(match[2]))
	}
	for _, match := range enumValue.FindAllStringSubmatch(column.Type, -1) {
		add(match[1], "")
	}
	return values
}

// statusWords are the words that shops have for a flow's statuses. The first that fits counts.
var statusWords = []struct {
	status string
	words  *regexp.Regexp
}{
	{"CANCELLED", regexp.MustCompile(`(?i)cancel|closed|expire|void|关闭|取消|无效`)},
	{"WAIT_PAY", regexp.MustCompile(`(?i)^(wc-)?(pending|new|created|unconfirmed)$|unpaid|` +
		`(pending|wait|awaiting|not).?pa[yi]|[待未](付|支付)`)},
	{"PAID", regexp.MustCompile(`(?i)paid|processing|ship|deliver|complete|fulfil|已(付|支付)|发货|收货|完成`)},
}

// guessStatus gives the flow's status for a value, or "".
func guessStatus(flow *order.Flow, value statusValue) string {
	text := cmp.Or(value.meaning, value.Value)
	if status, ok := flow.Status(text); ok {
		return status
	}
	for _, candidate := range statusWords {
		status, inFlow := flow.Status(candidate.status)
		if inFlow && candidate.words.MatchString(text) {
			return status
		}
	}
	return ""
}
