package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/scalar"
	"github.com/lapse/lapse/pkg/internal/wire"
)

// Watch times out the rows of a shop's own table.
type Watch struct {
	Name         string
	URL          Secret
	Mode         string
	Tables       []string
	Where        string
	Flow         string
	Timeout      scalar.Duration // 0 for the flow's
	Zone         *time.Location
	Currency     string
	Columns      map[string]string   // by the field of a create
	Statuses     map[string][]string // the table's values, by the flow's status
	Items        string
	Close        Close
	IDPrefix     string
	IgnoreBefore time.Time
	Interval     time.Duration
}

// Live reports whether the watch closes rows.
func (w Watch) Live() bool { return w.Mode == "live" }

// Close says how a row is closed: in SQL, or by Request.
type Close struct {
	Set     map[string]*string // nil for NULL
	Stamp   []string
	Then    []string
	Request Request
}

// Request is a call of the shop's own cancel. {id} and {column} stand for a row's values.
type Request struct {
	Method  string
	URL     Secret
	Headers Headers
	Body    string
}

// rowFields are what a watch's columns may map besides the fields of an event.
var rowFields = []string{"status", "since"}

func (l *loader) watch(path string, node *yaml.Node) (w Watch) {
	var ignoreBefore string
	request := &w.Close.Request
	if !l.entry(path, node, []setting{
		{"name", "", text(&w.Name, checkName)},
		{"url", "", secret(&w.URL, CheckShopURL, nil)},
		{"mode", "shadow", choice(&w.Mode, "shadow", "live")},
		{"table", "", texts(&w.Tables, nil)},
		{"where", "", text(&w.Where, nil)},
		{"flow", "", text(&w.Flow, checkName)},
		{"timeout", "", span(&w.Timeout, 0)},
		{"time_zone", "", zone(&w.Zone)},
		{"currency", "", text(&w.Currency, checkName)},
		{"columns", "", mapping(&w.Columns, (*loader).scalar)},
		{"statuses", "", mapping(&w.Statuses, func(l *loader, key string, node *yaml.Node) (values []string) {
			l.read(key, oneOrMore(&values, nil), value{node: resolve(node)}, value{})
			return values
		})},
		{"items", "", text(&w.Items, checkStatement)},
		{"close.set", "", mapping(&w.Close.Set, func(l *loader, key string, node *yaml.Node) *string {
			if node = resolve(node); node.Tag == "!!null" {
				return nil
			} else if isEmpty(node) {
				return new("")
			}
			return new(l.scalar(key, node))
		})},
		{"close.stamp", "", texts(&w.Close.Stamp, nil)},
		{"close.then", "", oneOrMore(&w.Close.Then, checkStatement)},
		{"close.request.method", "", choice(&request.Method, "post", "put", "patch", "delete", "get")},
		{"close.request.url", "", secret(&request.URL, checkEndpoint, nil)},
		{"close.request.headers", "", headers(&request.Headers)},
		{"close.request.body", "", text(&request.Body, nil)},
		{"id_prefix", "", text(&w.IDPrefix, checkName)},
		{"ignore_before", "", text(&ignoreBefore, nil)},
		{"interval", "1s", duration(&w.Interval)},
	}) {
		return w
	}
	l.require(path, "name", w.Name, "url", w.URL.Reveal(), "table", strings.Join(w.Tables, ""), "flow", w.Flow)
	l.checkColumns(path+".columns", w)
	l.checkStatuses(path+".statuses", w)
	l.checkClose(path+".close", w)
	if ignoreBefore != "" {
		var err error
		if w.IgnoreBefore, err = time.ParseInLocation(time.DateOnly, ignoreBefore, cmp.Or(w.Zone, time.UTC)); err != nil {
			w.IgnoreBefore, err = scalar.ParseTime(ignoreBefore, w.Zone)
		}
		if err != nil {
			l.fail(path+".ignore_before", "%v", err)
		}
	}
	return w
}

// oneOrMore is a list whose lone member needs no brackets, and may have commas in it.
func oneOrMore(into *[]string, check func(string) error) codec {
	return codec{parseNode: func(l *loader, key string, node *yaml.Node) {
		entries := []*yaml.Node{node}
		if node.Kind == yaml.SequenceNode {
			entries = node.Content
		}
		texts(into, check).parseList(l, key, entries)
	}}
}

// A statement of another kind could commit, and leave the close half done.
var checkStatement = shaped(`(?is)^(\s|\(|--[^\n]*|/\*.*?\*/)*(select|with|update|insert|delete|replace|merge|call)\b`,
	"a statement that starts with SELECT, WITH, UPDATE, INSERT, DELETE, REPLACE, MERGE or CALL")

// CheckShopURL refuses what is not the URL of a MySQL, MariaDB or PostgreSQL database.
func CheckShopURL(s string) error {
	if isPostgresURL(s) {
		return checkDatabaseURL(s)
	}
	if u, err := url.Parse(s); err != nil || u.Scheme != "mysql" && u.Scheme != "mariadb" || len(u.Path) < 2 || strings.Contains(s, "#") {
		return errors.New("is not a URL such as mysql://user:password@host:3306/name or postgres://user:password@host:5432/name; " + escapeHint)
	}
	return nil
}

func (l *loader) checkColumns(path string, w Watch) {
	c := w.Columns
	l.require(path, "order_id", c["order_id"], "status", c["status"], "since", c["since"]+c["deadline"]+c["occurred_at"])
	fields := maps.Clone(c)
	for field := range c {
		if slices.Contains(rowFields, field) {
			delete(fields, field)
		} else if !wire.IsDetail(field) && !slices.Contains([]string{"order_id", "driver_id"}, field) {
			l.fail(join(path, field), "is not since, status, order_id, driver_id or a field of a create")
		}
	}
	for _, problem := range (wire.Source{Name: "row", Action: order.ActionCreate, Flow: "any", Fields: fields}).Check() {
		l.fail(join(path, strings.TrimPrefix(problem.Field, "fields.")), "%s", problem.Message)
	}
	if c["amount_decimal"] != "" && c["currency"] == "" && w.Currency == "" {
		l.fail(path+".amount_decimal", "needs currency, as a column or for the whole watch")
	}
}

func (l *loader) checkStatuses(path string, w Watch) {
	owners := map[string]string{}
	for _, status := range slices.Sorted(maps.Keys(w.Statuses)) {
		for _, v := range w.Statuses[status] {
			if owner, taken := owners[v]; taken && owner != status {
				l.fail(join(path, status), "%q is also listed under %s", v, owner)
			}
			owners[v] = status
		}
	}
	if len(owners) == 0 {
		l.fail(path, "is required, as in {WAIT_PAY: [0], PAID: [1], CANCELLED: [4]}")
	}
}

func (l *loader) checkClose(path string, w Watch) {
	c := w.Close
	inSQL := len(c.Set)+len(c.Stamp)+len(c.Then) > 0
	switch byRequest := c.Request.URL != "" || c.Request.Method+c.Request.Body != "" || c.Request.Headers != nil; {
	case inSQL && byRequest:
		l.fail(path+".request", "cannot be given together with set, stamp or then")
	case byRequest:
		l.require(path, "request.url", c.Request.URL.Reveal())
	case inSQL && w.ClosingValue() == "":
		l.fail(path+".set", "must give the status column, %s, its cancelled value", w.Columns["status"])
	case !inSQL && w.Live():
		l.fail(path, "is required for the mode live")
	}
}

// ClosingValue is what close.set gives the status column, or "".
func (w Watch) ClosingValue() string {
	for column, v := range w.Close.Set {
		if strings.EqualFold(column, w.Columns["status"]) && v != nil {
			return *v
		}
	}
	return ""
}

func showWatch(w Watch) string {
	return fmt.Sprintf("name: %s, mode: %s, url: %s, table: %v, flow: %s", w.Name, w.Mode, maskURL(w.URL.Reveal()), w.Tables, w.Flow)
}
