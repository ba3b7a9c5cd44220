package console

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/record"
)

var filterFields = []string{"by", "q", "flow", "status", "cancel_type", "policy", "since", "until", "overdue"}

// orderFilter reads the search form, and also gives the fields that narrow it.
func (v *visit) orderFilter() (f record.OrderFilter, given url.Values, err error) {
	given = url.Values{}
	for _, name := range filterFields {
		if value := v.field(name); value != "" {
			given.Set(name, value)
		}
	}
	f = record.OrderFilter{Flow: v.field("flow"), Status: v.field("status"), CancelType: v.field("cancel_type"), Policy: v.field("policy")}
	switch q, by := v.field("q"), v.field("by"); {
	case q == "":
		given.Del("by")
	case by == "customer":
		f.CustomerID = q
	case by == "driver":
		f.DriverID = q
	default:
		f.IDs = []string{q}
	}
	if given.Has("overdue") {
		f.Overdue = new(true)
	}
	if f.Since, err = v.time("since"); err == nil {
		f.Until, err = v.time("until")
	}
	return f, given, err
}

type ordersPage struct {
	list[*order.View]
	Filter          url.Values
	Flows, Statuses []string
	CancelTypes     []order.CancelType
}

func (c *Console) orders(v *visit) error {
	p := ordersPage{
		Flows:       c.Engine.Flows().Names(),
		CancelTypes: []order.CancelType{order.ByTimeout, order.ByCustomer, order.ByDriver, order.ByOperator},
	}
	for _, flow := range c.Engine.Flows().All() {
		p.Statuses = append(p.Statuses, flow.Statuses...)
	}
	slices.Sort(p.Statuses)
	p.Statuses = slices.Compact(p.Statuses)

	filter, given, filterErr := v.orderFilter()
	after, cursorErr := readCursor(v.Form.Get("after"))
	p.Filter = given
	if err := cmp.Or(filterErr, cursorErr); err != nil {
		v.refuse(err)
		return render(v, "orders", p)
	}
	orders, _, err := c.DB.Orders(v.Context(), filter, after, pageSize+1)
	if err != nil {
		return err
	}
	p.list = listOf(v, c.views(orders, v.frame.Now), func(o *order.View) string { return decimal(o.CreatedAt.UnixMicro()) + "." + o.ID })
	return render(v, "orders", p)
}

func readCursor(cursor string) (record.OrderCursor, error) {
	if cursor == "" {
		return record.OrderCursor{}, nil
	}
	number, id, _ := strings.Cut(cursor, ".")
	micros, err := strconv.ParseUint(number, 10, 57)
	if err != nil {
		return record.OrderCursor{}, order.Invalidf("after", "is not a place that this list gave")
	}
	return record.OrderCursor{CreatedAt: time.UnixMicro(int64(micros)), ID: id}, nil
}

type orderPage struct {
	*order.View
	postgres.Timeline
	Cut         bool // there is older history
	Timed       bool // its status has a timeout
	Cancellable bool
	OwnDeadline bool
	CancelledBy string
	Stock       order.StockPhase
	Refunds     []record.Refund
	Letters     []record.DeadLetter
}

func (c *Console) findOrder(v *visit) (*order.Order, time.Time, error) {
	id := v.Form.Get("id")
	o, now, err := c.DB.Order(v.Context(), id)
	if o == nil && err == nil {
		err = order.Errorf(order.NotFound, "there is no order %.130q", id)
	}
	return o, now, err
}

func (c *Console) order(v *visit) error {
	const maxMoments = 200
	o, now, err := c.findOrder(v)
	if err != nil {
		return err
	}
	p := orderPage{
		View: c.Engine.View(o, now), Cut: o.LastSeq > maxMoments, OwnDeadline: o.State.Timer.Own,
		CancelledBy: strings.ToLower(string(o.State.Cancel.Type)), Stock: o.State.Stock.Phase,
	}
	if flow, err := c.Engine.Flows().Find(o.Flow); err == nil {
		p.Timed = slices.ContainsFunc(flow.Timeouts, func(t order.Timeout) bool { return t.Status == o.Status })
		cancel := flow.Action("cancel")
		p.Cancellable = cancel != nil && slices.Contains(cancel.From, o.Status)
	}
	ctx := v.Context()
	if p.Timeline, err = c.DB.Timeline(ctx, o.ID, maxMoments); err != nil {
		return err
	}
	if p.Refunds, err = c.DB.Refunds(ctx, record.RefundFilter{OrderID: o.ID, WithResolved: true}, 0, pageSize); err != nil {
		return err
	}
	if p.Letters, err = c.DB.DeadLetters(ctx, record.LetterFilter{OrderID: o.ID, State: record.LetterOpen}, 0, pageSize); err != nil {
		return err
	}
	return render(v, "order", p)
}
