package console

import (
	"encoding/json"
	"strings"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/operator"
)

type approval struct {
	api.Approval
	Title, Explains string
	Own             bool
	Facts           facts
	Sample          operator.Sample
	Failed          bool
	Outcome         string
}

func approvalTitle(a api.Approval) string {
	return corrections[a.Action].Verb + " " + counted(a.Matched, corrections[a.Action].Noun)
}

func (c *Console) approvals(v *visit) error {
	after, err := v.number("after")
	if err != nil {
		return err
	}
	stored, err := c.Operator.Approvals(v.Context(), v.Form.Get("state"), after, pageSize+1)
	if err != nil {
		return err
	}
	approvals := make([]approval, len(stored))
	for i, a := range stored {
		approvals[i], err = c.describeApproval(v, a)
		if err != nil {
			return err
		}
	}
	page := listOf(v, approvals, func(a approval) string { return decimal(a.ID) })
	if page.isEmptyLaterPage() {
		return v.goToFirstPage(page.First)
	}
	return render(v, "approvals", page)
}

func (c *Console) describeApproval(v *visit, stored api.Approval) (a approval, err error) {
	a = approval{
		Approval: stored,
		Title:    approvalTitle(stored),
		Explains: corrections[stored.Action].Explains,
		Own:      strings.EqualFold(stored.RequestedBy, v.actor()),
		Facts:    c.requestFacts(stored.Action, stored.Request, stored.RequestedAt),
	}
	var report api.Report
	if json.Unmarshal(a.Result, &report) == nil {
		a.Outcome = reportText(a.Action, report)
		a.Failed = a.Failure != "" || report.Failed > 0 || report.Stopped
		if report.Stopped {
			a.Outcome += " The run stopped early. " + sentence(a.Failure)
		}
	}
	if a.State == api.ApprovalPending {
		a.Sample, err = c.sampleOf(v, a.Action, a.Preview, a.Matched)
	}
	return a, err
}

func (c *Console) approve(v *visit) (result, error) {
	id, err := v.number("id")
	if err != nil {
		return result{}, err
	}
	report, err := c.Operator.Approve(v.Context(), v.actor(), id, nil)
	if report.Approval == nil {
		return result{}, err
	}
	return v.outcome(report.Approval.Action, report, err)
}

func (c *Console) reject(v *visit) (result, error) {
	id, err := v.number("id")
	if err == nil {
		_, err = c.Operator.Reject(v.Context(), v.actor(), id)
	}
	return done("Request %d is rejected.", id), err
}
