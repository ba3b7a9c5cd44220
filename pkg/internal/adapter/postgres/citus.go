package postgres

import (
	"context"
	"strings"
)

// writeNothing changes no row, but is handled as a write. Under Citus it reaches the node that has the
// tables.
const writeNothing = `UPDATE control SET one = true WHERE NOT one`

// forCitus starts a writing transaction in the way that Citus needs, and returns the statement
// that is left to run. Other statements, and all on plain PostgreSQL, are returned unchanged.
//
//   - The settings must reach the worker. Citus sends it the whole text that they came in, so they
//     are sent apart from the BEGIN.
//   - The transaction must write before it locks. The move of a schema waits for writers only, so
//     row locks taken before the first write would stay on the old worker.
//   - Generic plans are turned off, since Citus can plan only with the parameters' values.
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

// later is SQL that adds an interval to a time, in UTC. In an UPDATE, Citus allows no column in an
// expression that depends on the session's time zone.
func later(at, by string) string {
	return "timezone('UTC', timezone('UTC', " + at + ") + (" + by + "))"
}
