package postgres

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/order/expiry"
)

// planNode is a node of EXPLAIN's output.
type planNode struct {
	Relation string  `json:"Relation Name"`
	Expected float64 `json:"Plan Rows"`
	Rows     float64 `json:"Actual Rows"`
	Filtered float64 `json:"Rows Removed by Filter"`
	Loops    float64 `json:"Actual Loops"`
	Plans    []planNode
}

func (n planNode) rowsRead(table string) (rows float64) {
	if n.Relation == table {
		rows = (n.Rows + n.Filtered) * n.Loops
	}
	for _, child := range n.Plans {
		rows += child.rowsRead(table)
	}
	return rows
}

// explain runs a query, and gives its plan both decoded and as text.
func explain(t *testing.T, db *DB, query string, args ...any) (plan planNode, text []byte) {
	t.Helper()
	if err := db.pool.GetContext(t.Context(), &text, `EXPLAIN (ANALYZE, FORMAT JSON) `+query, args...); err != nil {
		t.Fatal(err)
	}
	var plans []struct{ Plan planNode }
	if err := json.Unmarshal(text, &plans); err != nil {
		t.Fatal(err)
	}
	return plans[0].Plan, text
}

func TestLookingForWorkReadsNoOtherPartysSteps(t *testing.T) {
	t.Parallel()
	db := migrated(t, testenv.Database(t))
	mustExec(t, db, `INSERT INTO orders (id, flow, status, version, last_seq, created_at, details, state)
			SELECT n, 'purchase', 'WAIT_PAY', 1, 1, now(), '{}', '{}' FROM generate_series(1, 50000) n;
		INSERT INTO steps SELECT id, 'provider busy', 1, flow, 1, now() - interval '1h' FROM orders`)
	for _, statistics := range []string{`SELECT`, `ANALYZE steps`} {
		mustExec(t, db, statistics)
		for name, want := range map[string]float64{"idle": 0, "busy": 1} {
			claim := StepClaim{
				Party:       expiry.Party{Kind: expiry.Provider, Name: name},
				Flows:       []string{"purchase"},
				Limit:       1,
				RepeatLimit: 1,
			}
			plan, text := explain(t, db, `SELECT EXISTS (`+dueSteps("")+`)`, claim.arguments(time.Now())...)
			// EXPLAIN rounds the rows of each loop.
			if got := plan.rowsRead("steps"); got > 2*want {
				t.Errorf("after %s, the %s provider read %v steps:\n%s", statistics, name, got, text)
			}
		}
	}
}

func TestAWriteThatDropsAGuardedOrdersEndingIsRefusedAsBusy(t *testing.T) {
	t.Parallel()
	db := migrated(t, testenv.Database(t))
	mustExec(t, db, `INSERT INTO orders (id, flow, status, version, last_seq, created_at, details, state, guarded)
		SELECT g, 'purchase', 'WAIT_PAY', 1, 1, now(), '{}', '{"ending":{}}', g FROM unnest('{t,f}'::bool[]) g`)
	mustExec(t, db, `UPDATE orders SET state = '{}' WHERE NOT guarded`)
	_, err := db.pool.ExecContext(t.Context(), `UPDATE orders SET state = '{}' WHERE guarded`)
	if err == nil || Classify(err) != Busy {
		t.Errorf("got %v, want what a locked row gives", err)
	}
}
