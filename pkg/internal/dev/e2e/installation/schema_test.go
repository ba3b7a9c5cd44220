package installation

import (
	"fmt"
	"testing"

	"github.com/lib/pq"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
)

func TestInstallationsShareADatabaseWithAnApplication(t *testing.T) {
	t.Parallel()
	shared := rig.New(t, rig.NoBroker)
	shared.Exec(`CREATE TABLE orders (id text, note text); INSERT INTO orders VALUES ('o', 'the shop''s own')`)
	pooler, err := testenv.StartPgBouncer(t.Context(), shared.DatabaseURL)
	rig.Must(t, err)
	t.Cleanup(func() { _ = pooler.Close() })

	// Two go through one pooler, whose sessions they take turns at.
	schemas := map[string]string{"direct": shared.DatabaseURL, "pooled": pooler.URL(), "pooled_too": pooler.URL()}
	t.Run("each", func(t *testing.T) {
		for schema, url := range schemas {
			t.Run(schema, func(t *testing.T) {
				t.Parallel()
				r := rig.On(t, url, shared.Broker, rig.NoBroker, rig.Env{"LAPSE_DATABASE_SCHEMA": schema})
				r.StartAPI()
				r.StartConsumer()
				r.Create(fmt.Sprintf(`{"id":"o","flow":"purchase","timeout":"200ms","customer_id":%q}`, schema))
				rig.Equal(t, "the order's owner", r.AwaitStatus("o", "CANCELLED").CustomerID, schema)
				r.MustRun(nil, "reconcile")
			})
		}
	})
	for schema := range schemas {
		rig.Equal(t, "orders in "+schema, shared.Count(`SELECT count(*) FROM `+pq.QuoteIdentifier(schema)+`.orders`), 1)
	}
	rig.Equal(t, "the application's tables", shared.Count(`SELECT count(*) FROM pg_tables
		WHERE schemaname = 'public'`), 1)
	rig.Equal(t, "its rows", shared.Count(`SELECT count(*) FROM orders WHERE note = 'the shop''s own'`), 1)
}
