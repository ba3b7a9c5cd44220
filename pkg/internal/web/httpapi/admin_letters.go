package httpapi

import (
	"cmp"
	"context"
	"slices"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/operator"
	"github.com/lapse/lapse/pkg/internal/web/access"
)

var letterParams = []param{
	{"reason", "string", ""}, {"kind", "string", "upstream, timer or delivery."}, {"order_id", "string", ""},
	{"state", "string", "open (the default), replayed, discarded or any."},
	{"since", "string", "Stored at or after this time."}, {"until", "string", "Stored before this time."},
}

func (a *API) letterRoutes() {
	handle(a, route{
		pattern: "GET /v1/admin/dead-letters",
		id:      "list-dead-letters",
		summary: "List dead letters, oldest first",
		role:    access.Viewer,
		query:   slices.Concat(letterParams, pageParams),
	}, a.listLetters)
	handle(a, route{
		pattern: "GET /v1/admin/dead-letters/groups",
		id:      "group-dead-letters",
		summary: "Count dead letters by reason",
		role:    access.Viewer,
		query:   letterParams,
	}, a.groupLetters)
	handle(a, route{
		pattern: "GET /v1/admin/dead-letters/{id}",
		id:      "get-dead-letter",
		summary: "Get a dead letter with its body and headers",
		role:    access.Viewer,
	}, func(c *call) (api.Letter, error) {
		id, err := c.numericID()
		if err != nil {
			return api.Letter{}, err
		}
		return a.Operator.Letter(c.Context(), id)
	})
	handleRun(a, route{
		pattern: "POST /v1/admin/dead-letters/replay",
		id:      "replay-dead-letters",
		summary: "Try dead letters again",
	}, a.Operator.Replay)
	handleRun(a, route{
		pattern:     "POST /v1/admin/dead-letters/discard",
		id:          "discard-dead-letters",
		summary:     "Close dead letters without trying them",
		description: needsApproval,
		statuses:    okOrAccepted,
	}, a.Operator.Discard)
	a.handleLetter(route{
		pattern: "POST /v1/admin/dead-letters/{id}/replay",
		id:      "replay-dead-letter",
		summary: "Try one dead letter again",
	}, a.Operator.Replay)
	a.handleLetter(route{
		pattern:     "POST /v1/admin/dead-letters/{id}/discard",
		id:          "discard-dead-letter",
		summary:     "Close one dead letter without trying it",
		description: needsApproval,
		statuses:    okOrAccepted,
	}, a.Operator.Discard)
}

func (a *API) handleLetter(
	rt route, run func(context.Context, string, api.Letters, operator.Progress) (api.Report, error),
) {
	rt.role = access.Operator
	rt.body = optionalBody[api.LetterOptions]()
	handle(a, rt, func(c *call) (api.Report, error) {
		id, idErr := c.numericID()
		options, err := readRequest[api.LetterOptions](c)
		if err = cmp.Or(idErr, err); err != nil {
			return api.Report{}, err
		}
		request := api.Letters{LetterFilter: api.LetterFilter{IDs: []int64{id}}, DryRun: options.DryRun}
		return c.longRun(func() (api.Report, error) { return run(c.Context(), c.caller.Name, request, nil) })
	})
}

func (c *call) letterFilter() (api.LetterFilter, error) {
	q := c.query
	since, sinceErr := c.time("since")
	until, untilErr := c.time("until")
	f := api.LetterFilter{
		Reason:  q.Get("reason"),
		Kind:    q.Get("kind"),
		OrderID: q.Get("order_id"),
		State:   q.Get("state"),
		Since:   since,
		Until:   until,
	}
	err := cmp.Or(sinceErr, untilErr, operator.CheckLetterFilter(&f))
	return f, err
}

func (a *API) listLetters(c *call) (api.Page[api.DeadLetter], error) {
	filter, err := c.letterFilter()
	if err != nil {
		return api.Page[api.DeadLetter]{}, err
	}
	id := func(l api.DeadLetter) int64 { return l.ID }
	return pageByID(c, id, func(after int64, limit int) ([]api.DeadLetter, error) {
		return a.DB.Letters.List(c.Context(), filter, after, limit)
	})
}

func (a *API) groupLetters(c *call) (api.List[api.LetterGroup], error) {
	filter, err := c.letterFilter()
	if err != nil {
		return api.List[api.LetterGroup]{}, err
	}
	groups, err := a.DB.Letters.Groups(c.Context(), filter)
	return listOf(groups), err
}
