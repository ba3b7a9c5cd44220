package operating

import (
	"fmt"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/lapse/lapse/configs"
	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/engine"
	"github.com/lapse/lapse/pkg/internal/loop"
	"github.com/lapse/lapse/pkg/internal/metrics"
	"github.com/lapse/lapse/pkg/internal/operator"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/scalar"
	"github.com/lapse/lapse/pkg/internal/wire"
)

// Only the console offers these, so they are called as it calls them.
func TestActionsOnOneOrder(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	db, err := postgres.Open(postgres.Options{URL: testenv.Database(t), MaxConnections: 4, Timeout: rig.Patience})
	rig.Must(t, err)
	defer db.Close()
	_, err = db.Migrate(ctx)
	rig.Must(t, err)
	source, err := configs.Flows.ReadFile("flows/purchase.yaml")
	rig.Must(t, err)
	flows, err := order.LoadFlows([]order.FlowFile{{Path: "purchase.yaml", Source: source}}, nil)
	rig.Must(t, err)
	e := engine.New(db, engine.Options{Rules: order.Rules{Flows: flows}, Emitted: loop.NewNotifier()}, metrics.New(),
		zap.NewNop())
	ops := operator.New(db, e, wire.Decoder{}, true)

	read := func(id string) *order.Order {
		o, _, err := db.Orders.Get(ctx, id)
		rig.Must(t, err)
		return o
	}
	ending := func(id string) string {
		history, err := db.Orders.History(ctx, id)
		rig.Must(t, err)
		cancel := read(id).State.Cancel
		return fmt.Sprintf("%s by %s %q", cancel.Type, history[len(history)-1].Source, cancel.Reason)
	}
	for _, id := range []string{"slow", "fraud"} {
		rig.Must(t, e.Apply(ctx, []order.Input{
			{Op: order.Create{Flow: "purchase"}, OrderID: id, Source: order.FromAPI},
		})[0].Err)
	}

	was := read("slow").Deadline
	rig.Must(t, ops.ExtendOrder(ctx, "support", "slow", scalar.Duration(time.Hour)))
	equal(t, "deadline", read("slow").Deadline, was.Add(time.Hour))
	rig.Must(t, ops.TimeOutOrder(ctx, "support", "slow"))
	equal(t, "ending", ending("slow"), `TIMEOUT by operator ""`)
	rig.Must(t, ops.CancelOrder(ctx, "support", "fraud", "stolen card"))
	equal(t, "ending", ending("fraud"), `OPERATOR by operator "stolen card"`)
	equal(t, "refusal", order.CodeOf(ops.TimeOutOrder(ctx, "support", "fraud")), order.InvalidTransition)
	equal(t, "refusal", order.CodeOf(ops.CancelOrder(ctx, "support", "nobody", "")), order.NotFound)

	entries, err := db.Audit.List(ctx, 0, 100)
	rig.Must(t, err)
	equal(t, "audit entries", len(entries), 8)
	equal(t, "newest entry", entries[0].Actor+" "+entries[0].Action, "support time-out-order-result")
	expect(t, decode[api.Report](t, string(entries[0].Detail)), counts{Failed: 1})
}
