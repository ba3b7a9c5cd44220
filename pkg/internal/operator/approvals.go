package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/order"
)

// ApprovalsRequired reports whether reopen, release, bulk cancel and discard wait
// for a second operator.
func (s *Service) ApprovalsRequired(ctx context.Context) (bool, error) {
	if s.approve {
		return true, nil
	}
	return s.db.Approvals.Required(ctx)
}

// Approvals lists a page of approvals, oldest first. No state means the pending ones.
func (s *Service) Approvals(ctx context.Context, state string, after int64, limit int) ([]api.Approval, error) {
	state = cmp.Or(state, api.ApprovalPending)
	switch state {
	case AnyState:
		state = ""
	case api.ApprovalPending, api.ApprovalApproved, api.ApprovalRejected:
	default:
		return nil, order.Invalidf("state", "%.40q is not pending, approved, rejected or any", state)
	}
	return s.db.Approvals.List(ctx, state, after, limit)
}

// Reject drops a pending request. Its author may do so too.
func (s *Service) Reject(ctx context.Context, actor string, id int64) (*api.Approval, error) {
	return s.decide(ctx, actor, id, "reject", api.ApprovalRejected)
}

// Approve runs another operator's request on what that operator saw. The decision
// commits first, so it runs at most once; one that stops early must be requested again.
func (s *Service) Approve(ctx context.Context, actor string, id int64, progress Progress) (api.Report, error) {
	a, err := s.decide(ctx, actor, id, "approve", api.ApprovalApproved)
	if err != nil {
		return api.Report{}, err
	}
	var report api.Report
	p, err := s.previewOf(ctx, actor, a)
	if err == nil {
		report, err = s.confirm(ctx, actor, p, progress)
	}
	report.Stopped = err != nil
	if err != nil {
		a.Failure = err.Error()
	} else if report.Failed > 0 {
		a.Failure = fmt.Sprintf("%d of %d could not be done: %s",
			report.Failed, report.Matched, report.Failures[0].Detail)
	}
	result := encode(report)
	report.Approval = a
	return report, errors.Join(err, s.db.Approvals.SetResult(context.WithoutCancel(ctx), id, result, a.Failure))
}

// previewOf gives what an approval covers. One that an earlier release stored has
// only a filter and a count, and is refused if the filter has come to select more.
func (s *Service) previewOf(ctx context.Context, actor string, a *api.Approval) (postgres.Preview, error) {
	if a.Preview != "" {
		return s.findPreview(ctx, a.Preview, a.Action)
	}
	t, err := s.taskOf(a.Action, actor, a.Request)
	if err != nil {
		return postgres.Preview{}, err
	}
	report, err := s.preview(ctx, t, nil)
	if err != nil {
		return postgres.Preview{}, err
	}
	if report.Matched > a.Matched {
		return postgres.Preview{}, order.Errorf(order.Conflict,
			"the request was for %d, and now selects %d; it must be made again", a.Matched, report.Matched)
	}
	return s.findPreview(ctx, report.Preview, a.Action)
}

// requestApproval stores a preview for a second operator, unless it is waiting already.
func (s *Service) requestApproval(
	ctx context.Context, actor string, p postgres.Preview,
) (report api.Report, err error) {
	err = s.db.InTx(ctx, func(tx *postgres.Tx) (err error) {
		report.Approval, err = tx.SameApproval(ctx, p)
		if err != nil || report.Approval != nil {
			return err
		}
		report.Approval, err = tx.AddApproval(ctx, api.Approval{
			Action:      p.Action,
			Request:     p.Request,
			Matched:     p.Items,
			RequestedBy: actor,
			Preview:     p.ID,
		})
		if err != nil {
			return err
		}
		return postgres.Audit(ctx, tx, actor, "request-approval", report.Approval)
	})
	if a := report.Approval; err == nil && a.State != api.ApprovalPending {
		return api.Report{}, order.Errorf(order.Conflict, "this was approval %d, which %s has already %s",
			a.ID, a.DecidedBy, a.State)
	}
	return report, err
}

func (s *Service) needsApproval(ctx context.Context, action string) (bool, error) {
	if action == actionRetime || action == actionReplay {
		return false, nil
	}
	return s.ApprovalsRequired(ctx)
}

func (s *Service) decide(
	ctx context.Context, actor string, id int64, action, state string,
) (a *api.Approval, err error) {
	err = s.db.InTx(ctx, func(tx *postgres.Tx) (err error) {
		a, err = tx.LockApproval(ctx, id)
		switch {
		case err != nil:
			return err
		case a == nil:
			return order.Errorf(order.NotFound, "there is no approval %d", id)
		case a.State != api.ApprovalPending:
			return order.Errorf(order.Conflict, "approval %d has already been %s by %s", id, a.State, a.DecidedBy)
		case state == api.ApprovalApproved && strings.EqualFold(a.RequestedBy, actor):
			return order.Errorf(order.Conflict,
				"%s made this request, so another operator must approve it", a.RequestedBy)
		}
		a, err = tx.DecideApproval(ctx, id, state, actor)
		if err != nil {
			return err
		}
		return postgres.Audit(ctx, tx, actor, action, a)
	})
	return a, err
}
