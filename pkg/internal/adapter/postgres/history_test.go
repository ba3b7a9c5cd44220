package postgres

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/order"
)

func TestStoredEventsAreSmallerAndComeBackByteForByte(t *testing.T) {
	t.Parallel()
	db, random := migrated(t, testenv.Database(t)+"&timezone=Asia/Kathmandu"), rand.New(rand.NewPCG(1, 2))
	batch := &Batch{Now: time.Date(2026, 3, 1, 23, 59, 59, 999_999_000, time.UTC)}
	ids := []string{"o", `"`, `\`, "订单", `","time":"`, "2026-03-01T23:59:59", "%s$1"}
	rowOf := func(h *HistoryWrite) eventRow {
		return eventRow{h.EventID, h.Of.ID, h.Action, h.To, string(h.Source), batch.Now.Unix()}
	}
	for i := range 600 {
		h := &HistoryWrite{
			Entry: &order.Entry{Seq: i, Action: "timeout", To: "CANCELLED", Source: order.FromTimer},
			Of:    &order.Order{ID: ids[i%len(ids)]}, EventID: uuid.New(), Key: "key",
		}
		// Whole phrases, and ends of them, in any order and to either side of packBelow.
		phrases := rowOf(h).phrases()
		var body strings.Builder
		for size := 1 + random.IntN(packBelow+200); body.Len() < size; {
			phrase := []rune(phrases[random.IntN(len(phrases))] + "é")
			body.WriteString(string(phrase[random.IntN(len(phrase))*random.IntN(2) : len(phrase)-random.IntN(2)]))
		}
		h.Body = []byte(body.String())
		batch.History = append(batch.History, h)
	}
	if err := db.InBatch(t.Context(), func(tx *Tx) error { return tx.Write(t.Context(), batch) }); err != nil {
		t.Fatal(err)
	}
	var rows []struct{ Event, Stored string }
	err := db.pool.SelectContext(t.Context(), &rows, `SELECT h.event, p.event AS stored FROM history h JOIN history_packed p USING (order_id, seq) ORDER BY seq`)
	if err != nil || len(rows) != len(batch.History) {
		t.Fatal(len(rows), err)
	}
	var sent, stored int
	for i, row := range rows {
		h := batch.History[i]
		if want, unpacked := string(h.Body), string(rowOf(h).unpack([]byte(row.Stored))); row.Event != want || unpacked != want {
			t.Fatalf("stored %q; the view gives %q, and unpack %q", want, row.Event, unpacked)
		}
		sent, stored = sent+len(row.Event), stored+len(row.Stored)
	}
	if stored > sent*3/4 {
		t.Errorf("%d bytes were stored as %d", sent, stored)
	}
}
