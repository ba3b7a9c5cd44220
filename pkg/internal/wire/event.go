package wire

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"

	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/scalar"
)

// Parsed is one event or import. With Err set, Input holds only Origin and
// whatever could be read of OrderID and RequestID, both safe to store as text.
type Parsed struct {
	Input order.Input
	Err   error
	// Size is the bytes that it was read from.
	Size int
	// Mapped says that a program gave it, perhaps as one of several.
	Mapped bool
}

// Events reads a batch of upstream events: an array, JSON Lines or one object.
// A bad member fails alone. Each Origin.Body may share memory with body.
func (d Decoder) Events(body []byte) ([]Parsed, error) {
	return eachMember(body, func(member []byte) Parsed {
		f := form{zone: d.Zone}
		return f.event(member, &order.Origin{Body: member}, Source{})
	})
}

// Imports reads a batch of open orders from another system, in the forms that
// Events takes.
func (d Decoder) Imports(body []byte) ([]Parsed, error) {
	return eachMember(body, func(member []byte) Parsed {
		f := form{zone: d.Zone, kind: kindImport}
		err := f.read(member, importFields)
		if err == nil {
			err = f.finishImport()
		}
		return f.parsed(member, &order.Origin{Body: member}, err)
	})
}

// event reads a body in the native form. The source gives only its constants.
func (f *form) event(body []byte, o *order.Origin, s Source) Parsed {
	err := f.read(body, eventFields)
	if err == nil {
		f.in.Action = s.choose("action", s.Action, f.in.Action)
		f.in.Flow = s.choose("flow", s.Flow, f.in.Flow)
		err = f.finishEvent()
	}
	p := f.parsed(body, o, err)
	p.Input.Origin = o
	return p
}

func isCreate(action string) bool { return scalar.Fold(action) == order.ActionCreate }

func (f *form) finishEvent() *order.Error {
	switch {
	case f.in.Action == "":
		return required("action")
	case isCreate(f.in.Action):
		f.kind = kindCreate
		return f.finishNew()
	case f.in.OrderID == "":
		return required("order_id")
	}
	switch f.kind = kindAction; scalar.Fold(f.in.Action) {
	case scalar.Fold(order.ActionUpdate):
		f.kind = kindUpdate
	case scalar.Fold(order.ActionSetDeadline):
		f.kind = kindDeadline
	}
	return f.finish()
}

func (f *form) finishImport() *order.Error {
	if f.in.Action != "" && !isCreate(f.in.Action) {
		return order.Invalidf("action", "%q is not create; an import gives the order's status instead", f.in.Action)
	}
	return f.finishNew()
}

func (f *form) finishNew() *order.Error {
	// A publisher's "id" beside "order_id" may well be its own id for the message.
	if !f.lenient && f.id != "" && f.in.OrderID != "" && f.id != f.in.OrderID {
		return order.Invalidf("id", "%q differs from order_id %q", f.id, f.in.OrderID)
	}
	if f.in.OrderID = cmp.Or(f.in.OrderID, f.id); f.in.OrderID == "" {
		return required("order_id")
	}
	return f.finish()
}

func (f *form) parsed(body []byte, o *order.Origin, err *order.Error) Parsed {
	in := f.input()
	if err != nil {
		in = salvage(body)
	}
	if in.RequestID == "" {
		in.RequestID = requestID(o)
		// Some publishers give all of an order's messages its number as their id. A
		// payment must not then pass for a repeat of the creation.
		if name := in.ActionName(); in.RequestID == o.MessageID && name != "" && !isCreate(name) {
			in.RequestID += "/" + scalar.Fold(name)
		}
	}
	return Parsed{Input: in, Err: plain(err), Size: len(body)}
}

// salvage finds the ids in a body that was refused, wherever they stand.
func salvage(body []byte) order.Input {
	body, err := prepare(body, MaxBatchBody)
	if err != nil {
		return order.Input{}
	}
	return order.Input{
		OrderID:   cmp.Or(idAt(body, "order_id"), idAt(body, "id")),
		RequestID: idAt(body, "event_id"),
	}
}

// idAt gives the id at a path, or "" if there is no good one.
func idAt(body []byte, path string) (id string) {
	r := open(find(body, path), checked)
	defer r.close()
	if r.id(&id, maxID) != nil {
		return ""
	}
	return id
}

// requestID names an event that has no event_id, the same way each time.
func requestID(o *order.Origin) string {
	sum := sha256.New()
	switch {
	case o.MessageID == "":
		_, _ = fmt.Fprintf(sum, "%q%q%s", o.Exchange, o.RoutingKey, o.Body)
	case checkID(o.MessageID, maxID) == nil:
		return o.MessageID
	default:
		sum.Write([]byte(o.MessageID))
	}
	return "sha256:" + base64.RawURLEncoding.EncodeToString(sum.Sum(nil)[:18])
}
