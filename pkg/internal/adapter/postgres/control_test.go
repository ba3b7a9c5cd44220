package postgres

import (
	"encoding/json"
	"testing"

	"github.com/lapse/lapse/pkg/internal/dev/testenv"
)

// The planner multiplies the cost of each subquery by the rows that it expects. See controlRow.
func TestThePlannerExpectsOneRowOfSharedStateWithoutStatistics(t *testing.T) {
	t.Parallel()
	db := migrated(t, testenv.Database(t))
	var (
		text  []byte
		plans []struct{ Plan planNode }
	)
	query := `EXPLAIN (FORMAT JSON) ` + selectNextWake
	if err := db.pool.GetContext(t.Context(), &text, query, 0, stringArray([]string{"purchase"})); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(text, &plans); err != nil {
		t.Fatal(err)
	}
	if got := plans[0].Plan.Expected; got != 1 {
		t.Errorf("it expects %v rows:\n%s", got, text)
	}
}
