package shopdb

import (
	"context"
	"regexp"
	"strings"
)

// template is one of the user's statements, cut at its :name parameters.
type template struct {
	texts      []string // one more than there are parameters
	parameters []parameter
}

// parameter is one use of a :name.
type parameter struct {
	name string
	// source is the column of the watched row that gives its value.
	source *Column
	// comparedWith is the column on the other side of a comparison, or nil if none is known.
	comparedWith *Column
}

// parseTemplate cuts a statement, and finds the column that each parameter is compared with.
// The caller sets each parameter's source.
func (db *DB) parseTemplate(ctx context.Context, query string) (template, error) {
	query = strings.TrimRight(query, "; \n")
	columns, err := db.columnsOfTablesIn(ctx, query)
	if err != nil {
		return template{}, err
	}
	var t template
	textStart := 0
	for _, span := range db.dialect.syntax().tokens.FindAllStringIndex(query, -1) {
		start := span[0]
		end := span[1]
		isParameter := query[start] == ':' && query[start+1] != ':'
		if !isParameter {
			continue
		}
		compared := comparedColumnName(query[:start], query[end:])
		t.texts = append(t.texts, query[textStart:start])
		t.parameters = append(t.parameters, parameter{
			name:         query[start+1 : end],
			comparedWith: columns[strings.ToLower(compared)],
		})
		textStart = end
	}
	t.texts = append(t.texts, query[textStart:])
	return t, nil
}

// fill binds a row's values into the statement.
func (t template) fill(db *DB, row Row) (string, []any) {
	args := db.newArguments()
	query := t.texts[0]
	for i, p := range t.parameters {
		query += args.bindParameter(p, row.Value(p.source)) + t.texts[i+1]
	}
	return query, args.values
}

const (
	columnName = "`?([\\pL\\d_$]+)`?"
	comparison = `\s*(?:<=>|[<>!]?=|<>|<|>)\s*`
)

var (
	// As in "order_no = ", "order_no IN (1, " and "order_no = COALESCE(".
	columnBefore = regexp.MustCompile(`(?i)` + columnName +
		`(?:` + comparison + `|\s+(?:NOT\s+)?IN\s*\((?:[^()]*,|\s*SELECT)?\s*)(?:(?:COALESCE|IFNULL)\s*\(\s*)?$`)
	// As in " = c.order_no".
	columnAfter = regexp.MustCompile(`^` + comparison + `(?:[^\s.]+\.)*` + columnName)
	arithmetic  = regexp.MustCompile(`^\s*[-+*/%]`)
	word        = regexp.MustCompile(`[\pL\d_$]+`)
)

// comparedColumnName names the column on the other side of a comparison, given the SQL
// before and after a parameter. It gives "" if the parameter is in no comparison.
func comparedColumnName(before, after string) string {
	found := columnBefore.FindStringSubmatch(before)
	if found != nil && !arithmetic.MatchString(after) {
		return found[1]
	}
	found = columnAfter.FindStringSubmatch(after)
	if found != nil {
		return found[1]
	}
	return ""
}

// columnsOfTablesIn gives, by name in lower case, the columns of the tables that a
// statement mentions. A name that has two kinds among them gives nil.
func (db *DB) columnsOfTablesIn(ctx context.Context, query string) (map[string]*Column, error) {
	catalogue := db.dialect.catalogue()
	if catalogue.comparedColumns == "" || query == "" {
		return nil, nil
	}
	words := strings.ToLower(strings.Join(word.FindAllString(query, -1), ","))
	rows, err := db.queryStrings(ctx, catalogue.comparedColumns, words)
	if err != nil {
		return nil, err
	}
	columns := map[string]*Column{}
	for _, row := range rows {
		c := &Column{Name: row[0], Type: row[1], Kind: catalogue.kindOf(row[1])}
		other, seen := columns[c.Name]
		if seen && (other == nil || other.Kind != c.Kind) {
			columns[c.Name] = nil
		} else {
			columns[c.Name] = c
		}
	}
	return columns, nil
}
