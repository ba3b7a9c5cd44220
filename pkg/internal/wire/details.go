package wire

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/scalar"
)

var (
	itemFields    = fields{"sku", "quantity", "category", "price", "price_decimal"}
	holdFields    = fields{"kind", "id", "quantity"}
	paymentFields = fields{"provider", "reference", "aliases", "amount", "amount_decimal", "currency"}
)

func required(field string) *order.Error { return order.Invalidf(field, "is required") }

func (f *form) readItems(r *reader) *order.Error {
	into := &f.in.Details.Items
	*into = []order.Item{}
	return r.array(maxItems, func() *order.Error {
		item := &order.Item{Quantity: 1}
		err := r.object(itemFields, func(key []byte) *order.Error {
			switch string(key) {
			case "sku":
				return r.id(&item.SKU, maxID)
			case "category":
				return r.id(&item.Category, maxID)
			case "price":
				return f.price(r, &item.Price)
			case "price_decimal":
				return f.decimal(r, decimal{field: fmt.Sprintf("items[%d].price_decimal", len(*into)), into: &item.Price})
			}
			return r.whole(&item.Quantity, 1, maxQuantity)
		})
		if err == nil && item.SKU == "" {
			return required("sku")
		}
		*into, f.items = append(*into, *item), append(f.items, item)
		return err
	})
}

// price passes over what it cannot read in a publisher's message, which may have a
// field of that name for purposes of its own. A price decides nothing.
func (f *form) price(r *reader, into **int64) *order.Error {
	if !f.lenient {
		return r.minorUnits(into, "price_decimal")
	}
	value, err := r.raw()
	if err == nil {
		_ = readAll(value, func(r *reader) *order.Error { return r.minorUnits(into, "") })
	}
	return err
}

func (r *reader) holds(into *[]order.Hold) *order.Error {
	return r.array(maxHolds, func() *order.Error {
		hold := order.Hold{Quantity: 1}
		err := r.object(holdFields, func(key []byte) *order.Error {
			switch string(key) {
			case "kind":
				return r.name(&hold.Kind)
			case "id":
				return r.id(&hold.ID, maxID)
			}
			return r.whole(&hold.Quantity, 1, maxQuantity)
		})
		switch kind := scalar.Fold(hold.Kind); {
		case err != nil:
			return err
		case kind == "":
			return required("kind")
		case kind == order.HoldStock || kind == order.HoldDriver:
			return order.Invalidf("kind", "%q is reserved for the holds that Lapse makes itself", hold.Kind)
		case hold.ID == "":
			return required("id")
		}
		*into = append(*into, hold)
		return nil
	})
}

func (r *reader) labels(into *map[string]string) *order.Error {
	labels := map[string]string{}
	*into = labels
	return r.members(func(key []byte) *order.Error {
		name, value := string(key), ""
		if err := checkID(name, maxID); err != nil {
			err.Message = "the name " + err.Message
			return err
		}
		var err *order.Error
		switch r.kind() {
		case 'n':
			return r.step()
		case 't':
			value, err = "true", r.step()
		case 'f':
			value, err = "false", r.step()
		case '{', '[':
			return r.expect("a string, a number or a boolean")
		default:
			err = r.text(&value, maxText)
		}
		if labels[name] = value; len(labels) > maxLabels {
			return invalid("is past the limit of %d labels", maxLabels)
		}
		return err
	})
}

func (r *reader) metadata(into *json.RawMessage) *order.Error {
	if r.kind() != '{' {
		return r.expect("an object")
	}
	start := r.offset()
	if err := r.skip(); err != nil {
		return err
	}
	written := r.body[start:r.offset()]
	value := jsontext.Value(bytes.Clone(written[bytes.IndexByte(written, '{'):]))
	if bytes.ContainsAny(value, " \t\r\n") {
		if err := value.Compact(); err != nil {
			return r.syntax(err)
		}
	}
	if len(value) > maxMetadata {
		return invalid("is over the limit of %d KiB", maxMetadata>>10)
	}
	*into = json.RawMessage(value)
	return nil
}
