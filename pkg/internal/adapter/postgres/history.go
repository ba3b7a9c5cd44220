package postgres

import (
	"bytes"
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
	second := s.now.UTC().Format("2006-01-02T15:04:05")
	s.add("recorded", `INSERT INTO history_packed (at, order_id, seq, version, changed, action, from_status, to_status, source,
			request_id, deadline, event_id, event_key, traceparent, event)
		SELECT ?::timestamptz, unnest(?::text[]), unnest(?::int[]), unnest(?::int[]), unnest(?::bool[]), unnest(?::text[]),
			unnest(?::text[]), unnest(?::text[]), unnest(?::text[]), unnest(?::text[]), unnest(?::timestamptz[]),
			unnest(?::uuid[]), unnest(?::text[]), unnest(?::text[]), unnest(?::text[])`,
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
		blobs(oid.T_text, rows, func(h row) []byte { return h.packed(second) }))
}

// packBelow is the size from which an event is left for PostgreSQL to compress.
const packBelow = 2000

// packed gives the event with a control character for each of its usual phrases.
// This is a stored format: the view "history" undoes it, last phrase first.
func (h *HistoryWrite) packed(second string) []byte {
	if h.Body == nil || len(h.Body) >= packBelow {
		return h.Body
	}
	text := bytes.Clone(h.Body)
	for token, phrase := range h.phrases(second) {
		for done := 0; phrase != ""; done++ {
			ahead := bytes.Index(text[done:], []byte(phrase))
			if ahead < 0 {
				break
			}
			done += ahead
			text = append(append(text[:done], byte(token)), text[done+len(phrase):]...)
		}
	}
	return text
}

// phrases are indexed by the character that stands for each.
func (h *HistoryWrite) phrases(second string) [0x1a]string {
	return [...]string{
		0x01: `{"specversion":"1.0","id":"` + h.EventID.String() + `","source":"`,
		0x02: `","type":"order.`,
		0x03: `","subject":"` + h.Of.ID + `","time":"`,
		0x04: `Z","datacontenttype":"application/json",`,
		0x05: `"data":{"order":{"id":"` + h.Of.ID + `","flow":"`,
		0x06: `","status":"` + h.To + `","version":`,
		0x07: `},"action":"` + h.Action + `","from":`,
		0x08: `,"source":"` + string(h.Source) + `","released":[`,
		0x0b: second,
		0x0c: `,"customer_id":"`,
		0x0e: `,"amount":`,
		0x0f: `,"currency":"`,
		0x10: `,"items":[{"sku":"`,
		0x11: `","quantity":`,
		0x12: `,"created_at":"`,
		0x13: `Z","deadline":null,"remaining_ms":null`,
		0x14: `Z","deadline":"`,
		0x15: `Z","remaining_ms":`,
		0x16: `,"cancelled_at":null,"cancel_type":null`,
		0x17: `,"cancelled_at":"`,
		0x18: `Z","cancel_type":"`,
		0x19: `,"wait_fee":0,"cancel_fee":0,"no_show_fee":0,"compensation":`,
	}
}
