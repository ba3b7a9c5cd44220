package postgres

import (
	"time"

	"github.com/google/uuid"
	"github.com/lib/pq/oid"

	"github.com/lapse/lapse/pkg/internal/order"
)

// HistoryWrite is an entry with its event, if that is to be sent.
type HistoryWrite struct {
	*order.Entry
	Of      *order.Order
	EventID uuid.UUID
	Key     string
	Body    []byte
}

func (s *statement) writeHistory(b *Batch) {
	type row = *HistoryWrite
	rows := b.History
	if len(rows) == 0 {
		return
	}
	s.add("recorded",
		`INSERT INTO history_packed (at, order_id, seq, version, changed, action, from_status, to_status, source,
			request_id, deadline, event_id, event_key, traceparent, event)
		SELECT ?::timestamptz, unnest(?::text[]), unnest(?::int[]), unnest(?::int[]), unnest(?::bool[]),
			unnest(?::text[]), unnest(?::text[]), unnest(?::text[]), unnest(?::text[]), unnest(?::text[]),
			unnest(?::timestamptz[]), unnest(?::uuid[]), unnest(?::text[]), unnest(?::text[]), unnest(?::text[])`,
		s.now,
		texts(rows, func(h row) string { return h.Of.ID }),
		ints(rows, func(h row) int { return h.Seq }),
		ints(rows, func(h row) int { return h.Version }),
		bools(rows, func(h row) bool { return h.Changed }),
		texts(rows, func(h row) string { return h.Action }),
		texts(rows, func(h row) string { return h.From }),
		texts(rows, func(h row) string { return h.To }),
		texts(rows, func(h row) string { return string(h.Source) }),
		texts(rows, func(h row) string { return h.RequestID }),
		times(rows, func(h row) time.Time { return h.Deadline }),
		uuids(rows, func(h row) uuid.UUID { return h.EventID }),
		textsOrNull(rows, func(h row) string { return h.Key }),
		textsOrNull(rows, func(h row) string { return h.TraceParent }),
		blobs(oid.T_text, rows, func(h row) []byte { return h.Body }))
}

// storedEvent is the event of a row of history_packed, which the query calls h. Format 2
// packed small events, and only the view "history" can undo that. A packed one starts with
// the character 1. All others are stored as they were sent, and are spared the view's work.
const storedEvent = `CASE WHEN ascii(h.event) = 1
	THEN (SELECT event FROM history WHERE order_id = h.order_id AND seq = h.seq) ELSE h.event END`
