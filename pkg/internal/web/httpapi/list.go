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
	"github.com/lapse/lapse/pkg/internal/sheet"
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

const momentForms = "a time, a date, or a duration before now such as 30d."

// period reads since and until. Either is zero if it is absent.
func (c *call) period() (since, until time.Time, err error) {
	if !c.query.Has("since") && !c.query.Has("until") {
		return since, until, nil
	}
	now, err := c.api.DB.Clock(c.Context())
	if err != nil {
		return since, until, err
	}
	return c.api.Decoder.Period(c.query.Get("since"), c.query.Get("until"), now)
}

func (c *call) wantsCSV() (bool, error) {
	format := strings.ToLower(c.query.Get("format"))
	if format != "" && format != "json" && format != "csv" {
		return false, order.Invalidf("format", "%.40q is not json or csv", format)
	}
	return format == "csv", nil
}

// streamCSV sends a file that may take longer than a read is allowed.
func (c *call) streamCSV(name string, write func(context.Context, io.Writer) error) (err error) {
	c.answered, err = sheet.Serve(c.w, name, func(w io.Writer) error { return write(c.untimed, w) })
	return err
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
		last := views[len(views)-1]
		page.NextCursor = new(
			base64.RawURLEncoding.EncodeToString([]byte(strconv.FormatInt(last.CreatedAt.UnixMicro(), 10) + " " +
				last.ID)),
		)
	}
	return page, err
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
