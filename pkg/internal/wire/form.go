package wire

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/lapse/lapse/pkg/internal/order"
)

var (
	createFields = fields{
		"id", "flow", "customer_id", "amount", "amount_decimal", "currency", "items", "holds", "labels", "payment",
		"timeout", "deadline", "occurred_at", "metadata",
	}
	actionFields   = fields{"driver_id", "by", "reason", "payment", "timeout", "deadline", "occurred_at", "exclusive", "if_version"}
	updateFields   = fields{"payment", "labels", "metadata", "items", "amount", "amount_decimal", "currency", "retime", "if_version"}
	deadlineFields = fields{"deadline", "timeout", "if_version"}
	eventFields    = slices.Concat(fields{"event_id", "order_id", "action"}, createFields,
		fields{"driver_id", "by", "reason", "exclusive", "retime", "if_version", "traceparent"})
	importFields = slices.Concat(fields{"order_id", "status"}, createFields,
		fields{"driver_id", "arrived_at", "created_at", "event_id", "action", "traceparent"})
)

// IsDetail reports whether a field, or the one that it is a part of, describes a new order.
func IsDetail(field string) bool {
	head, _, _ := strings.Cut(field, ".")
	return head != "id" && head != "flow" && slices.Contains(createFields, head)
}

// lastYear leaves room for the longest timeout before the year 10000.
const lastYear = 9000

// kind is the operation that a body is read as.
type kind int

const (
	kindCreate kind = iota
	kindImport
	kindAction
	kindUpdate
	kindDeadline
)

// fieldValues are the fields that any of the bodies can have.
type fieldValues struct {
	OrderID, RequestID, TraceParent string
	Action, Flow, Status            string
	CustomerID, DriverID, Reason    string
	By                              order.CancelType
	Exclusive, Retime               bool
	IfVersion                       int64
	Details                         order.Details
	order.Timing
	OccurredAt time.Time
}

// form gathers the fields of any body that describes an order or a change.
type form struct {
	zone    *time.Location
	lenient bool

	kind      kind
	in        fieldValues
	id        string
	hasID     bool
	arrivedAt time.Time
	createdAt time.Time

	items     []*order.Item // where decimals put their prices
	decimals  []decimal
	badAmount *order.Error // no fault in an event whose action takes no amount
}

func (f *form) read(body []byte, known fields) *order.Error {
	body, err := prepare(body, MaxBody)
	if err != nil {
		return err
	}
	return readObject(body, known, f.lenient, f.field)
}

func (f *form) field(r *reader, key []byte) *order.Error {
	in := &f.in
	switch string(key) {
	case "id":
		f.hasID = true
		return r.id(&f.id, maxID)
	case "order_id":
		return r.id(&in.OrderID, maxID)
	case "event_id":
		return r.id(&in.RequestID, maxID)
	case "customer_id":
		return r.id(&in.CustomerID, maxID)
	case "driver_id":
		return r.id(&in.DriverID, maxID)
	case "action":
		return r.name(&in.Action)
	case "flow":
		return r.name(&in.Flow)
	case "status":
		return r.name(&in.Status)
	case "timeout":
		return r.timeout(&in.Timeout)
	case "deadline":
		return r.time(&in.Deadline, f.zone)
	case "occurred_at":
		return r.time(&in.OccurredAt, f.zone)
	case "arrived_at":
		return r.time(&f.arrivedAt, f.zone)
	case "created_at":
		return r.time(&f.createdAt, f.zone)
	case "by":
		return r.canceller(&in.By)
	case "reason":
		return r.text(&in.Reason, maxText)
	case "if_version":
		return r.whole(&in.IfVersion, 1, math.MaxInt32)
	case "exclusive":
		return r.boolean(&in.Exclusive)
	case "retime":
		return r.boolean(&in.Retime)
	case "traceparent":
		return r.trace(&in.TraceParent)
	}
	return f.detail(r, key)
}

func (f *form) detail(r *reader, key []byte) *order.Error {
	into := &f.in.Details
	switch string(key) {
	case "amount":
		if kind := r.kind(); kind != '"' && kind != '0' {
			return r.expect("a whole number")
		}
		f.badAmount = within("amount", r.minorUnits(&into.Amount, "amount_decimal"))
		return nil
	case "amount_decimal":
		return f.decimal(r, decimal{field: "amount_decimal", into: &into.Amount})
	case "currency":
		return r.id(&into.Currency, maxCurrency)
	case "items":
		return f.readItems(r)
	case "holds":
		return r.holds(&into.Holds)
	case "labels":
		return r.labels(&into.Labels)
	case "payment":
		into.Payment = new(order.Payment)
		return f.payment(r, into.Payment)
	}
	return r.metadata(&into.Metadata)
}

// finish applies the rules that span fields.
func (f *form) finish() *order.Error {
	in := &f.in
	in.OccurredAt = cmp.Or(f.arrivedAt, in.OccurredAt, f.createdAt)
	if f.badAmount != nil && f.kind != kindAction {
		return f.badAmount
	} else if err := f.convertDecimals(); err != nil {
		return err
	}
	if f.kind != kindUpdate {
		// Only an update tells "empty" from "not given"; elsewhere the two must
		// have the same fingerprint.
		if len(in.Details.Labels) == 0 {
			in.Details.Labels = nil
		}
		if len(in.Details.Items) == 0 {
			in.Details.Items = nil
		}
		if p := in.Details.Payment; p != nil && p.IsZero() {
			in.Details.Payment = nil
		}
	}
	switch {
	case in.OccurredAt.Year() > lastYear:
		return order.Invalidf("occurred_at", "is in the year %d, too late for a deadline to follow it", in.OccurredAt.Year())
	case in.Timeout != 0 && !in.Deadline.IsZero():
		return order.Invalidf("deadline", "cannot be given together with timeout")
	case f.kind == kindDeadline && in.Timeout == 0 && in.Deadline.IsZero():
		return order.Invalidf("deadline", `is required, or else timeout; {"timeout":"never"} removes the deadline`)
	case (f.kind == kindCreate || f.kind == kindImport) && in.Flow == "":
		return required("flow")
	}
	return nil
}

func (f *form) result() (order.Input, error) {
	if err := f.finish(); err != nil {
		return order.Input{}, err
	}
	return f.input(), nil
}

func (f *form) input() order.Input {
	v := &f.in
	in := order.Input{OrderID: v.OrderID, RequestID: v.RequestID, TraceParent: v.TraceParent, IfVersion: int(v.IfVersion)}
	create := order.Create{Flow: v.Flow, CustomerID: v.CustomerID, DriverID: v.DriverID, Details: v.Details, Timing: v.Timing, OccurredAt: v.OccurredAt}
	switch f.kind {
	case kindCreate:
		in.Op = create
	case kindImport:
		in.Op = order.Import{Create: create, Status: v.Status}
	case kindAction:
		in.Op = order.Action{
			Name: v.Action, DriverID: v.DriverID, Exclusive: v.Exclusive, Payment: v.Details.Payment,
			By: v.By, Reason: v.Reason, Timing: v.Timing, OccurredAt: v.OccurredAt,
		}
	case kindUpdate:
		in.Op = order.Update{
			Payment: v.Details.Payment, Labels: v.Details.Labels, Metadata: v.Details.Metadata,
			Items: v.Details.Items, Amount: v.Details.Amount, Currency: v.Details.Currency, Retime: v.Retime,
		}
	case kindDeadline:
		in.Op = order.SetDeadline{Timing: v.Timing}
	}
	return in
}
