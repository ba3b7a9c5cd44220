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
	// against is the column that it is compared with, or nil if there is no telling.
	against *Column
}

// A :name is a parameter, but not in a string, a quoted name, a comment or a cast.
var (
	mysqlToken    = regexp.MustCompile(`(?s)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|` + "`[^`]*`" + `|(?:-- |#)[^\n]*|/\*.*?\*/|:[\pL_][\pL\d_]*`)
	postgresToken = regexp.MustCompile(`(?s)'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/|::+\w*|:[\pL_][\pL\d_]*`)
)

// parse cuts a statement, and finds the column that each parameter is compared with.
func (db *DB) parse(ctx context.Context, query string) (template, error) {
	tokens := postgresToken
	if db.mysql {
		tokens = mysqlToken
	}
	query = strings.TrimRight(query, "; \n")
	columns, err := db.columnsIn(ctx, query)
	if err != nil {
		return template{}, err
	}
	var t template
	cut := 0
	for _, span := range tokens.FindAllStringIndex(query, -1) {
		start, end := span[0], span[1]
		if query[start] != ':' || query[start+1] == ':' {
			continue
		}
		t.texts = append(t.texts, query[cut:start])
		t.parameters = append(t.parameters, parameter{
			name:    query[start+1 : end],
			against: columns[strings.ToLower(comparedWith(query[:start], query[end:]))],
		})
		cut = end
	}
	t.texts = append(t.texts, query[cut:])
	return t, nil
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
)

// comparedWith names the column on the other side of a comparison, given the SQL
// before and after a parameter. It gives "" if the parameter is in none.
func comparedWith(before, after string) string {
	if found := columnBefore.FindStringSubmatch(before); found != nil && !arithmetic.MatchString(after) {
		return found[1]
	}
	if found := columnAfter.FindStringSubmatch(after); found != nil {
		return found[1]
	}
	return ""
}

var word = regexp.MustCompile(`[\pL\d_$]+`)

// columnsIn gives, by name in lower case, the columns of the MySQL tables that a
// statement mentions. A name that has two kinds among them gives nil.
func (db *DB) columnsIn(ctx context.Context, query string) (map[string]*Column, error) {
	if !db.mysql || query == "" { // PostgreSQL refuses to compare a number with a text
		return nil, nil
	}
	rows, err := db.strings(ctx, `SELECT lower(column_name), column_type FROM information_schema.columns
		WHERE table_schema = DATABASE() AND find_in_set(lower(table_name), ?)`,
		strings.ToLower(strings.Join(word.FindAllString(query, -1), ",")))
	columns := map[string]*Column{}
	for _, row := range rows {
		c := &Column{Name: row[0], Type: row[1], Kind: kindOf(row[1])}
		if other, seen := columns[c.Name]; seen && (other == nil || other.Kind != c.Kind) {
			c = nil
		}
		columns[row[0]] = c
	}
	return columns, err
}

// fill binds a row's values into the statement.
func (t template) fill(db *DB, row Row) (string, []any) {
	s := &statement{DB: db}
	query := t.texts[0]
	for i, p := range t.parameters {
		query += s.bindParameter(p, row.Value(p.source)) + t.texts[i+1]
	}
	return query, s.args
}

var (
	wholeNumber = regexp.MustCompile(`^-?\d+$`)
	textType    = regexp.MustCompile(`^(var)?(char|binary)\b|text$`)
)

// exactDigits is how many digits a double always keeps.
const exactDigits = 15

// bindParameter gives a whole number the type of the column that it is compared with.
// MySQL compares a number with a text as two doubles, so a long id would match its
// neighbours too.
func (s *statement) bindParameter(p parameter, value *string) string {
	inDigits := p.source.Kind == Integer || p.source.Kind == Decimal || p.source.Kind == Text
	if !s.mysql || !inDigits || !wholeNumber.MatchString(text(value)) {
		return s.bind(p.source, value)
	}
	asText := &Column{Kind: Text}
	switch {
	case p.against == nil && len(*value) > exactDigits:
		// A bare parameter takes its type from its place, which is right in a plain comparison.
		return s.bind(asText, value)
	case p.against == nil:
		return s.bind(p.source, value)
	case textType.MatchString(p.against.Type):
		return "concat(" + s.bind(asText, value) + ")"
	case p.against.Kind == Integer || p.against.Kind == Decimal:
		return s.bind(p.against, value)
	}
	return s.bind(p.source, value)
}
