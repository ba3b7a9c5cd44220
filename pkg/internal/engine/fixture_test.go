package engine

import (
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"go.uber.org/zap"

	"github.com/lapse/lapse/configs"
	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/metrics"
	"github.com/lapse/lapse/pkg/internal/order"
)

// fixture is an engine on a database of its own, and a way round it.
type fixture struct {
	*Engine
	t   *testing.T
	sql *sqlx.DB
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	url := testenv.Database(t)
	db, err := postgres.Open(postgres.Options{URL: url, MaxConnections: 4, Timeout: time.Minute})
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	_, err = db.Migrate(t.Context())
	must(t, err)
	source, err := configs.Flows.ReadFile("flows/purchase.yaml")
	must(t, err)
	flows, err := order.LoadFlows([]order.FlowFile{{Path: "purchase.yaml", Source: source}}, nil)
	must(t, err)
	f := &fixture{
		New(db, Options{Rules: order.Rules{Flows: flows}, Horizon: time.Hour}, metrics.New(), zap.NewNop()),
		t,
		sqlx.MustOpen("postgres", url),
	}
	t.Cleanup(func() { _ = f.sql.Close() })
	return f
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f *fixture) exec(statements string) {
	f.t.Helper()
	_, err := f.sql.ExecContext(f.t.Context(), statements)
	must(f.t, err)
}

func (f *fixture) text(query string) (text string) {
	f.t.Helper()
	must(f.t, f.sql.GetContext(f.t.Context(), &text, query))
	return text
}

func (f *fixture) mustApply(inputs ...order.Input) {
	f.t.Helper()
	for _, result := range f.Apply(f.t.Context(), inputs) {
		must(f.t, result.Err)
	}
}

func (f *fixture) wantOrders(want string) {
	f.t.Helper()
	if got := f.text(`SELECT string_agg(id || '=' || status, ' ' ORDER BY id) FROM orders`); got != want {
		f.t.Errorf("orders are %s, want %s", got, want)
	}
}

func create(id string) order.Input {
	return order.Input{
		OrderID: id, Source: order.FromAPI,
		Op: order.Create{Flow: "purchase", Details: order.Details{Items: []order.Item{{SKU: "A1", Quantity: 1}}}},
	}
}

func act(id, action string) order.Input {
	return order.Input{OrderID: id, Op: order.Action{Name: action}, Source: order.FromAPI}
}
