package shopdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// FitForLive says why rows could not be closed here safely.
func (r *Rows) FitForLive(ctx context.Context) error {
	switch readOnly, err := r.db.ReadOnly(ctx); {
	case err != nil || readOnly:
		return cmp.Or(err, errors.New("url: the server is read-only, as a replica is; live needs the primary"))
	case r.settings.Close.Request.URL != "":
		return nil
	case !r.Transactional:
		return fmt.Errorf("table: %s is a view, or has no transactions; live needs a table that can lock a row, such as InnoDB's", r.Name)
	case !r.HasIndex(r.Key):
		return fmt.Errorf("table: %s has no index on %s, so closing one row would lock them all", r.Name, r.Key.Name)
	}
	names, err := r.db.withoutTransactions(ctx)
	for i, then := range r.settings.Close.Then {
		for _, word := range strings.FieldsFunc(then, func(c rune) bool { return c != '_' && !unicode.IsLetter(c) && !unicode.IsDigit(c) }) {
			if slices.Contains(names, word) {
				return fmt.Errorf("close.then[%d]: %s has no transactions, so a close that failed midway could not be undone", i, word)
			}
		}
	}
	return err
}

// Rehearse has the server plan each statement of a close for a row, which checks its
// names and this user's rights, and runs none.
func (r *Rows) Rehearse(ctx context.Context, row Row) (problems []error) {
	plan := func(key, query string, args []any) {
		if _, _, err := texts(ctx, r.db.pool, "EXPLAIN "+query, args...); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", key, err))
		}
	}
	if len(r.settings.Close.Set) == 0 {
		return nil
	}
	if row.values == nil { // the table has no row to lend its values
		row = Row{Key: "0", values: map[*Column]*string{}}
	}
	query, args := r.update([]Row{row}, time.Now())
	if len(row.values) == 0 {
		args[len(args)-2], args[len(args)-1] = nil, nil // its key and its status
	}
	plan("close.set", query, args)
	for i, then := range r.settings.Close.Then {
		if !strings.EqualFold(strings.Fields(then)[0], "call") { // which has no plan
			query, args := r.then[i].fill(r.db, row)
			plan(fmt.Sprintf("close.then[%d]", i), query, args)
		}
	}
	return problems
}

// IndexAdvice is the statement that makes an index, with writes going on.
func (r *Rows) IndexAdvice(columns ...*Column) string {
	var names, quoted []string
	for _, c := range columns {
		names, quoted = append(names, c.Name), append(quoted, c.sql)
	}
	return fmt.Sprintf("CREATE INDEX %s ON %s (%s);", r.db.either(r.db.quote("by_"+strings.Join(names, "_")), "CONCURRENTLY"), r.sql, strings.Join(quoted, ", "))
}

// StatusCount is how many rows have a status.
type StatusCount struct {
	Value string
	Rows  int
}

// StatusesInUse counts a column's values among a table's latest 100,000 rows.
func (db *DB) StatusesInUse(ctx context.Context, t *Table, status *Column) (counts []StatusCount, err error) {
	latest := ""
	if t.Primary != "" {
		latest = " ORDER BY " + db.quote(t.Primary) + " DESC"
	}
	rows, err := db.strings(ctx, "SELECT lapse_status, count(*) FROM (SELECT "+db.read(status)+" AS lapse_status FROM "+t.sql+latest+
		" LIMIT 100000) latest WHERE lapse_status IS NOT NULL GROUP BY 1 ORDER BY 1 LIMIT 50")
	for _, row := range rows {
		n, _ := strconv.Atoi(row[1]) // a count
		counts = append(counts, StatusCount{row[0], n})
	}
	return counts, err
}
