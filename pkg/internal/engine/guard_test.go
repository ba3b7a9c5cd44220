package engine

import (
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/order"
)

// The decision never hands the store such a write, so the store is driven directly.
func TestGuardRefusesAStaleOrEarlyWriteAndAllThatGoesWithIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.exec(`INSERT INTO stock (sku, on_hand) VALUES ('A1', 10)`)
	f.mustApply(create("a"), create("b"))
	const everything = `SELECT concat((SELECT json_agg(o ORDER BY id) FROM orders o), (SELECT json_agg(s) FROM stock s),
		(SELECT count(*) FROM history), '/', (SELECT count(*) FROM outbox))`
	before := f.text(everything)

	timeOutBoth := func(spoil func(*postgres.OrderWrite)) error {
		return f.db.InBatch(t.Context(), func(tx *postgres.Tx) error {
			locked, err := tx.LockOrders(t.Context(), []string{"a", "b"})
			must(t, err)
			b := postgres.Batch{
				Now:   f.db.Now(),
				Stock: []postgres.StockWrite{{SKU: "A1", Level: order.Level{OnHand: 10}}},
			}
			for _, o := range locked.Orders {
				b.Changed = append(b.Changed, &postgres.OrderWrite{
					Order:       o,
					WasStatus:   o.Status,
					WasVersion:  o.Version,
					MetDeadline: o.CreatedAt,
				})
				o.Status = "CANCELLED"
				o.Version++
				o.LastSeq++
				b.History = append(b.History, &postgres.HistoryWrite{
					Of: o, Entry: &order.Entry{Seq: o.LastSeq, Version: o.Version, Changed: true},
					EventID: uuid.New(), Key: "purchase.order.cancelled", Body: []byte("{}"),
				})
			}
			spoil(b.Changed[1])
			return tx.Write(t.Context(), &b)
		})
	}
	for name, spoil := range map[string]func(*postgres.OrderWrite){
		"a stale version":   func(w *postgres.OrderWrite) { w.WasVersion-- },
		"a stale status":    func(w *postgres.OrderWrite) { w.WasStatus = "PAID" },
		"an unmet deadline": func(w *postgres.OrderWrite) { w.MetDeadline = w.CreatedAt.Add(30 * time.Minute) },
	} {
		if err := timeOutBoth(spoil); err == nil || postgres.Classify(err) != postgres.Race {
			t.Errorf("%s: got %v, want a lost race", name, err)
		}
		if after := f.text(everything); after != before {
			t.Fatalf("%s: something was written:\n%s\n%s", name, before, after)
		}
	}
	must(t, timeOutBoth(func(*postgres.OrderWrite) {}))
	f.wantOrders("a=CANCELLED b=CANCELLED")
}
