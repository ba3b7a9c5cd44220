package operator

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/record"
)

// guarded runs a request at once, or stores it for a second operator together
// with what a dry run says that it covers.
func guarded[Request any](ctx context.Context, s *Service, actor, action string, request Request, dryRun bool,
	run func(dryRun bool) (Report, error),
) (Report, error) {
	required, err := s.ApprovalsRequired(ctx)
	if err != nil {
		return Report{}, err
	}
	if dryRun || !required {
		return run(dryRun)
	}
	preview, err := run(true)
	if err != nil {
		return Report{}, err
	}
	text, err := json.Marshal(request)
	if err != nil {
		return Report{}, err
	}
	var stored *record.Approval
	err = s.db.InTx(ctx, func(tx *postgres.Tx) (err error) {
		stored, err = tx.AddApproval(ctx, record.Approval{Action: action, Request: text, Matched: preview.Matched, RequestedBy: actor})
		if err != nil {
			return err
		}
		return postgres.Audit(ctx, tx, actor, "request-approval", stored)
	})
	if err != nil {
		return Report{}, err
	}
	return Report{Approval: stored}, nil
}

// ApprovalsRequired reports whether reopen, bulk cancel and discard wait for a
// second operator.
func (s *Service) ApprovalsRequired(ctx context.Context) (bool, error) {
	if s.approve {
		return true, nil
	}
	return s.db.ApprovalsRequired(ctx)
}

// Approvals lists a page of approvals, oldest first. No state means the pending ones.
func (s *Service) Approvals(ctx context.Context, state string, after int64, limit int) ([]record.Approval, error) {
	switch state = cmp.Or(state, record.ApprovalPending); state {
	case AnyState:
		state = ""
	case record.ApprovalPending, record.ApprovalApproved, record.ApprovalRejected:
	default:
		return nil, order.Invalidf("state", "%.40q is not pending, approved, rejected or any", state)
	}
	return s.db.Approvals(ctx, state, after, limit)
}

// Reject drops a pending request. Its author may do so too.
func (s *Service) Reject(ctx context.Context, actor string, id int64) (*record.Approval, error) {
	return s.decide(ctx, actor, id, "reject", record.ApprovalRejected)
}

// Approve runs another operator's request. The decision commits first, so it
// runs at most once; one that stops early must be requested again.
func (s *Service) Approve(ctx context.Context, actor string, id int64, progress Progress) (Report, error) {
	a, err := s.decide(ctx, actor, id, "approve", record.ApprovalApproved)
	if err != nil {
		return Report{}, err
	}
	var report Report
	switch a.Action {
	case actionReopen:
		var r ReopenRequest
		if err = json.Unmarshal(a.Request, &r); err == nil {
			report, err = s.reopen(ctx, actor, r, progress)
		}
	case actionCancel:
		var r CancelRequest
		if err = json.Unmarshal(a.Request, &r); err == nil {
			report, err = s.cancel(ctx, actor, r, progress)
		}
	case actionDiscard:
		var r Letters
		if err = json.Unmarshal(a.Request, &r); err == nil {
			report, err = s.settleLetters(ctx, actor, actionDiscard, r, progress, s.letters.Discard)
		}
	default:
		err = order.Errorf(order.Conflict, "this release does not know the action %q", a.Action)
	}
	report.Stopped = err != nil
	result, _ := json.Marshal(report) // numbers and strings always encode
	report.Approval = a
	return report, errors.Join(err, s.db.SetApprovalResult(context.WithoutCancel(ctx), id, result))
}

func (s *Service) decide(ctx context.Context, actor string, id int64, action, state string) (a *record.Approval, err error) {
	err = s.db.InTx(ctx, func(tx *postgres.Tx) (err error) {
		switch a, err = tx.LockApproval(ctx, id); {
		case err != nil:
			return err
		case a == nil:
			return order.Errorf(order.NotFound, "there is no approval %d", id)
		case a.State != record.ApprovalPending:
			return order.Errorf(order.Conflict, "approval %d has already been %s by %s", id, a.State, a.DecidedBy)
		case state == record.ApprovalApproved && strings.EqualFold(a.RequestedBy, actor):
			return order.Errorf(order.Conflict, "%s made this request, so another operator must approve it", a.RequestedBy)
		}
		if a, err = tx.DecideApproval(ctx, id, state, actor); err != nil {
			return err
		}
		return postgres.Audit(ctx, tx, actor, action, a)
	})
	return a, err
}
