package postgres

import (
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/dev/testenv"
)

const insertDue = `INSERT INTO orders
		(id, flow, status, version, last_seq, created_at, deadline, wake_at, details, state)
	SELECT 'o-' || n, 'purchase', 'WAIT_PAY', 1, 1, now(), now(), now(), '{}', '{}' FROM generate_series`

func migrated(t *testing.T, url string) *DB {
	t.Helper()
	db := openForTest(t, url)
	if _, err := db.Migrate(t.Context()); err != nil {
		t.Fatal(err)
	}
	return db
}

func mustExec(t *testing.T, db *DB, statements string) {
	t.Helper()
	if _, err := db.pool.ExecContext(t.Context(), statements); err != nil {
		t.Fatal(err)
	}
}

// cancelOne claims an order, locks it by id and writes it. It gives how much that
// adds to the result of a query.
func cancelOne(t *testing.T, db *DB, query string) (result int, err error) {
	t.Helper()
	ctx := t.Context()
	err = db.InBatch(ctx, func(tx *Tx) error {
		var before int
		if err := tx.conn.GetContext(ctx, &before, query); err != nil {
			return err
		}
		claim := Claim{Scope: Scope{Flows: []string{"purchase"}}, DueBy: time.Now().Add(time.Hour), Limit: 1}
		due, err := tx.ClaimDue(ctx, claim)
		if err != nil {
			return err
		} else if len(due.Orders) != 1 {
			t.Fatalf("claimed %d orders", len(due.Orders))
		}
		o := due.Orders[0]
		if _, err := tx.LockOrders(ctx, []string{o.ID}); err != nil {
			return err
		}
		write := &OrderWrite{Order: o, WasStatus: o.Status, WasVersion: o.Version}
		o.Status = "CANCELLED"
		o.WakeAt = time.Time{}
		if err := tx.Write(ctx, &Batch{Changed: []*OrderWrite{write}}); err != nil {
			return err
		}
		err = tx.conn.GetContext(ctx, &result, query)
		result -= before
		return err
	})
	return result, err
}

func TestKeptPlans(t *testing.T) {
	t.Parallel()
	// A server that was given might be behind a proxy.
	url := testenv.PrivatePostgres(t, testenv.PostgresOptions{}).URL()
	db := migrated(t, url)
	mustExec(t, db, insertDue+`(1, 3) n; ANALYZE orders`)
	const prepared = `SELECT count(*) FROM pg_prepared_statements`

	t.Run("none is left in a session that a pooler may share", func(t *testing.T) {
		_, indirect := testenv.Through(t, url)
		if added, err := cancelOne(t, migrated(t, indirect), prepared); err != nil || added != 0 {
			t.Errorf("%d statements were prepared: %v", added, err)
		}
	})
	t.Run("a direct connection prepares each statement once", func(t *testing.T) {
		for _, want := range []int{3, 0} {
			if added, err := cancelOne(t, db, prepared); err != nil || added != want {
				t.Errorf("%d statements were prepared, want %d: %v", added, want, err)
			}
		}
	})
	t.Run("one made for a tiny table does not read a large one through", func(t *testing.T) {
		mustExec(t, db, insertDue+`(4, 20000) n`)
		read, err := cancelOne(t, db,
			`SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relname LIKE 'orders%'`)
		if err != nil || read == 0 || read > 20 {
			t.Errorf("one order took %d rows to find: %v", read, err)
		}
	})
	t.Run("a migration that changes a column costs one retry and no attempt", func(t *testing.T) {
		mustExec(t, db, `ALTER TABLE orders ALTER version TYPE bigint`)
		if _, err := cancelOne(t, db, prepared); err == nil || Classify(err) != Outage {
			t.Errorf("got %v, want an outage", err)
		}
		if _, err := cancelOne(t, db, prepared); err != nil {
			t.Errorf("the retry: %v", err)
		}
	})
}
