package order

import (
	"encoding/json"
	"time"

	"github.com/lapse/lapse/pkg/internal/order/ledger"
	"github.com/lapse/lapse/pkg/internal/scalar"
)

// Op is what an Input asks for: one of this package's operations, by value.
type Op interface {
	decide(*step) Result
}

// Timing is a request's own deadline, given in one of two ways, or not at all.
type Timing struct {
	Timeout  scalar.Duration
	Deadline time.Time
}

// Create makes an order in its flow's first status.
type Create struct {
	Flow       string
	CustomerID string
	DriverID   string
	Details    Details
	Timing
	OccurredAt time.Time
}

// Import makes an order that is already under way in another system.
type Import struct {
	Create
	Status string
}

// Action is one of the actions that the order's flow names.
type Action struct {
	Name      string
	DriverID  string
	Exclusive bool
	Payment   *ledger.Payment
	By        CancelType
	Reason    string
	Timing
	OccurredAt time.Time
	// Report is set if the payment's provider has told of it.
	Report *ledger.Report
}

// Update sets those of its fields that are not zero.
type Update struct {
	Payment  *ledger.Payment
	Labels   map[string]string
	Metadata json.RawMessage
	// These three can change only while the order is open and unpaid.
	Items    []Item
	Amount   *int64
	Currency string
	// Retime applies today's policies to the order as changed.
	Retime bool
}

// SetDeadline moves or removes the deadline. A timeout counts from now.
type SetDeadline struct{ Timing }

// Wake does what the order's timer has due, which may be nothing.
type Wake struct{}

// ApplyWaiting changes nothing itself. It makes the rules try parked events again, and
// lift a hold whose cause has gone.
type ApplyWaiting struct{}

// Review works out the order's phase and its work afresh, and stores them. It is for an
// order that an earlier release left waiting, or whose provider has been retired.
type Review struct {
	// OutOfTries says that the earlier release had given up on closing the order's row.
	OutOfTries bool
}

// Retime applies today's policies to a running timer, and looks again at
// whatever a held order is held for.
type Retime struct{}

// Release lets a held order time out in spite of the doubt that held it.
type Release struct{}

// Reopen undoes a cancel.
type Reopen struct {
	Timing
	// AcceptPayment keeps the money whose refund has not been made yet.
	AcceptPayment bool
}
