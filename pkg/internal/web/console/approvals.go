package console

import (
	"fmt"
	"strings"

	"github.com/lapse/lapse/pkg/internal/record"
)

type approvalsPage struct {
	list[approval]
	State string
}

type approval struct {
	record.Approval
	Title string
	Own   bool
}

func (c *Console) approvals(v *visit) error {
	after, err := v.number("after")
	if err != nil {
		return err
	}
	stored, err := c.Operator.Approvals(v.Context(), v.field("state"), after, pageSize+1)
	if err != nil {
		return err
	}
	approvals := make([]approval, len(stored))
	for i, a := range stored {
		words := wording[a.Action]
		approvals[i] = approval{a, words.verb + " " + counted(a.Matched, words.noun), strings.EqualFold(a.RequestedBy, v.actor())}
	}
	return render(v, "approvals", approvalsPage{listOf(v, approvals, func(a approval) string { return decimal(a.ID) }), v.field("state")})
}

func (c *Console) approve(v *visit) (notice, error) {
	id, err := v.number("id")
	if err != nil {
		return notice{}, err
	}
	report, err := c.Operator.Approve(v.Context(), v.actor(), id, nil)
	if report.Approval == nil {
		return notice{}, err
	}
	return v.outcome(report.Approval.Action, report, err)
}

func (c *Console) reject(v *visit) (notice, error) {
	id, err := v.number("id")
	if err == nil {
		_, err = c.Operator.Reject(v.Context(), v.actor(), id)
	}
	return notice{good, fmt.Sprintf("Request %d is rejected.", id)}, err
}
