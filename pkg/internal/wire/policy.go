package wire

import (
	"math"

	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/scalar"
)

var (
	policyFields = fields{
		"name", "flow", "status", "priority", "match", "valid_from", "valid_until", "timeout", "remind_before",
		"on_timeout", "extend_by", "max_extensions", "on_late_payment", "free_wait", "wait_fee_per_minute",
		"cancel_fee", "compensation", "updated_at", "reminders", "calendar", "no_show_fee", "currency", "warnings",
	}
	matchFields = fields{"sku", "category", "labels", "customer_tag"}
	stockFields = fields{"on_hand", "sku", "held", "available"}
)

// Policy reads a policy, also as GET gave it. The caller runs its Check.
func (d Decoder) Policy(name string, body []byte) (order.Policy, error) {
	if err := CheckID("name", name); err != nil {
		return order.Policy{}, err
	}
	body, err := prepare(body, MaxBody)
	if err != nil {
		return order.Policy{}, err
	}
	p := order.Policy{Name: name}
	err = readObject(body, policyFields, false, func(r *reader, key []byte) *order.Error {
		switch string(key) {
		case "name":
			return r.id(&p.Name, maxID)
		case "flow":
			return r.name(&p.Flow)
		case "status":
			return r.name(&p.Status)
		case "priority":
			return r.whole(&p.Priority, math.MinInt64, math.MaxInt64)
		case "match":
			return r.match(&p.Match)
		case "valid_from":
			return r.time(&p.ValidFrom, d.Zone)
		case "valid_until":
			return r.time(&p.ValidUntil, d.Zone)
		case "currency":
			return r.name(&p.Currency)
		case "updated_at", "warnings":
			return r.skip()
		}
		return r.term(&p.Terms, key)
	})
	switch {
	case err != nil:
		return order.Policy{}, err
	case p.Name != name:
		return order.Policy{}, order.Invalidf("name", "%q is not the name in the path, %q", p.Name, name)
	case p.Flow == "":
		return order.Policy{}, required("flow")
	}
	return p, nil
}

func (r *reader) term(t *order.Terms, key []byte) *order.Error {
	duration := func(into **scalar.Duration) *order.Error {
		*into = new(scalar.Duration)
		return r.duration(*into)
	}
	switch string(key) {
	case "timeout":
		t.Timeout = new(scalar.Duration)
		return r.timeout(t.Timeout)
	case "remind_before":
		return duration(&t.RemindBefore)
	case "reminders":
		t.Reminders = []scalar.Duration{}
		return r.array(order.MaxReminders, func() *order.Error {
			t.Reminders = append(t.Reminders, 0)
			return r.duration(&t.Reminders[len(t.Reminders)-1])
		})
	case "calendar":
		return r.name(&t.Calendar)
	case "no_show_fee":
		return r.minorUnits(&t.NoShowFee, "")
	case "extend_by":
		return duration(&t.ExtendBy)
	case "free_wait":
		return duration(&t.FreeWait)
	case "on_timeout":
		return r.name(&t.OnTimeout)
	case "on_late_payment":
		return r.name(&t.OnLatePayment)
	case "max_extensions":
		t.MaxExtensions = new(int64)
		return r.whole(t.MaxExtensions, 0, math.MaxInt64)
	case "wait_fee_per_minute":
		return r.minorUnits(&t.WaitFeePerMinute, "")
	case "cancel_fee":
		return r.minorUnits(&t.CancelFee, "")
	}
	return r.minorUnits(&t.Compensation, "")
}

func (r *reader) match(m *order.Match) *order.Error {
	return r.object(matchFields, func(key []byte) *order.Error {
		into := &m.CustomerTag
		switch string(key) {
		case "labels":
			return r.labels(&m.Labels)
		case "sku":
			into = &m.SKU
		case "category":
			into = &m.Category
		}
		err := r.id(into, maxID)
		if err == nil && *into == "" {
			// Taken as "not given", it would make the policy match every order.
			return invalid("must not be empty")
		}
		return err
	})
}

// Stock reads a stock level, also as GET gave it.
func (d Decoder) Stock(body []byte) (onHand int64, err error) {
	body, bad := prepare(body, MaxBody)
	if bad != nil {
		return 0, bad
	}
	onHand = -1
	bad = readObject(body, stockFields, false, func(r *reader, key []byte) *order.Error {
		if string(key) == "on_hand" {
			return r.whole(&onHand, 0, maxOnHand)
		}
		return r.skip()
	})
	switch {
	case bad != nil:
		return 0, bad
	case onHand < 0:
		return 0, required("on_hand")
	}
	return onHand, nil
}
