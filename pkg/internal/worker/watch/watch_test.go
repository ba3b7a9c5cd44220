package watch

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/config"
	"github.com/lapse/lapse/pkg/internal/dev/core"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/installation"
	"github.com/lapse/lapse/pkg/internal/order"
)

const settings = `
watches:
  - name: shop
    url: %q
    mode: live
    table: sales
    flow: purchase
    columns: {order_id: id, status: state, since: placed_at}
    statuses: {WAIT_PAY: [open], PAID: [paid], CANCELLED: [closed]}
    close: {set: {state: closed}}
`

const sales = `SELECT id || '=' || state FROM sales`

// install gives a worker that has read a table of open rows, placed just now.
func install(t *testing.T, ids string) (*core.Core, *Worker) {
	c := core.New(t, installation.Part{PartID: installation.PartID{Kind: installation.PartWatch, Name: "shop"}})
	c.Exec(`CREATE TABLE sales (id text PRIMARY KEY, state text NOT NULL DEFAULT 'open', placed_at timestamptz NOT NULL DEFAULT now());
		INSERT INTO sales (id) SELECT string_to_table('` + ids + `', ' ')`)
	file := filepath.Join(t.TempDir(), "lapse.yaml")
	rig.Must(t, os.WriteFile(file, fmt.Appendf(nil, settings, c.URL), 0o600))
	cfg, _, err := config.LoadWithoutDatabase(file, nil)
	rig.Must(t, err)
	watch, err := New(cfg.Watches[0], c.Engine.Flows())
	rig.Must(t, err)
	t.Cleanup(watch.Shop.Close)
	w := &Worker{Watch: watch, DB: c.DB, Engine: c.Engine, Log: zap.NewNop()}
	rig.Must(t, w.ReadOnce(t.Context()))
	return c, w
}

func closeAfter(t *testing.T, c *core.Core, w *Worker, d time.Duration) {
	t.Helper()
	c.Move(d)
	c.Fire()
	rig.Must(t, w.CloseOnce(t.Context()))
}

func TestARowIsClosedOnlyIfItIsStillOpenAndDueWhenLocked(t *testing.T) {
	c, w := install(t, "paid renewed unpaid")
	closeAfter(t, c, w, 29*time.Minute)
	c.Want("paid=open renewed=open unpaid=open", sales)

	// The table is not read again, so only the close itself can notice these.
	c.Exec(`UPDATE sales SET state = 'paid' WHERE id = 'paid';
		UPDATE sales SET placed_at = placed_at + interval '20 minutes' WHERE id = 'renewed'`)
	closeAfter(t, c, w, time.Minute)
	c.Want("paid=paid renewed=open unpaid=closed", sales)
	c.Want("paid=PAID renewed=WAIT_PAY unpaid=CANCELLED", core.Orders)

	closeAfter(t, c, w, 20*time.Minute)
	c.Want("paid=paid renewed=closed unpaid=closed", sales)
}

func TestAMirrorStaysOpenWhileItsRowCannotBeClosed(t *testing.T) {
	c, w := install(t, "bad good")
	c.Exec(`ALTER TABLE sales ADD CONSTRAINT stubborn CHECK (id <> 'bad' OR state = 'open')`)
	closeAfter(t, c, w, 30*time.Minute)
	c.Exec(`ALTER TABLE sales DROP CONSTRAINT stubborn`)
	closeAfter(t, c, w, time.Minute)
	c.Want("bad=WAIT_PAY good=CANCELLED", core.Orders)
	closeAfter(t, c, w, time.Minute)
	c.Want("bad=CANCELLED good=CANCELLED", core.Orders)
	c.Want("bad=closed good=closed", sales)
}

func TestAnEventThatFailsWhileARowWaitsToBeClosedHoldsIt(t *testing.T) {
	c, w := install(t, "doubted sure")
	c.Move(30 * time.Minute)
	c.Fire()
	unreadable := api.DeadLetter{Kind: api.KindUpstream, OrderID: "doubted", Body: []byte("{")}
	rig.Must(t, c.DB.Letters.Add(t.Context(), []api.DeadLetter{unreadable}))
	rig.Must(t, w.CloseOnce(t.Context()))
	c.Want("doubted=open sure=closed", sales)
	c.Want("unapplied_event", `SELECT held_reason FROM orders`)

	c.Apply("doubted", order.Release{})
	closeAfter(t, c, w, time.Second)
	c.Want("doubted=closed sure=closed", sales)
}

func TestAProcessThatLacksARowsTableLeavesItsCancelToAnother(t *testing.T) {
	c, w := install(t, "quit")
	c.Apply("quit", order.Action{Name: "cancel"})
	c.Exec(`CREATE TABLE older_sales (LIKE sales INCLUDING ALL)`)
	own := w.Tables
	w.Tables = []string{"older_sales"}
	w.forgetTables()
	_, err := w.closeQueue().Drain(t.Context())
	rig.Must(t, err)

	w.Tables = own
	w.forgetTables()
	c.Move(time.Minute)
	_, err = w.closeQueue().Drain(t.Context())
	rig.Must(t, err)
	c.Want("quit=closed", sales)
}
