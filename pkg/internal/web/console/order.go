package console

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/order/ledger"
)

type orderPage struct {
	*order.View
	History     []historyEntry
	Unsure      bool   // see api.Timeline
	Cut         bool   // there is older history
	TimeoutTo   string // the status that its timeout leads to, or "" if it has none
	Cancellable bool
	OwnDeadline bool
	HeldBecause string
	HoldsState  string
	Facts, Ride facts
	Money       facts // its payments, and what providers answered
	Notes       facts // its metadata
	Refunds     []api.Refund
	Letters     []api.DeadLetter
	Requests    []api.Approval  // requests to change it that wait for approval
	Asked       map[string]bool // the actions of Requests
}

func (c *Console) order(v *visit) error {
	const maxMoments = 200
	d, err := c.Operator.Dossier(v.Context(), v.Form.Get("id"), maxMoments)
	if err != nil {
		return err
	}
	o := d.Order
	p := orderPage{
		View:        c.Operator.View(o, d.Now),
		Cut:         o.LastSeq > maxMoments,
		OwnDeadline: o.State.Timer.Own,
		HoldsState:  holdsState(o),
		Asked:       map[string]bool{},
		Unsure:      d.Timeline.Unsure,
		Refunds:     d.Refunds,
		Letters:     d.Letters,
		Requests:    d.Approvals,
	}
	flow, _ := c.Operator.Flows().Find(o.Flow) // a finished order outlives its flow's file
	if flow != nil {
		if i := slices.IndexFunc(flow.Timeouts, func(t order.Timeout) bool { return t.Status == o.Status }); i >= 0 {
			p.TimeoutTo = flow.Timeouts[i].To
		}
		p.Cancellable = slices.ContainsFunc(flow.Actions, func(a order.Transition) bool {
			return a.To == flow.Cancelled && slices.Contains(a.From, o.Status)
		})
	}
	p.History = c.history(d.Timeline.Moments, flow, o.Details.Currency)
	p.Facts = c.orderFacts(p.View)
	p.Ride = c.rideFacts(p.View, o.State.Ride, d.Timeline.Moments, d.Now)
	p.Money = c.moneyFacts(o)
	if len(p.Metadata) > 0 {
		p.Notes = c.factsOf(p.Metadata, asGiven)
	}
	if p.HeldReason != "" {
		p.HeldBecause = heldReason(p.HeldReason)
	}
	for _, a := range p.Requests {
		p.Asked[a.Action] = true
	}
	return render(v, "order", p)
}

// Due lists the refunds that have not been made.
func (p orderPage) Due() []api.Refund {
	return slices.DeleteFunc(slices.Clone(p.Refunds), func(r api.Refund) bool { return !r.ResolvedAt.IsZero() })
}

func holdsState(o *order.Order) string {
	switch {
	case o.State.Cancel.Type != "":
		return "Given back"
	case o.State.Stock.Phase == order.StockTaken || o.Ledger.Paid || !o.FinishedAt.IsZero():
		return "Kept"
	}
	return "Held"
}

func (c *Console) orderFacts(o *order.View) (fs facts) {
	fs.link("Customer", o.CustomerID, link("/orders", "q", o.CustomerID)+"&by=customer")
	if o.Amount != nil {
		fs.add("Amount", amount(*o.Amount, o.Currency))
	}
	if o.Payment != nil {
		fs.add("Payment", paymentName(*o.Payment))
	}
	fs.link("Watch", o.Watch, "/watches")
	fs.add("Created", c.when(o.CreatedAt))
	for _, name := range slices.Sorted(maps.Keys(o.Labels)) {
		fs.add(name, o.Labels[name])
	}
	return fs
}

var paymentWords = map[ledger.Status]string{
	ledger.StatusCounted:        "counted",
	ledger.StatusRefundRequired: "sent for refund",
	ledger.StatusWrongCurrency:  "not counted: another currency",
	ledger.StatusUnmatched:      "not counted: it may be another sale",
	ledger.StatusShared:         "not counted: too little for all the orders that name it",
}

func (c *Console) moneyFacts(o *order.Order) (fs facts) {
	for _, p := range o.Book().Views() {
		sum := "The whole amount"
		if p.Amount != nil {
			sum = amount(*p.Amount, cmp.Or(p.Currency, o.Details.Currency))
		}
		if p.Discount > 0 {
			sum += " after a discount of " + amount(p.Discount, cmp.Or(p.Currency, o.Details.Currency))
		}
		fs.add(paymentName(p.Payment), sum+", "+paymentWords[p.Status])
	}
	for a := range o.Ledger.Inquiries() {
		if a.Said != "" {
			said := strings.TrimPrefix(a.Reference+": ", ": ") + a.Said
			fs.add(cmp.Or(a.Provider, "The payment check")+" said", said+" ("+c.when(a.SaidAt)+")")
		}
	}
	return fs
}

func (c *Console) rideFacts(o *order.View, ride order.RideState, newestFirst []api.Moment, now time.Time) (fs facts) {
	if o.RideView == nil {
		return nil
	}
	if o.DriverID == nil {
		fs.add("Driver", "None yet")
	} else {
		fs.link("Driver", *o.DriverID, link("/orders", "q", *o.DriverID)+"&by=driver")
	}
	if o.ArrivedAt != nil {
		fs.add("Arrived", c.when(*o.ArrivedAt))
		if until := waitedUntil(ride, newestFirst, now); until.After(*o.ArrivedAt) {
			fs.add("Waited", elapsed(until.Sub(*o.ArrivedAt)))
		}
	}
	if o.NoFault {
		fs.add("Outcome", "The passenger did not come")
	}
	for _, fee := range []struct {
		label string
		minor int64
	}{
		{"Waiting fee", o.WaitFee},
		{"Cancel fee", o.CancelFee},
		{"No-show fee", o.NoShowFee},
		{"Driver's compensation", o.Compensation},
	} {
		if fee.minor != 0 {
			fs.add(fee.label, amount(fee.minor, o.Currency))
		}
	}
	return fs
}

// waitedUntil finds when the driver stopped waiting, which is the first change of status after the arrival.
func waitedUntil(ride order.RideState, newestFirst []api.Moment, now time.Time) time.Time {
	if ride.Waiting {
		return now
	}
	arrived := false
	for _, m := range slices.Backward(newestFirst) {
		switch {
		case m.From == m.To || m.At.Before(ride.ArrivedAt):
		case arrived:
			return cmp.Or(m.Deadline, m.At)
		default:
			arrived = m.Event == nil || m.Event.Order.ArrivedAt.Equal(ride.ArrivedAt)
		}
	}
	return time.Time{}
}
