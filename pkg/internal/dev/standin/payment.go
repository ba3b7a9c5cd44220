package standin

import "cmp"

// Currency is that of every payment.
const Currency = "CNY"

// State is how a payment stands.
type State int

// The states. Racing is payable, and is paid in the moment before a close arrives.
const (
	Unknown State = iota
	Payable
	Racing
	Processing
	Paid
	Closed
)

// Details are what a provider knows of a payment beside its amount and its State.
type Details struct {
	// Status replaces the provider's word for the State. At Stripe it is the intent's status.
	Status string
	// ReportedAs replaces the merchant's number in what Alipay and WeChat Pay say of the payment.
	ReportedAs string

	// ForOrder is a Stripe session's client_reference_id, and its intent's metadata.order_id.
	ForOrder string
	// Discount is what a Stripe session has already taken off the amount.
	Discount int64
	// SavesCard makes it a Stripe session in the mode setup.
	SavesCard bool
}

type payment struct {
	reference string
	amount    int64
	state     State
	Details
}

// status is the provider's word for how the payment stands.
func (pay *payment) status(words map[State]string) string {
	return cmp.Or(pay.Status, words[pay.state])
}

func (pay *payment) reportedNumber() string { return cmp.Or(pay.ReportedAs, pay.reference) }

// close is the merchant's try to close the payment, and reports whether it worked.
func (pay *payment) close() bool {
	switch pay.state {
	case Racing:
		pay.state = Paid
	case Payable:
		pay.state = Closed
		return true
	}
	return false
}

// Set puts an order's payment in a state.
func (p *Provider) Set(orderID string, amount int64, state State) {
	p.mu.Lock()
	defer p.mu.Unlock()
	reference := p.Reference(orderID)
	p.payments[reference] = &payment{reference: reference, amount: amount, state: state}
}

// Describe adds details to a payment that has been Set.
func (p *Provider) Describe(orderID string, d Details) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.payments[p.Reference(orderID)].Details = d
}

// State says how an order's payment stands.
func (p *Provider) State(orderID string) State {
	p.mu.Lock()
	defer p.mu.Unlock()
	pay := p.payments[p.Reference(orderID)]
	if pay == nil {
		return Unknown
	}
	return pay.state
}

// Pay is the buyer's try, and reports whether the money was taken.
func (p *Provider) Pay(orderID string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	pay := p.payments[p.Reference(orderID)]
	if pay == nil || pay.state == Closed {
		return false
	}
	pay.state = Paid
	return true
}
