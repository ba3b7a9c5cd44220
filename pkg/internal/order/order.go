// Package order holds the business rules: flows, policies, and the decision
// that turns an order and an input into a change. It does no I/O and reads no
// clock, so every path to an order behaves the same.
//
// The JSON of Details, State and Input is a stored format.
package order

import (
	"encoding/json"
	"time"
)

// Order is an order as stored. A zero time means "none".
type Order struct {
	ID         string
	Flow       string
	Status     string
	Version    int
	LastSeq    int
	CustomerID string
	DriverID   string
	CreatedAt  time.Time
	FinishedAt time.Time
	Deadline   time.Time
	WakeAt     time.Time
	CheckAt    time.Time
	Details    Details
	State      State
}

// Details are the fields that the caller gives and Lapse hands back.
type Details struct {
	Amount   *int64            `json:"amount,omitempty" doc:"In minor units."`
	Currency string            `json:"currency,omitempty"`
	Items    []Item            `json:"items,omitempty"`
	Holds    []Hold            `json:"holds,omitempty"`
	Labels   map[string]string `json:"labels,omitempty"`
	Payment  *Payment          `json:"payment,omitempty"`
	Metadata json.RawMessage   `json:"metadata,omitempty"`
}

// Item is one line of a cart.
type Item struct {
	SKU      string `json:"sku"`
	Quantity int64  `json:"quantity" required:"false" default:"1"`
	Category string `json:"category,omitempty"`
	Price    *int64 `json:"price,omitempty" doc:"Of one, in minor units."`
}

// Hold is something that an order keeps from others until it ends.
type Hold struct {
	Kind     string `json:"kind" as:"name"`
	ID       string `json:"id"`
	Quantity int64  `json:"quantity" minimum:"1" maximum:"1000000000" required:"false" default:"1"`
}

// Kinds of hold that Lapse adds to an order's own.
const (
	HoldStock  = "stock"
	HoldDriver = "driver"
)

// State is what the rules remember about an order between inputs.
type State struct {
	// ContentDigest and TimingDigest recognise a repeat of the request that made the
	// order, even after its details have been changed.
	ContentDigest string       `json:"print"`
	TimingDigest  string       `json:"timing_print,omitempty"`
	Imported      bool         `json:"imported,omitempty"`
	OccurredAt    time.Time    `json:"occurred_at,omitzero"`
	TraceParent   string       `json:"traceparent,omitempty"`
	Timer         Timer        `json:"timer,omitzero"`
	Cancel        Cancellation `json:"cancel,omitzero"`
	Stock         StockState   `json:"stock,omitzero"`
	Pay           PayState     `json:"pay,omitzero"`
	Ride          RideState    `json:"ride,omitzero"`
	Mirror        *Mirror      `json:"mirror,omitempty"`
	Window        Window       `json:"window,omitzero"`
	// Kept has, by status, the timers that an action with keep_deadline would bring back.
	Kept map[string]KeptTimer `json:"kept,omitempty"`
}

// Cancellation records how a cancelled order ended.
type Cancellation struct {
	Type   CancelType `json:"type"`
	From   string     `json:"from"`
	Reason string     `json:"reason,omitempty"`
	Policy string     `json:"policy,omitempty"` // that had set the deadline
}

// CancelType says who cancelled.
type CancelType string

// The cancel types. A request's "by" picks among the last three.
const (
	ByTimeout  CancelType = "TIMEOUT"
	ByCustomer CancelType = "CUSTOMER"
	ByDriver   CancelType = "DRIVER"
	ByOperator CancelType = "OPERATOR"
)

func (o *Order) cancelled() bool { return o.State.Cancel.Type != "" }
