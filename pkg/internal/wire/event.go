package wire

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"

	"github.com/lapse/lapse/pkg/internal/api"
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
		return d.event(member, &order.Origin{Body: member}, Source{})
	})
}

// Imports reads a batch of open orders from another system, in the forms that
// Events takes.
func (d Decoder) Imports(body []byte) ([]Parsed, error) {
	return eachMember(body, func(member []byte) Parsed {
		var o api.ImportedOrder
		var in order.Input
		err := decode(d, member, &o)
		if err == nil {
			in, err = importInput(&o)
		}
		return parsed(in, member, &order.Origin{Body: member}, err)
	})
}

// event reads a body that is in Lapse's own form of an event. Of the source it uses only Action and Flow.
func (d Decoder) event(body []byte, o *order.Origin, s Source) Parsed {
	var e api.UpstreamEvent
	var in order.Input
	err := decode(d, body, &e)
	if err == nil {
		e.Action = s.choose("action", s.Action, e.Action)
		e.Flow = s.choose("flow", s.Flow, e.Flow)
		in, err = eventInput(&e, d.lenient)
	}
	p := parsed(in, body, o, err)
	p.Input.Origin = o
	return p
}

func parsed(in order.Input, body []byte, o *order.Origin, err *order.Error) Parsed {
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
	return Parsed{Input: in, Err: asError(err), Size: len(body)}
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
	r := open(find(body, path), allowBadUTF8)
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
