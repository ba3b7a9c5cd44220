// Package wire turns JSON as people send it into inputs and policies. Every
// error is an *order.Error that names the field and the cause.
package wire

import (
	"time"

	"github.com/lapse/lapse/pkg/internal/order"
)

// Limits on a request.
const (
	// MaxBody bounds one request, message or member of a batch, in bytes.
	MaxBody = 1 << 20
	// MaxBatchBody bounds a batch of events or imports, in bytes.
	MaxBatchBody = 16 << 20
	// MaxBatch bounds the members of a batch.
	MaxBatch = 10_000
)

const (
	maxID        = 128
	maxReference = 255
	maxCurrency  = 16
	maxText      = 1024
	maxItems     = 500
	maxHolds     = 500
	maxAliases   = 16
	maxLabels    = 100
	maxMetadata  = 64 << 10
	maxDepth     = 32
	maxQuantity  = 1_000_000_000
	maxOnHand    = 1_000_000_000_000_000
)

// Decoder reads requests and events. The zero value is ready, and one Decoder
// serves any number of goroutines.
type Decoder struct {
	// Zone is for times without an offset. When nil they are refused.
	Zone *time.Location
	// Sources map the messages of a user's own exchanges.
	Sources []Source
}

// Create reads a new order. OrderID is "" if the body has no id.
func (d Decoder) Create(body []byte) (order.Input, error) {
	f := form{zone: d.Zone, kind: kindCreate}
	err := f.read(body, createFields)
	switch {
	case err != nil:
		return order.Input{}, err
	case f.hasID && f.id == "":
		// A made-up id would turn the sender's retry into a second order.
		return order.Input{}, order.Invalidf("id", "must not be empty; leave it out to have one made")
	}
	f.in.OrderID = f.id
	return f.result()
}

// Action reads the optional body of an action.
func (d Decoder) Action(id, action string, body []byte) (order.Input, error) {
	if err := CheckID("action", action); err != nil {
		return order.Input{}, err
	}
	if rest := trim(body); len(body) <= MaxBody && (len(rest) == 0 || string(rest) == "null") {
		body = []byte("{}")
	}
	return d.change(kindAction, fieldValues{OrderID: id, Action: action}, body, actionFields)
}

// Update reads a change of an order's details. Those not given are nil.
func (d Decoder) Update(id string, body []byte) (order.Input, error) {
	return d.change(kindUpdate, fieldValues{OrderID: id}, body, updateFields)
}

// Deadline reads a move of the deadline.
func (d Decoder) Deadline(id string, body []byte) (order.Input, error) {
	return d.change(kindDeadline, fieldValues{OrderID: id}, body, deadlineFields)
}

func (d Decoder) change(kind kind, in fieldValues, body []byte, known fields) (order.Input, error) {
	if err := CheckID("id", in.OrderID); err != nil {
		return order.Input{}, err
	}
	f := form{zone: d.Zone, kind: kind, in: in}
	if err := f.read(body, known); err != nil {
		return order.Input{}, err
	}
	return f.result()
}
