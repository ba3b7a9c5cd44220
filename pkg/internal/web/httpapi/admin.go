package httpapi

import (
	"context"
	"net/http"
	"time"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/operator"
	"github.com/lapse/lapse/pkg/internal/web/access"
)

const needsApproval = "202 if it is only stored, to wait for a second operator."

var okOrAccepted = []int{http.StatusOK, http.StatusAccepted}

func (a *API) adminRoutes() {
	a.letterRoutes()
	a.pauseRoutes()
	a.refundRoutes()
	a.approvalRoutes()
	handleRun(a, route{
		pattern: "POST /v1/admin/retime",
		id:      "retime",
		summary: "Apply the present policies to running timers, and check held orders again",
	}, a.Operator.Retime)
	handleRun(a, route{
		pattern:     "POST /v1/admin/release",
		id:          "release",
		summary:     "Let held orders time out in spite of the doubt",
		description: needsApproval,
		statuses:    okOrAccepted,
	}, a.Operator.Release)
	handleRun(a, route{
		pattern:     "POST /v1/admin/reopen",
		id:          "reopen",
		summary:     "Undo cancels, and retake what they released",
		description: needsApproval,
		statuses:    okOrAccepted,
	}, a.Operator.Reopen)
	handleRun(a, route{
		pattern:     "POST /v1/admin/cancel",
		id:          "bulk-cancel",
		summary:     "Cancel orders as OPERATOR",
		description: needsApproval,
		statuses:    okOrAccepted,
	}, a.Operator.Cancel)
	handleRun(a, route{
		pattern: "POST /v1/admin/resend",
		id:      "resend",
		summary: "Send events again under the same ids",
	}, a.Operator.Resend)
	handle(a, route{
		pattern: "GET /v1/admin/audit",
		id:      "list-audit",
		summary: "List what operators did, newest first",
		role:    access.Viewer,
		query:   pageParams,
	}, func(c *call) (api.Page[api.AuditEntry], error) {
		id := func(e api.AuditEntry) int64 { return e.ID }
		return pageByID(c, id, func(before int64, limit int) ([]api.AuditEntry, error) {
			return a.DB.Audit.List(c.Context(), before, limit)
		})
	})
}

// handleRun registers an action that works through many orders, letters or events.
func handleRun[Request any](
	a *API, rt route, run func(context.Context, string, Request, operator.Progress) (api.Report, error),
) {
	rt.role = access.Operator
	rt.body = body[Request]()
	handle(a, rt, func(c *call) (api.Report, error) {
		request, err := readRequest[Request](c)
		if err != nil {
			return api.Report{}, err
		}
		return c.longRun(func() (api.Report, error) { return run(c.Context(), c.caller.Name, request, nil) })
	})
}

// longRun calls run with the server's write deadline lifted, so that it can last for as long as its caller waits.
func (c *call) longRun(run func() (api.Report, error)) (api.Report, error) {
	// These fail only on a connection that is gone, which ends the run as well.
	connection := http.NewResponseController(c.w)
	_ = connection.SetWriteDeadline(time.Time{})
	report, err := run()
	_ = connection.SetWriteDeadline(time.Now().Add(readTimeout))
	if report.Waiting() {
		c.status = http.StatusAccepted
	}
	return report, err
}

func (a *API) pauseRoutes() {
	handle(a, route{
		pattern: "GET /v1/admin/pause",
		id:      "get-pause",
		summary: "List the flows that are paused",
		role:    access.Viewer,
	}, func(c *call) (api.Paused, error) { return a.Operator.Paused(c.Context()) })
	handlePause := func(rt route, change func(context.Context, string, string) (api.Paused, error)) {
		rt.role = access.Operator
		rt.body = optionalBody[api.PauseRequest]()
		handle(a, rt, func(c *call) (api.Paused, error) {
			request, err := readRequest[api.PauseRequest](c)
			if err != nil {
				return api.Paused{}, err
			}
			return change(c.Context(), c.caller.Name, request.Flow)
		})
	}
	handlePause(route{
		pattern: "POST /v1/admin/pause",
		id:      "pause",
		summary: "Stop timeouts and reminders; actions go on",
	}, a.Operator.Pause)
	handlePause(route{
		pattern: "POST /v1/admin/resume",
		id:      "resume",
		summary: "Start timeouts and reminders again",
	}, a.Operator.Resume)
}

// idWithoutFields reads the id in the path of an action that takes no fields. A field in the body, such as
// dry_run, is refused and not ignored.
func (c *call) idWithoutFields() (int64, error) {
	if _, err := readRequest[api.NoFields](c); err != nil {
		return 0, err
	}
	return c.numericID()
}

func (a *API) refundRoutes() {
	handle(a, route{
		pattern: "GET /v1/admin/refunds",
		id:      "list-refunds",
		summary: "List the payments that must go back, oldest first",
		role:    access.Viewer,
		query: append([]param{
			{"order_id", "string", ""}, {"all", "boolean", "The resolved ones too."},
		}, pageParams...),
	}, func(c *call) (api.Page[api.Refund], error) {
		all, err := c.flag("all")
		if err != nil {
			return api.Page[api.Refund]{}, err
		}
		filter := api.RefundFilter{OrderID: c.query.Get("order_id"), WithResolved: all != nil && *all}
		id := func(r api.Refund) int64 { return r.ID }
		return pageByID(c, id, func(after int64, limit int) ([]api.Refund, error) {
			return a.DB.Refunds.List(c.Context(), filter, after, limit)
		})
	})
	handle(a, route{
		pattern:  "POST /v1/admin/refunds/{id}/resolve",
		id:       "resolve-refund",
		summary:  "Take a refund off the list",
		role:     access.Operator,
		body:     optionalBody[api.NoFields](),
		statuses: []int{http.StatusNoContent},
	}, func(c *call) (struct{}, error) {
		id, err := c.idWithoutFields()
		if err != nil {
			return struct{}{}, err
		}
		c.status = http.StatusNoContent
		return struct{}{}, a.Operator.ResolveRefund(c.Context(), c.caller.Name, id)
	})
}

func (a *API) approvalRoutes() {
	handle(a, route{
		pattern: "GET /v1/admin/approvals",
		id:      "list-approvals",
		summary: "List requests for a second operator, oldest first",
		role:    access.Viewer,
		query: append([]param{
			{"state", "string", "pending (the default), approved, rejected or any."},
		}, pageParams...),
	}, func(c *call) (api.Page[api.Approval], error) {
		id := func(r api.Approval) int64 { return r.ID }
		return pageByID(c, id, func(after int64, limit int) ([]api.Approval, error) {
			return a.Operator.Approvals(c.Context(), c.query.Get("state"), after, limit)
		})
	})
	handle(a, route{
		pattern: "POST /v1/admin/approvals/{id}/approve",
		id:      "approve",
		summary: "Run another operator's request",
		role:    access.Operator,
		body:    optionalBody[api.NoFields](),
	}, func(c *call) (api.Report, error) {
		id, err := c.idWithoutFields()
		if err != nil {
			return api.Report{}, err
		}
		return c.longRun(func() (api.Report, error) { return a.Operator.Approve(c.Context(), c.caller.Name, id, nil) })
	})
	handle(a, route{
		pattern: "POST /v1/admin/approvals/{id}/reject",
		id:      "reject",
		summary: "Drop a request",
		role:    access.Operator,
		body:    optionalBody[api.NoFields](),
	}, func(c *call) (*api.Approval, error) {
		id, err := c.idWithoutFields()
		if err != nil {
			return nil, err
		}
		return a.Operator.Reject(c.Context(), c.caller.Name, id)
	})
}
