package postgres

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/lapse/lapse/pkg/internal/scalar"
)

// conditions collects a WHERE clause, with "?" for each argument.
type conditions struct {
	clauses []string
	args    []any
}

func (c *conditions) addIf(wanted bool, clause string, args ...any) {
	if wanted {
		c.clauses = append(c.clauses, clause)
		c.args = append(c.args, args...)
	}
}

func (c *conditions) sql() string {
	return strings.Join(append([]string{"true"}, c.clauses...), " AND ")
}

func rebind(query string) string { return sqlx.Rebind(sqlx.DOLLAR, query) }

// micros passes a duration to SQL, where it is multiplied by a microsecond.
func micros(d time.Duration) int64 { return d.Microseconds() }

// stamp reads a nullable timestamptz into a time in UTC, with zero for NULL.
type stamp struct{ to *time.Time }

func (s stamp) Scan(value any) error {
	t, _ := value.(time.Time)
	*s.to = scalar.Writable(t.UTC())
	return nil
}

func nullTime(t time.Time) sql.NullTime { return sql.NullTime{Time: t, Valid: !t.IsZero()} }

// each runs a query and calls scan for every row.
func each(ctx context.Context, q sqlx.QueryerContext, scan func(*sql.Rows) error, query string, args ...any) error {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// affected runs a statement and counts the rows that it changed.
func affected(ctx context.Context, e sqlx.ExecerContext, query string, args ...any) (int, error) {
	result, err := e.ExecContext(ctx, query, args...)
	if err != nil {
		return 0, err
	}
	n, err := result.RowsAffected()
	return int(n), err
}

// present turns "no rows" from an error into an answer.
func present(err error) (bool, error) {
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}

// counts reads rows of a key and a number into a map.
func (tx *Tx) counts(ctx context.Context, query string, args ...any) (map[string]int, error) {
	counts := map[string]int{}
	return counts, each(ctx, tx.conn, func(rows *sql.Rows) error {
		var (
			key string
			n   int
		)
		err := rows.Scan(&key, &n)
		counts[key] = n
		return err
	}, query, args...)
}
