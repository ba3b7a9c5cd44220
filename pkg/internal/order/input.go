package order

import (
	"time"

	"github.com/lapse/lapse/pkg/internal/order/ledger"
	"github.com/lapse/lapse/pkg/internal/scalar"
)

// Source is the path by which an input came.
type Source string

// The sources that history records.
const (
	FromAPI      Source = "api"
	FromUpstream Source = "upstream"
	FromTimer    Source = "timer"
	FromScan     Source = "scan"
	FromReplay   Source = "replay"
	FromOperator Source = "operator"
)

// Origin is an upstream event as it arrived, kept for a dead letter.
type Origin struct {
	Exchange   string `json:"exchange,omitempty"`
	RoutingKey string `json:"routing_key,omitempty"`
	MessageID  string `json:"message_id,omitempty"`
	Headers    []byte `json:"headers,omitempty"`
	Body       []byte `json:"body"`
}

// Input is one request to change one order.
type Input struct {
	OrderID   string
	RequestID string
	Source    Source
	Op        Op
	// IfVersion, unless 0, makes the input a conflict for any other version of the order.
	IfVersion int

	// ReceivedAt is the first receipt, kept through parking and replay.
	ReceivedAt  time.Time
	TraceParent string
	// Origin is set for an upstream event. Events come in any order, so one that
	// the status does not allow is parked or passed over, not refused.
	Origin *Origin
	// Idempotent says that RequestID is an Idempotency-Key, whose first result
	// answers every repeat.
	Idempotent bool
}

// Action gives the input's operation if that is one of a flow's actions, and else zero.
func (in Input) Action() Action {
	a, _ := in.Op.(Action)
	return a
}

// ReportedPayment gives the payment that a provider tells of in the input, or nil.
func (in Input) ReportedPayment() *ledger.Payment {
	switch op := in.Op.(type) {
	case Action:
		if op.Report != nil {
			return op.Payment
		}
	case Answer:
		if op.Report != nil {
			return op.Payment
		}
	}
	return nil
}

// Creation gives the order that the input would make, or zero.
func (in Input) Creation() Create {
	if imported, ok := in.Op.(Import); ok {
		return imported.Create
	}
	c, _ := in.Op.(Create)
	return c
}

// ActionName gives, folded, the name under which an event asks for the input's
// operation. It is "" for an event that could not be read.
func (in Input) ActionName() string {
	switch op := in.Op.(type) {
	case Action:
		return scalar.Fold(op.Name)
	case Create:
		return ActionCreate
	case Update:
		return ActionUpdate
	case SetDeadline:
		return scalar.Fold(ActionSetDeadline)
	}
	return ""
}

// Items are the lines that the input would give its order.
func (in Input) Items() []Item {
	if update, ok := in.Op.(Update); ok {
		return update.Items
	}
	return in.Creation().Details.Items
}
