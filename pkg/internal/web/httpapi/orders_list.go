package httpapi

import (
	"cmp"
	"context"
	"encoding/base64"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/operator"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/wire"
)

func (c *call) orderFilter() (f api.OrderFilter, err error) {
	q := c.query
	f = api.OrderFilter{
		Flow:       q.Get("flow"),
		Status:     q.Get("status"),
		CustomerID: q.Get("customer_id"),
		DriverID:   q.Get("driver_id"),
		Policy:     q.Get("policy"),
		CancelType: strings.ToUpper(q.Get("cancel_type")),
		Phase:      strings.ToLower(q.Get("phase")),
	}
	if !slices.Contains([]order.CancelType{"", order.ByTimeout, order.ByCustomer, order.ByDriver, order.ByOperator},
		order.CancelType(f.CancelType)) {
		return f, order.Invalidf("cancel_type", "%.40q is not TIMEOUT, CUSTOMER, DRIVER or OPERATOR", f.CancelType)
	}
	held, heldErr := c.flag("held")
	overdue, overdueErr := c.flag("overdue")
	if held != nil && !*held {
		heldErr = order.Invalidf("held", "can only be true")
	}
	f.Held = held != nil
	f.Overdue = overdue
	f.Since, f.Until, err = c.period()
	return f, cmp.Or(err, heldErr, overdueErr, operator.CheckPhase(f.Phase))
}

func (a *API) listOrders(c *call) (page api.Page[*order.View], err error) {
	q := c.query
	filter, err := c.orderFilter()
	asCSV, formatErr := c.wantsCSV()
	limit, limitErr := c.limit()
	after, cursorErr := readOrderCursor(q.Get("cursor"))
	if err = cmp.Or(err, formatErr, limitErr, cursorErr); err != nil {
		return page, err
	} else if asCSV {
		return page, c.streamCSV("orders", func(ctx context.Context, w io.Writer) error {
			return a.Operator.ExportOrders(ctx, w, filter)
		})
	}
	orders, more, err := a.DB.Orders.List(c.Context(), filter, after, limit)
	if err != nil {
		return page, err
	}
	now, err := a.DB.Clock(c.Context())
	views := make([]*order.View, len(orders))
	for i, o := range orders {
		views[i] = a.Engine.View(o, now)
	}
	page.Items = views
	if more {
		page.NextCursor = new(orderCursor(views[len(views)-1]))
	}
	return page, err
}

// orderCursor gives the cursor of the page that follows an order.
func orderCursor(last *order.View) string {
	text := strconv.FormatInt(last.CreatedAt.UnixMicro(), 10) + " " + last.ID
	return base64.RawURLEncoding.EncodeToString([]byte(text))
}

func readOrderCursor(cursor string) (api.OrderCursor, error) {
	if cursor == "" {
		return api.OrderCursor{}, nil
	}
	text, decodeErr := base64.RawURLEncoding.DecodeString(cursor)
	number, id, _ := strings.Cut(string(text), " ")
	micros, err := strconv.ParseUint(number, 10, 57)
	if cmp.Or(decodeErr, err, wire.CheckID("cursor", id)) != nil {
		return api.OrderCursor{}, order.Invalidf("cursor", "is not one that this list gave")
	}
	return api.OrderCursor{CreatedAt: time.UnixMicro(int64(micros)), ID: id}, nil
}
