package httpapi

import (
	"cmp"
	"net/http"
	"net/url"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/engine"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/web/access"
	"github.com/lapse/lapse/pkg/internal/wire"
)

func (a *API) orderRoutes() {
	handle(a, route{
		pattern:     "POST /v1/orders",
		id:          "create-order",
		summary:     "Create an order",
		description: "200 if the same order exists, and a conflict if one with this id differs.",
		role:        access.Service,
		body:        body[api.NewOrder](),
		idempotent:  true,
		statuses:    []int{201, 200},
		query: []param{
			{
				"dry_run",
				"boolean",
				"Store nothing. Answer 200 with the order, and with policies: those that match it, winner first.",
			},
		},
	}, a.createOrder)
	handle(a, route{
		pattern:    "POST /v1/orders/{id}/{action}",
		id:         "act",
		summary:    "Apply one of the flow's actions",
		role:       access.Service,
		body:       optionalBody[api.ActionRequest](),
		idempotent: true,
	}, changeHandler(func(c *call, id string) (order.Input, error) {
		action, err := c.path("action")
		if err != nil {
			return order.Input{}, err
		}
		return a.Decoder.Action(id, action, c.body)
	}))
	handle(a, route{
		pattern:    "PATCH /v1/orders/{id}",
		id:         "update-order",
		summary:    "Change an order's details",
		role:       access.Service,
		body:       body[api.OrderPatch](),
		idempotent: true,
	}, changeHandler(func(c *call, id string) (order.Input, error) { return a.Decoder.Update(id, c.body) }))
	handle(a, route{
		pattern:     "PUT /v1/orders/{id}/deadline",
		id:          "set-deadline",
		summary:     "Move or remove the deadline",
		description: "A timeout counts from now.",
		role:        access.Service,
		body:        body[api.Timing](),
		idempotent:  true,
	}, changeHandler(func(c *call, id string) (order.Input, error) { return a.Decoder.Deadline(id, c.body) }))
	handle(a, route{
		pattern: "GET /v1/orders/{id}",
		id:      "get-order",
		summary: "Get an order",
		role:    access.Viewer,
	}, a.getOrder)
	handle(a, route{
		pattern: "GET /v1/orders/{id}/history",
		id:      "get-history",
		summary: "List an order's changes, oldest first",
		role:    access.Viewer,
	}, a.getHistory)
	handle(a, route{
		pattern: "GET /v1/orders",
		id:      "list-orders",
		summary: "List orders, newest first",
		role:    access.Viewer,
		query: append([]param{
			{"flow", "string", ""}, {"status", "string", ""}, {"customer_id", "string", ""},
			{"driver_id", "string", ""}, {"overdue", "boolean", "Past the deadline and still in the same status."},
			{"phase", "string", "running, asking, closing, held or failed."},
			{"held", "boolean", "Only orders that have a held_reason."},
			{"cancel_type", "string", "TIMEOUT, CUSTOMER, DRIVER or OPERATOR."},
			{"policy", "string", "The policy that set the deadline."},
			{"since", "string", "When it finished or, if it is open, was created: " + timeForms},
			{"until", "string", "Like since."},
			{"format", "string", "json, or csv for every order that matches, in one reply."},
		}, pageParams...),
	}, a.listOrders)
}

// submit queues a request's input for the engine, and waits for the result.
func (c *call) submit(in order.Input) engine.Result {
	in.Source = order.FromAPI
	in.TraceParent = wire.TraceParent(c.Header.Get("Traceparent"))
	if key := c.Header.Get("Idempotency-Key"); key != "" {
		if err := wire.CheckID("Idempotency-Key", key); err != nil {
			return engine.Result{Err: err}
		}
		in.RequestID = key
		in.Idempotent = true
	}
	return c.api.Queue.Do(c.Context(), in)
}

func (a *API) createOrder(c *call) (*order.View, error) {
	in, err := a.Decoder.Create(c.body)
	if err != nil {
		return nil, err
	}
	dryRun, err := c.dryRun()
	if err != nil {
		return nil, err
	}
	if dryRun {
		return nil, a.tryOrder(c, in)
	}
	result := c.submit(in)
	if result.Outcome == order.Applied {
		c.status = http.StatusCreated
		c.w.Header().Set("Location", "/v1/orders/"+url.PathEscape(result.Order.ID))
	}
	return result.Order, result.Err
}

func (a *API) tryOrder(c *call, in order.Input) error {
	view, policies, err := a.Engine.TryOrder(c.Context(), in)
	if err == nil {
		err = writeJSON(c.w, http.StatusOK, "application/json", api.TriedOrder{View: view, Policies: policies})
	}
	c.answered = err == nil
	return err
}

// changeHandler makes the handler of a route that changes the order in its path. read makes the input.
func changeHandler(read func(c *call, id string) (order.Input, error)) func(*call) (*order.View, error) {
	return func(c *call) (*order.View, error) {
		id, err := c.path("id")
		if err != nil {
			return nil, err
		}
		in, err := read(c, id)
		if err != nil {
			return nil, err
		}
		result := c.submit(in)
		return result.Order, result.Err
	}
}

func noOrder(id string) error { return order.Errorf(order.NotFound, "there is no order %q", id) }

func (a *API) getOrder(c *call) (*order.View, error) {
	id, err := c.path("id")
	if err != nil {
		return nil, err
	}
	o, now, err := a.DB.Orders.Get(c.Context(), id)
	if o == nil || err != nil {
		return nil, cmp.Or(err, noOrder(id))
	}
	return a.Engine.View(o, now), nil
}

func (a *API) getHistory(c *call) (history api.List[api.Change], err error) {
	id, err := c.path("id")
	if err != nil {
		return history, err
	}
	history.Items, err = a.DB.Orders.History(c.Context(), id)
	if err == nil && history.Items == nil {
		err = noOrder(id)
	}
	return history, err
}
