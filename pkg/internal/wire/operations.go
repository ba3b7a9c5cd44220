package wire

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/scalar"
)

// The functions in this file turn a request into an operation, under the rules that span its fields.

// IsDetail reports whether a field, or the one that it is a part of, describes a new order.
func IsDetail(field string) bool {
	head, _, _ := strings.Cut(field, ".")
	return slices.Contains(fieldsOf[api.OrderFields](), head)
}

// lastYear leaves room for the longest timeout before the year 10000.
const lastYear = 9000

func isCreate(action string) bool { return scalar.Fold(action) == order.ActionCreate }

// newID gives a new order's id, which may be written under either name.
func newID(orderID, id string, lenient bool) (string, *order.Error) {
	switch {
	case orderID == "" && id == "":
		return "", required("order_id")
	case !lenient && id != "" && orderID != "" && id != orderID:
		// A publisher's "id" beside "order_id" may well be its own id for the message.
		return "", order.Invalidf("id", "%q differs from order_id %q", id, orderID)
	}
	return cmp.Or(orderID, id), nil
}

func checkOccurrence(o api.Occurrence) *order.Error {
	switch {
	case o.OccurredAt.Year() > lastYear:
		return order.Invalidf("occurred_at",
			"is in the year %d, too late for a deadline to follow it", o.OccurredAt.Year())
	case o.Timeout != 0 && !o.Deadline.IsZero():
		return order.Invalidf("deadline", "cannot be given together with timeout")
	}
	return nil
}

func deadlineOf(t api.Timer) (order.SetDeadline, *order.Error) {
	if t.Timeout == 0 && t.Deadline.IsZero() {
		return order.SetDeadline{}, order.Invalidf("deadline",
			`is required, or else timeout; {"timeout":"never"} removes the deadline`)
	}
	return order.SetDeadline{Timing: order.Timing(t)}, checkOccurrence(api.Occurrence{Timer: t})
}

// actionOf gives the action that a request asks for. currency is the order's, or "" if the request does not state it.
func actionOf(a *api.ActionRequest, name, currency string) (order.Action, *order.Error) {
	payment, err := paymentOf(a.Paid, currency)
	return order.Action{
		Name:       name,
		DriverID:   a.DriverID,
		Exclusive:  a.Exclusive,
		Payment:    orNone(payment),
		By:         a.By,
		Reason:     a.Reason,
		Timing:     order.Timing(a.Timer),
		OccurredAt: a.OccurredAt,
	}, cmp.Or(err, checkOccurrence(a.Occurrence))
}

func updateOf(c *api.Changeable, retime, lenient bool) (order.Update, *order.Error) {
	amount, badAmount := toMinor("amount", c.Amount, c.AmountDecimal, c.Currency)
	payment, badPayment := paymentOf(c.Paid, c.Currency)
	u := order.Update{
		Amount:   amount,
		Currency: c.Currency,
		Labels:   c.Labels,
		Payment:  payment,
		Metadata: []byte(c.Metadata),
		Retime:   retime,
	}
	if c.Items != nil {
		u.Items = make([]order.Item, len(c.Items))
	}
	for i, item := range c.Items {
		if lenient && item.Price != nil && !isMinorUnits(*item.Price) {
			// A publisher may use a field of this name for something else. No decision depends on a price.
			item.Price = nil
		}
		price, err := toMinor("price", item.Price, item.PriceDecimal, c.Currency)
		if err != nil {
			return u, within(fmt.Sprintf("items[%d]", i), err)
		}
		u.Items[i] = order.Item{SKU: item.SKU, Quantity: item.Quantity, Category: item.Category, Price: price}
	}
	return u, cmp.Or(badAmount, badPayment)
}

func createOf(o *api.OrderFields, flow, driverID string, lenient bool) (order.Create, *order.Error) {
	u, err := updateOf(&o.Changeable, false, lenient)
	// Only an update tells "empty" from "not given". Here the two must have the same fingerprint.
	details := order.Details{Amount: u.Amount, Currency: u.Currency, Payment: orNone(u.Payment), Metadata: u.Metadata}
	if len(u.Items) > 0 {
		details.Items = u.Items
	}
	if len(u.Labels) > 0 {
		details.Labels = u.Labels
	}
	for i, hold := range o.Holds {
		if kind := scalar.Fold(hold.Kind); kind == "" {
			err = required(fmt.Sprintf("holds[%d].kind", i))
		} else if kind == order.HoldStock || kind == order.HoldDriver {
			err = order.Invalidf(fmt.Sprintf("holds[%d].kind", i),
				"%q is reserved for the holds that Lapse makes itself", hold.Kind)
		}
		details.Holds = o.Holds
	}
	return order.Create{
		Flow:       flow,
		CustomerID: o.CustomerID,
		DriverID:   driverID,
		Details:    details,
		Timing:     order.Timing(o.Timer),
		OccurredAt: o.OccurredAt,
	}, cmp.Or(err, checkOccurrence(o.Occurrence))
}

func eventInput(e *api.UpstreamEvent, lenient bool) (in order.Input, err *order.Error) {
	in = order.Input{OrderID: e.OrderID, RequestID: e.EventID, TraceParent: e.TraceParent, IfVersion: int(e.IfVersion)}
	switch action := scalar.Fold(e.Action); {
	case e.Action == "":
		return in, required("action")
	case action == order.ActionCreate:
		in.OrderID, err = newID(e.OrderID, e.ID, lenient)
		if err != nil {
			return in, err
		}
		if e.Flow == "" {
			return in, required("flow")
		}
		in.Op, err = createOf(&e.OrderFields, e.Flow, e.DriverID, lenient)
	case e.OrderID == "":
		return in, required("order_id")
	case action == scalar.Fold(order.ActionUpdate):
		in.Op, err = updateOf(&e.Changeable, e.Retime, lenient)
	case action == scalar.Fold(order.ActionSetDeadline):
		in.Op, err = deadlineOf(e.Timer)
	default:
		request := api.ActionRequest{ActionFields: e.ActionFields, Paid: e.Paid, Occurrence: e.Occurrence}
		in.Op, err = actionOf(&request, e.Action, e.Currency)
	}
	return in, err
}

func importInput(o *api.ImportedOrder) (in order.Input, err *order.Error) {
	if o.Action != "" && !isCreate(o.Action) {
		return in, order.Invalidf("action", "%q is not create; an import gives the order's status instead", o.Action)
	}
	id, badID := newID(o.OrderID, *cmp.Or(o.ID, new("")), false)
	o.OccurredAt = cmp.Or(o.ArrivedAt, o.OccurredAt, o.CreatedAt)
	create, err := createOf(&o.OrderFields, o.Flow, o.DriverID, false)
	return order.Input{
		OrderID:     id,
		RequestID:   o.EventID,
		TraceParent: o.TraceParent,
		Op:          order.Import{Create: create, Status: o.Status},
	}, cmp.Or(badID, err)
}
