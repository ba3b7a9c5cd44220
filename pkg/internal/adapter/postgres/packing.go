package postgres

import (
	"math/bits"
	"time"

	"github.com/google/uuid"
)

// packBelow is the size from which an event is left for PostgreSQL to compress.
const packBelow = 2000

// eventRow is what a row of history says that its event says again.
type eventRow struct {
	eventID                     uuid.UUID
	orderID, action, to, source string
	second                      int64
}

// pack gives the event with a control character for each of its usual phrases.
// This is a stored format, which the view "history" undoes.
func (r eventRow) pack(body []byte) []byte {
	if body == nil || len(body) >= packBelow {
		return body
	}
	// Two bytes rule out nearly every phrase. Each table has a bit for a phrase.
	phrases := r.phrases()
	var first, fifth [256]uint32
	for token, phrase := range phrases {
		if phrase != "" {
			first[phrase[0]] |= 1 << token
			fifth[phrase[4]] |= 1 << token
		}
	}
	text, copied := make([]byte, 0, len(body)/2), 0
	for i := 0; i+4 < len(body); i++ {
		for maybe := first[body[i]] & fifth[body[i+4]]; maybe != 0; maybe &= maybe - 1 {
			token := bits.TrailingZeros32(maybe)
			if end := i + len(phrases[token]); end <= len(body) && string(body[i:end]) == phrases[token] {
				text = append(append(text, body[copied:i]...), byte(token))
				copied, i = end, end-1
				break
			}
		}
	}
	return append(text, body[copied:]...)
}

// unpack does what the view does, at a fraction of the cost.
func (r eventRow) unpack(packed []byte) []byte {
	phrases := r.phrases()
	body, copied := make([]byte, 0, len(packed)+packBelow/2), 0
	for i, b := range packed {
		if int(b) < len(phrases) && phrases[b] != "" {
			body, copied = append(append(body, packed[copied:i]...), phrases[b]...), i+1
		}
	}
	return append(body, packed[copied:]...)
}

// phrases are indexed by the character that stands for each.
func (r eventRow) phrases() [0x1a]string {
	return [...]string{
		0x01: `{"specversion":"1.0","id":"` + r.eventID.String() + `","source":"`,
		0x02: `","type":"order.`,
		0x03: `","subject":"` + r.orderID + `","time":"`,
		0x04: `Z","datacontenttype":"application/json",`,
		0x05: `"data":{"order":{"id":"` + r.orderID + `","flow":"`,
		0x06: `","status":"` + r.to + `","version":`,
		0x07: `},"action":"` + r.action + `","from":`,
		0x08: `,"source":"` + r.source + `","released":[`,
		0x0b: time.Unix(r.second, 0).UTC().Format(time.RFC3339)[:len("2006-01-02T15:04:05")],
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
