package shopdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Rows is one table of a watch, with the columns that its settings name.
type Rows struct {
	*Table
	// Key is the primary key if that is one column, and otherwise the order's id.
	Key    *Column
	Status *Column
	// Since is what the timeout counts from. It is nil if only a deadline is mapped.
	Since *Column
	// Fields has the column of each mapped field.
	Fields map[string]*Column

	db       *DB
	settings Settings
	selected []*Column // the columns that are read
	items    template
	then     []template
}

// Rows finds the settings' columns in a table. Its errors start with the key at fault.
func (db *DB) Rows(ctx context.Context, settings Settings, table string) (*Rows, error) {
	t, err := db.Table(ctx, table)
	if err != nil {
		return nil, err
	}
	r := &Rows{Table: t, Fields: map[string]*Column{}, db: db, settings: settings}
	finder := columnFinder{Rows: r}
	finder.findFields()
	finder.findClosedColumns()
	r.items, err = finder.parse(ctx, "items", settings.Items)
	if err != nil {
		return nil, err
	}
	for i, query := range settings.Close.Then {
		then, err := finder.parse(ctx, thenKey(i), query)
		if err != nil {
			return nil, err
		}
		r.then = append(r.then, then)
	}
	finder.findRequestColumns()
	if len(finder.problems) > 0 {
		return nil, errors.Join(finder.problems...)
	}
	return r, nil
}

func thenKey(i int) string { return fmt.Sprintf("close.then[%d]", i) }

// columnFinder fills a Rows, and gathers all that is wrong with its settings.
type columnFinder struct {
	*Rows
	problems []error
}

// report leaves out a problem that repeats the one before it.
func (f *columnFinder) report(format string, args ...any) {
	problem := fmt.Errorf(format, args...)
	if len(f.problems) == 0 || f.problems[len(f.problems)-1].Error() != problem.Error() {
		f.problems = append(f.problems, problem)
	}
}

// require has a column read with each row. If it is nil, the setting at key named one that is missing.
func (f *columnFinder) require(key, name string, c *Column) {
	if c == nil {
		f.report("%s: %s has no column %q", key, f.Name, name)
	} else if !slices.Contains(f.selected, c) {
		f.selected = append(f.selected, c)
	}
}

func (f *columnFinder) requireZone(key string, c *Column) {
	if c != nil && c.Kind == WallTime && f.settings.Zone == nil {
		f.report("time_zone: is required, since %s, the column %s, has no zone", key, c.Name)
	}
}

func (f *columnFinder) findFields() {
	for _, field := range slices.Sorted(maps.Keys(f.settings.Columns)) {
		name := f.settings.Columns[field]
		c := f.Column(name)
		isExpression := c == nil && field != "status" && strings.ContainsAny(name, "'( ")
		if isExpression {
			c = &Column{Name: name, sql: "(" + name + ")"}
		}
		f.Fields[field] = c
		f.require("columns."+field, name, c)
		if field == "since" || field == "deadline" || field == "occurred_at" {
			f.requireZone("columns."+field, c)
		}
	}
	f.Status = f.Fields["status"]
	f.Since = cmp.Or(f.Fields["since"], f.Fields["occurred_at"])
	f.Key = cmp.Or(f.Column(f.Primary), f.Fields["order_id"])
	f.require("columns.order_id", f.settings.Columns["order_id"], f.Key)
}

func (f *columnFinder) findClosedColumns() {
	for _, name := range f.settings.Close.Stamp {
		f.require("close.stamp", name, f.Column(name))
		f.requireZone("close.stamp", f.Column(name))
	}
	for _, name := range slices.Sorted(maps.Keys(f.settings.Close.Set)) {
		f.require("close.set", name, f.Column(name))
	}
}

func (f *columnFinder) findRequestColumns() {
	request := f.settings.Request
	if request == nil {
		return
	}
	for _, name := range request.URLColumns {
		f.require("close.request", name, f.Column(name))
	}
	for _, name := range request.BodyColumns {
		if f.Column(name) != nil {
			f.require("close.request", name, f.Column(name))
		}
	}
}

// parse finds the column of each :name in a statement. In a table that has no column id, :id is the key.
func (f *columnFinder) parse(ctx context.Context, key, query string) (template, error) {
	t, err := f.db.parseTemplate(ctx, query)
	if err != nil {
		return template{}, err
	}
	for i, p := range t.parameters {
		source := f.Column(p.name)
		if source == nil && p.name == "id" {
			source = f.Key
		}
		f.require(key, p.name, source)
		t.parameters[i].source = source
	}
	return t, nil
}
