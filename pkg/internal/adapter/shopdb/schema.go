package shopdb

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Kind is what a column holds.
type Kind int

// The kinds. Text stands for all that needs no care.
const (
	Text Kind = iota
	Integer
	Decimal
	Boolean
	Binary
	WallTime // a time with no zone
	Instant  // a time that knows its zone
)

// Column is a column of a table, or an expression over its columns.
type Column struct {
	Name, Type, Comment string
	Kind                Kind

	sql string
}

// Table is a table as the catalogue describes it.
type Table struct {
	Name    string
	Columns []*Column
	// Indexes has each index's columns. Primary is "" unless that key has one column.
	Indexes [][]string
	Primary string
	// Transactional is false for a view, and for an engine such as MyISAM.
	Transactional bool

	sql string
}

var kinds = []struct {
	types *regexp.Regexp
	kind  Kind
}{
	{regexp.MustCompile(`^(boolean|bit\(1\))$`), Boolean},
	{regexp.MustCompile(`^((tiny|small|medium|big)?int|integer)\b`), Integer},
	{regexp.MustCompile(`^(decimal|numeric)\b`), Decimal},
	{regexp.MustCompile(`^((var)?binary|bytea)\b`), Binary},
	{regexp.MustCompile(`^(datetime|timestamp.* without time zone$)`), WallTime},
	{regexp.MustCompile(`^timestamp`), Instant},
}

func kindOf(columnType string) Kind {
	for _, k := range kinds {
		if k.types.MatchString(columnType) {
			return k.kind
		}
	}
	return Text
}

func (db *DB) quote(name string) string {
	q := db.either("`", `"`)
	return q + strings.ReplaceAll(name, q, q+q) + q
}

// TableNames lists the tables that the connection sees by their bare names.
func (db *DB) TableNames(ctx context.Context) ([]string, error) {
	rows, err := db.strings(ctx, db.either(
		`SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE() AND table_type = 'BASE TABLE' ORDER BY 1`,
		`SELECT relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind IN ('r', 'p') AND NOT relispartition
			AND pg_table_is_visible(c.oid) AND nspname <> 'pg_catalog' ORDER BY 1`))
	return slices.Concat(rows...), err
}

// Table reads the catalogue. The name may have its schema and a dot before it.
func (db *DB) Table(ctx context.Context, name string) (*Table, error) {
	t := &Table{Name: name, sql: db.quote(name)}
	schema, bare, qualified := strings.Cut(name, ".")
	if qualified {
		t.sql = db.quote(schema) + "." + db.quote(bare)
	} else {
		schema, bare = "", name
	}
	const mine = ` table_schema = coalesce(nullif(?, ''), DATABASE()) AND table_name = ?`
	args := []any{schema, bare}
	if !db.mysql {
		args = []any{t.sql}
	}
	columns, err := db.strings(ctx, db.either(
		`SELECT column_name, column_type, column_comment, (SELECT e.transactions FROM information_schema.tables t
				JOIN information_schema.engines e USING (engine) WHERE t.table_schema = c.table_schema AND t.table_name = c.table_name LIMIT 1)
			FROM information_schema.columns c WHERE`+mine+` ORDER BY ordinal_position`,
		`SELECT attname, format_type(coalesce(nullif(typbasetype, 0), atttypid), -1), col_description(attrelid, attnum), CASE WHEN relkind IN ('r', 'p') THEN 'YES' END
			FROM pg_attribute JOIN pg_class c ON c.oid = attrelid JOIN pg_type t ON t.oid = atttypid
			WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum`), args...)
	if err != nil {
		return nil, err
	} else if len(columns) == 0 {
		return nil, fmt.Errorf("table: there is no table %s, or this user may not read it", name)
	}
	for _, c := range columns {
		column := &Column{Name: c[0], Type: c[1], Comment: c[2], Kind: kindOf(c[1]), sql: db.quote(c[0])}
		t.Columns, t.Transactional = append(t.Columns, column), c[3] == "YES"
	}
	parts, err := db.strings(ctx, db.either(
		`SELECT index_name, column_name FROM information_schema.statistics WHERE`+mine+` ORDER BY index_name, seq_in_index`,
		`SELECT CASE WHEN indisprimary THEN 'PRIMARY' ELSE indexrelid::text END, attname
			FROM pg_index CROSS JOIN unnest(indkey::int2[]) WITH ORDINALITY k(num, place) LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = num
			WHERE indrelid = to_regclass($1) AND indisvalid AND indpred IS NULL ORDER BY 1, place`), args...)
	indexes := map[string][]string{}
	for _, part := range parts {
		indexes[part[0]] = append(indexes[part[0]], part[1])
	}
	if primary := indexes["PRIMARY"]; len(primary) == 1 {
		t.Primary = primary[0]
	}
	for _, index := range indexes {
		if db.mysql { // InnoDB ends every index with the primary key
			index = append(index, t.Primary)
		}
		t.Indexes = append(t.Indexes, index)
	}
	return t, err
}

// Column finds a column, in another letter case if need be. It gives nil if there is none.
func (t *Table) Column(name string) *Column {
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		if i := slices.IndexFunc(t.Columns, func(c *Column) bool { return same(c.Name, name) }); i >= 0 {
			return t.Columns[i]
		}
	}
	return nil
}

// HasIndex reports whether an index begins with the columns.
func (t *Table) HasIndex(columns ...*Column) bool {
	return slices.ContainsFunc(t.Indexes, func(index []string) bool {
		return len(index) >= len(columns) && slices.EqualFunc(index[:len(columns)], columns, func(name string, c *Column) bool { return name == c.Name })
	})
}

// ReadOnly reports whether the server is a replica, or otherwise takes no writes.
func (db *DB) ReadOnly(ctx context.Context) (bool, error) {
	rows, err := db.strings(ctx, db.either(`SELECT concat(@@read_only)`, `SELECT current_setting('transaction_read_only')`))
	return err == nil && !strings.EqualFold(rows[0][0], "off") && rows[0][0] != "0", err
}

// withoutTransactions lists the tables on which a rollback does nothing.
func (db *DB) withoutTransactions(ctx context.Context) ([]string, error) {
	if !db.mysql {
		return nil, nil
	}
	rows, err := db.strings(ctx, `SELECT table_name FROM information_schema.tables JOIN information_schema.engines e USING (engine)
		WHERE table_schema = DATABASE() AND e.transactions <> 'YES'`)
	return slices.Concat(rows...), err
}

// SQL is the column's name, quoted.
func (c *Column) SQL() string { return c.sql }
