package postgres

import (
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/order"
)

func TestNewEventsAreStoredAsSentAndPackedOnesStayReadable(t *testing.T) {
	t.Parallel()
	db := migrated(t, testenv.Database(t)+"&timezone=Asia/Kathmandu")
	id := uuid.New()
	sent := `{"specversion":"1.0","id":"` + id.String() +
		`","source":"lapse","type":"order.cancelled","subject":"订单","time":"2026-03-01T23:59:59Z"}`
	batch := &Batch{Now: time.Date(2026, 3, 1, 23, 59, 59, 999_999_000, time.UTC)}
	for seq, body := range []string{sent, "\x01lapse\x02cancelled\x03\x0bZ\"}"} {
		batch.History = append(batch.History, &HistoryWrite{
			Entry:   &order.Entry{Seq: seq},
			Of:      &order.Order{ID: "订单"},
			EventID: id,
			Body:    []byte(body),
		})
	}
	if err := db.InBatch(t.Context(), func(tx *Tx) error { return tx.Write(t.Context(), batch) }); err != nil {
		t.Fatal(err)
	}
	for query, want := range map[string]int{
		`SELECT count(*) FROM history_packed WHERE event = $1`:                 1,
		`SELECT count(*) FROM history WHERE event = $1`:                        2,
		`SELECT count(*) FROM history_packed h WHERE ` + storedEvent + ` = $1`: 2,
	} {
		var got int
		if err := db.pool.GetContext(t.Context(), &got, query, sent); err != nil || got != want {
			t.Errorf("%s: got %d (%v), want %d", query, got, err, want)
		}
	}
}
