// Package wire turns JSON as people send it into inputs and policies. Every
// error is an *order.Error that names the field and the cause.
package wire

import (
	"cmp"
	"time"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/order/ledger"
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
	maxText      = 1024
	maxLabels    = 100
	maxMetadata  = 64 << 10
	maxDepth     = 32
)

// Decoder reads requests and events. The zero value is ready, and one Decoder
// serves any number of goroutines.
type Decoder struct {
	// Zone is for times without an offset. When nil they are refused.
	Zone *time.Location
	// Sources map the messages of a user's own exchanges.
	Sources []Source

	// lenient passes over unknown fields, as a publisher cannot be told about them.
	lenient bool
}

// Create reads a new order. OrderID is "" if the body has no id.
func (d Decoder) Create(body []byte) (order.Input, error) {
	var o api.NewOrder
	if err := decode(d, body, &o); err != nil {
		return order.Input{}, err
	}
	if o.ID != nil && *o.ID == "" {
		// A made-up id would turn the sender's retry into a second order.
		return order.Input{}, order.Invalidf("id", "must not be empty; leave it out to have one made")
	}
	op, err := createOf(&o.OrderFields, o.Flow, "", false)
	return order.Input{OrderID: *cmp.Or(o.ID, new("")), Op: op}, asError(err)
}

// Action reads the optional body of an action.
func (d Decoder) Action(id, action string, body []byte) (order.Input, error) {
	if err := CheckID("action", action); err != nil {
		return order.Input{}, err
	}
	if rest := trim(body); len(body) <= MaxBody && (len(rest) == 0 || string(rest) == "null") {
		body = []byte("{}")
	}
	return change(d, id, body, func(a *api.ActionRequest) (order.Action, *order.Error) {
		return actionOf(a, action, "")
	})
}

// Update reads a change of an order's details. Those not given are nil.
func (d Decoder) Update(id string, body []byte) (order.Input, error) {
	return change(d, id, body, func(p *api.OrderPatch) (order.Update, *order.Error) {
		return updateOf(&p.Changeable, p.Retime, false)
	})
}

// Deadline reads a move of the deadline.
func (d Decoder) Deadline(id string, body []byte) (order.Input, error) {
	return change(d, id, body, func(t *api.Timing) (order.SetDeadline, *order.Error) {
		return deadlineOf(t.Timer)
	})
}

func change[Request interface{ Version() int }, Op order.Op](
	d Decoder, id string, body []byte, operation func(*Request) (Op, *order.Error),
) (order.Input, error) {
	var request Request
	if err := CheckID("id", id); err != nil {
		return order.Input{}, err
	}
	if err := decode(d, body, &request); err != nil {
		return order.Input{}, err
	}
	op, err := operation(&request)
	return order.Input{OrderID: id, IfVersion: request.Version(), Op: op}, asError(err)
}

// Policy reads a policy, which may be a reply to GET sent back unchanged. The caller runs its Check.
func (d Decoder) Policy(name string, body []byte) (order.Policy, error) {
	p := api.PolicyRequest{Policy: order.Policy{Name: name}}
	if err := CheckID("name", name); err != nil {
		return order.Policy{}, err
	}
	if err := decode(d, body, &p); err != nil {
		return order.Policy{}, err
	}
	if p.Name != name {
		return order.Policy{}, order.Invalidf("name", "%q is not the name in the path, %q", p.Name, name)
	}
	return p.Policy, nil
}

// Stock reads a stock level, which may be a reply to GET sent back unchanged.
func (d Decoder) Stock(body []byte) (onHand int64, err error) {
	var s api.StockRequest
	err = asError(decode(d, body, &s))
	return s.OnHand, err
}

// Payment reads the payment that a payment check's answer names, in an order of a currency.
func Payment(body []byte, currency string) (*ledger.Payment, error) {
	var answer api.Paid
	if err := decode(Decoder{lenient: true}, body, &answer); err != nil {
		return nil, err
	}
	payment, err := paymentOf(answer, currency)
	return orNone(payment), asError(err)
}
