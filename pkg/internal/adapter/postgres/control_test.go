package postgres

import (
	"testing"

	"github.com/lapse/lapse/pkg/internal/dev/testenv"
)

// The planner multiplies the cost of each subquery by the rows that it expects. See controlRow.
func TestThePlannerExpectsOneRowOfSharedStateWithoutStatistics(t *testing.T) {
	t.Parallel()
	db := migrated(t, testenv.Database(t))
	plan, text := explain(t, db, selectNextWake, 0, stringArray([]string{"purchase"}))
	if got := plan.Expected; got != 1 {
		t.Errorf("it expects %v rows:\n%s", got, text)
	}
}
