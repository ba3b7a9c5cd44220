package wire

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/lapse/lapse/pkg/internal/money"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/scalar"
)

// decimal is money in major units. It waits for the currency, which may come later in the body.
type decimal struct {
	field, text string
	into        **int64
	currency    *string // of its payment; nil for the order's
}

var twoDecimals = regexp.MustCompile(`\.\d\d+\s*$`)

// minorUnits refuses "25.00", which is how major units are written, and reads 2590.0,
// which is how a float prints. other names the field that takes decimals, if there is one.
func (r *reader) minorUnits(into **int64, other string) *order.Error {
	value, err := r.literal("a whole number")
	if err != nil {
		return err
	}
	n, bad := scalar.ParseWhole(string(value))
	switch {
	case bad == nil && twoDecimals.Match(value):
		err = invalid("%.40q has decimals", value)
	case bad != nil:
		err = invalid("%v", bad)
	case n < 0:
		return invalid("must be 0 or more")
	default:
		*into = &n
		return nil
	}
	if err.Message += " (money is in minor units, such as cents"; other != "" {
		err.Message += "; " + other + " takes 25.90"
	}
	err.Message += ")"
	return err
}

func (f *form) decimal(r *reader, d decimal) *order.Error {
	value, err := r.literal("a number such as 25.90")
	d.text = string(value)
	f.decimals = append(f.decimals, d)
	return err
}

// convertDecimals turns the body's decimals into minor units.
func (f *form) convertDecimals() *order.Error {
	for _, d := range f.decimals {
		currency := f.in.Details.Currency
		if d.currency != nil {
			*d.currency = cmp.Or(*d.currency, currency)
			currency = *d.currency
		} else if f.kind == kindAction {
			continue // an action takes no amount of the order's own
		}
		minor, err := money.Parse(d.text, currency)
		switch {
		case currency == "":
			return order.Invalidf(d.field, "needs currency")
		case err != nil:
			return order.Invalidf(d.field, "%v", err)
		case *d.into != nil && **d.into != minor:
			return order.Invalidf(d.field, "is %d minor units, but %s is %d", minor, strings.TrimSuffix(d.field, "_decimal"), **d.into)
		}
		*d.into = &minor
	}
	for i, item := range f.items {
		f.in.Details.Items[i] = *item
	}
	return nil
}

func (f *form) payment(r *reader, into *order.Payment) *order.Error {
	return r.object(paymentFields, func(key []byte) *order.Error {
		switch string(key) {
		case "provider":
			return r.id(&into.Provider, maxID)
		case "aliases":
			return r.array(maxAliases, func() *order.Error {
				var alias string
				err := r.id(&alias, maxReference)
				if alias != "" {
					into.Aliases = append(into.Aliases, alias)
				}
				return err
			})
		case "amount":
			return r.minorUnits(&into.Amount, "amount_decimal")
		case "amount_decimal":
			return f.decimal(r, decimal{field: "payment.amount_decimal", into: &into.Amount, currency: &into.Currency})
		case "currency":
			return r.id(&into.Currency, maxCurrency)
		}
		return r.id(&into.Reference, maxReference)
	})
}

// Payment reads the payment that a payment check's answer names, in an order of a currency.
func Payment(body []byte, currency string) (*order.Payment, error) {
	f := form{kind: kindAction, lenient: true}
	f.in.Details.Currency = currency
	if err := f.read(body, fields{"payment"}); err != nil {
		return nil, err
	}
	return f.in.Details.Payment, plain(f.finish())
}
