package postgres

import (
	"context"
	"strings"
	"unicode"

	"github.com/lapse/lapse/pkg/internal/api"
)

// Spellings lists the stored ids that differ from one that a person typed only in
// letter case or a leading "#".
//
// It walks the column's own index a character at a time, and follows only the
// beginnings that some id has. An index on lower(id) would slow every write.
func (store OrderStore) Spellings(ctx context.Context, column api.IDColumn, typed string) (ids []string, err error) {
	var given, lower, upper []string
	for _, r := range strings.TrimSpace(strings.TrimPrefix(typed, "#")) {
		given = append(given, string(r))
		lower = append(lower, string(unicode.ToLower(r)))
		upper = append(upper, string(unicode.ToUpper(r)))
	}
	c := string(column)
	first := `(SELECT ` + c + ` FROM orders WHERE ` + c + ` >= next.start ORDER BY ` + c + ` LIMIT 1)`
	err = store.db.InTx(ctx, func(tx *Tx) error {
		return tx.conn.SelectContext(ctx, &ids, `WITH RECURSIVE walk(start, n) AS (
				VALUES ('' COLLATE "C", 0), ('#', 0)
				UNION
				SELECT next.start, n + 1 FROM walk, LATERAL (
					SELECT DISTINCT walk.start || letter AS start
					FROM unnest(ARRAY[($1::text[])[n + 1], ($2::text[])[n + 1], ($3::text[])[n + 1]]) letter) next
				WHERE n < $4 AND starts_with(`+first+`, next.start))
			SELECT start FROM walk next WHERE n = $4 AND start = `+first+` LIMIT 100`,
			stringArray(given), stringArray(lower), stringArray(upper), len(given))
	})
	return ids, doing("searching for an id", err)
}
