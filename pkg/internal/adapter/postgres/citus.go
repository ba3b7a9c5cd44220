package postgres

import (
	"context"
	"strings"
)

// writeNothing goes as far as a write does, also to the node that has the tables.
const writeNothing = `UPDATE control SET one = true WHERE NOT one`

// forCitus starts a writing transaction as it must start there, and returns what is left
// to run. Its settings must reach the worker, which is sent the whole text that they came
// in. And it must write first: Citus makes the move of a schema wait for writers only, so
// row locks taken before would stay on the old worker. It can plan only with the values.
func (c *conn) forCitus(ctx context.Context, statement string) (string, error) {
	if !strings.HasPrefix(statement, begin) {
		return statement, nil
	}
	if c.citus == nil {
		result, err := c.pqConn.ExecContext(ctx, `SELECT FROM pg_extension WHERE extname = 'citus'`, nil)
		if err != nil {
			return "", err
		}
		found, _ := result.RowsAffected() // lib/pq always knows
		c.citus = new(found > 0)
	}
	if !*c.citus {
		return statement, nil
	}
	start, settings, _ := strings.Cut(statement, ";")
	for _, step := range []string{
		start + "; SET LOCAL citus.propagate_set_commands = 'local'",
		settings + "; SET LOCAL plan_cache_mode = force_custom_plan",
	} {
		if _, err := c.pqConn.ExecContext(ctx, step, nil); err != nil {
			return "", err
		}
	}
	return writeNothing, nil
}

// insertFrom is INSERT INTO … SELECT … ON CONFLICT, for a query that reads a table.
// Citus 14 crashes on the plain form, or sends its worker broken SQL.
func insertFrom(into, query, onConflict string) string {
	return "WITH source AS MATERIALIZED (" + query + "), inserted AS (INSERT INTO " + into +
		" SELECT * FROM source ON CONFLICT " + onConflict + " RETURNING 1) SELECT FROM inserted"
}

// later adds an interval to a time with no regard to the session's zone, without
// which Citus allows no column in it in an UPDATE.
func later(at, by string) string {
	return "timezone('UTC', timezone('UTC', " + at + ") + (" + by + "))"
}
