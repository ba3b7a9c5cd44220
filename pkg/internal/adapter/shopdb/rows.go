package shopdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lapse/lapse/pkg/internal/config"
)

// Rows is one table of a watch, with the columns that its settings name.
type Rows struct {
	*Table
	// Key is the primary key if that is one column, and otherwise the order's id.
	Key, Status, Since *Column
	// Fields has the column of each mapped field.
	Fields map[string]*Column

	db       *DB
	settings config.Watch
	columns  []*Column // those that are read
	items    template
	then     []template
}

// Row is a row as it was read.
type Row struct {
	Key string
	// Within says that it meets the watch's where.
	Within bool

	values map[*Column]*string
}

// Value gives a column's value as text, or nil for NULL.
func (r Row) Value(c *Column) *string { return r.values[c] }

// Text is Value with "" for NULL.
func (r Row) Text(c *Column) string { return text(r.values[c]) }

// Placeholder is a column's name in a request's URL or body.
var Placeholder = regexp.MustCompile(`\{(\w+)\}`)

// Rows finds a watch's columns in one of its tables. Its errors start with the key at fault.
func (db *DB) Rows(ctx context.Context, w config.Watch, table string) (*Rows, error) {
	t, err := db.Table(ctx, table)
	if err != nil {
		return nil, err
	}
	r := &Rows{Table: t, Fields: map[string]*Column{}, db: db, settings: w}
	var problems []error
	need := func(key, name string, c *Column) *Column {
		if c == nil {
			problems = append(problems, fmt.Errorf("%s: %s has no column %q", key, table, name))
		} else if !slices.Contains(r.columns, c) {
			r.columns = append(r.columns, c)
		}
		return c
	}
	timed := func(key string, c *Column) {
		if c != nil && c.Kind == WallTime && w.Zone == nil {
			problems = append(problems, fmt.Errorf("time_zone: is required, since %s, the column %s, has no zone", key, c.Name))
		}
	}
	for _, field := range slices.Sorted(maps.Keys(w.Columns)) {
		name := w.Columns[field]
		c := t.Column(name)
		if c == nil && strings.ContainsAny(name, "'( ") && field != "status" {
			c = &Column{Name: name, sql: "(" + name + ")"}
		}
		if r.Fields[field] = need("columns."+field, name, c); field == "since" || field == "deadline" || field == "occurred_at" {
			timed("columns."+field, c)
		}
	}
	r.Status, r.Since = r.Fields["status"], cmp.Or(r.Fields["since"], r.Fields["occurred_at"])
	r.Key = need("columns.order_id", w.Columns["order_id"], cmp.Or(t.Column(t.Primary), r.Fields["order_id"]))
	for _, name := range w.Close.Stamp {
		timed("close.stamp", need("close.stamp", name, t.Column(name)))
	}
	for name := range w.Close.Set {
		need("close.set", name, t.Column(name))
	}
	for i, query := range append([]string{w.Items}, w.Close.Then...) {
		parsed, err := db.parse(ctx, query)
		if err != nil {
			return nil, err
		}
		key := "items"
		if i == 0 {
			r.items = parsed
		} else {
			key = fmt.Sprintf("close.then[%d]", i-1)
			r.then = append(r.then, parsed)
		}
		for j, p := range parsed.parameters {
			parsed.parameters[j].source = need(key, p.name, r.parameter(p.name))
		}
	}
	for _, m := range Placeholder.FindAllStringSubmatch(w.Close.Request.URL.Reveal()+w.Close.Request.Body, -1) {
		if m[1] != "id" && (t.Column(m[1]) != nil || strings.Contains(w.Close.Request.URL.Reveal(), m[0])) {
			need("close.request", m[1], t.Column(m[1]))
		}
	}
	return r, errors.Join(slices.CompactFunc(problems, func(a, b error) bool { return a.Error() == b.Error() })...)
}

// parameter is the column of a :name. In a table that has no column id, :id is the key.
func (r *Rows) parameter(name string) *Column {
	if c := r.Column(name); c != nil || name != "id" {
		return c
	}
	return r.Key
}

// byKey names the table for a statement that must touch only the rows of its keys.
// On a small table MySQL would rather scan, and lock, them all.
func (r *Rows) byKey() string {
	if r.db.mysql && r.Primary != "" {
		return r.sql + " FORCE INDEX (PRIMARY)"
	}
	return r.sql
}

func (r *Rows) where() string { return "(" + cmp.Or(r.settings.Where, "true") + "\n)" }

func (r *Rows) query(ctx context.Context, q querier, s *statement, from string) ([]Row, error) {
	list := []string{"CASE WHEN " + r.where() + " THEN 'y' END"}
	for _, c := range r.columns {
		list = append(list, r.db.read(c)+" AS "+r.db.quote("lapse_"+strconv.Itoa(len(list))))
	}
	_, found, err := texts(ctx, q, "SELECT "+strings.Join(list, ", ")+" FROM "+from, s.args...)
	rows := make([]Row, len(found))
	for i, values := range found {
		rows[i] = Row{Within: values[0] != nil, values: make(map[*Column]*string, len(r.columns))}
		for j, c := range r.columns {
			rows[i].values[c] = values[j+1]
		}
		rows[i].Key = rows[i].Text(r.Key)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", r.Name, err)
	}
	return rows, nil
}

// Page selects rows of one status, so that an index on the status gives them in order.
type Page struct {
	Status string
	After  *string   // a key
	Since  time.Time // if set, only rows whose since is from then on
	Limit  int
}

// Page reads rows that meet the watch's where, by key.
func (r *Rows) Page(ctx context.Context, p Page) ([]Row, error) {
	s := &statement{DB: r.db}
	clause := s.in(r.Status, []string{p.Status}) + " AND " + r.where()
	if p.After != nil {
		clause += " AND " + r.Key.sql + " > " + s.bind(r.Key, p.After)
	}
	order := r.Key.sql
	if c := r.Since; !p.Since.IsZero() {
		order = c.sql
		clause += " AND (" + c.sql + " >= " + s.bind(c, new(c.moment(p.Since, r.settings.Zone, "")))
		if strings.HasPrefix(c.Type, "bigint") { // whose epochs may be in milliseconds
			clause += " AND " + c.sql + " < 100000000000 OR " + c.sql + " >= " + strconv.FormatInt(p.Since.UnixMilli(), 10)
		}
		clause += ")"
	}
	from := fmt.Sprintf("%s WHERE %s ORDER BY %s LIMIT %d", r.sql, clause, order, p.Limit)
	return readOnly(ctx, r.db, func(q querier) ([]Row, error) { return r.query(ctx, q, s, from) })
}

// Last reads the row with the highest key, if there is any.
func (r *Rows) Last(ctx context.Context) ([]Row, error) {
	from := r.sql + " ORDER BY " + r.Key.sql + " DESC LIMIT 1"
	return readOnly(ctx, r.db, func(q querier) ([]Row, error) { return r.query(ctx, q, &statement{}, from) })
}

// Read gives those of the rows that exist, by their keys.
func (r *Rows) Read(ctx context.Context, keys []string) (map[string]Row, error) {
	return readOnly(ctx, r.db, func(q querier) (map[string]Row, error) { return r.readKeys(ctx, q, keys, "") })
}

func (r *Rows) readKeys(ctx context.Context, q querier, keys []string, locking string) (map[string]Row, error) {
	s := &statement{DB: r.db}
	rows, err := r.query(ctx, q, s, r.byKey()+" WHERE "+s.in(r.Key, keys)+locking)
	found := make(map[string]Row, len(rows))
	for _, row := range rows {
		found[row.Key] = row
	}
	return found, err
}

// Items runs the watch's items for a row, and gives each line by its columns' names.
func (r *Rows) Items(ctx context.Context, row Row) (lines []map[string]*string, err error) {
	query, args := r.items.fill(r.db, row)
	var names []string
	found, err := readOnly(ctx, r.db, func(q querier) (found [][]*string, err error) {
		names, found, err = texts(ctx, q, query, args...)
		return found, err
	})
	if err != nil {
		return nil, fmt.Errorf("items: %w", err)
	}
	for _, values := range found {
		line := map[string]*string{}
		for i, name := range names {
			line[strings.ToLower(name)] = values[i]
		}
		lines = append(lines, line)
	}
	return lines, nil
}
