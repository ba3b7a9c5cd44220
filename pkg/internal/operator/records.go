package operator

import (
	"cmp"
	"context"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/order"
)

// ResolveRefund takes a refund off the list, once the money has gone back.
func (s *Service) ResolveRefund(ctx context.Context, actor string, id int64) error {
	return s.changeRefund(ctx, actor, "resolve-refund", id, "there is no unresolved refund %d",
		func(tx *postgres.Tx) (bool, error) { return tx.ResolveRefund(ctx, id, actor) })
}

// UnresolveRefund puts back a refund that was taken off the list by mistake.
func (s *Service) UnresolveRefund(ctx context.Context, actor string, id int64) error {
	return s.changeRefund(ctx, actor, "unresolve-refund", id, "refund %d is not marked as made",
		func(tx *postgres.Tx) (bool, error) { return tx.UnresolveRefund(ctx, id) })
}

func (s *Service) changeRefund(ctx context.Context, actor, action string, id int64, refusal string, change func(*postgres.Tx) (bool, error)) error {
	found, err := s.db.Refunds.List(ctx, api.RefundFilter{WithResolved: true}, id-1, 1)
	if len(found) == 0 || found[0].ID != id {
		return cmp.Or[error](err, order.Errorf(order.NotFound, refusal, id))
	}
	return s.db.InTx(ctx, func(tx *postgres.Tx) error {
		if changed, err := change(tx); !changed {
			return cmp.Or[error](err, order.Errorf(order.NotFound, refusal, id))
		}
		return postgres.Audit(ctx, tx, actor, action, found[0])
	})
}

// PolicyChange is the audit log's detail for a policy that was stored.
type PolicyChange struct {
	order.Policy
	Was *order.Policy `json:"was,omitempty"`
}

// PolicyCheck may refuse a change on seeing the stored policy, which is nil if
// there is none. Nobody else can change that policy in between.
type PolicyCheck func(stored *order.Policy) error

func anyPolicy(*order.Policy) error { return nil }

// PutPolicy checks a policy and stores it. It gives back what it stored, with
// names spelt as the flow has them.
func (s *Service) PutPolicy(ctx context.Context, actor string, p order.Policy) (order.Policy, error) {
	return s.PutPolicyIf(ctx, actor, p, anyPolicy)
}

// PutPolicyIf is PutPolicy, unless a check refuses.
func (s *Service) PutPolicyIf(ctx context.Context, actor string, p order.Policy, check PolicyCheck) (order.Policy, error) {
	if err := p.Check(s.engine.Flows()); err != nil {
		return p, err
	}
	return p, s.db.InTx(ctx, func(tx *postgres.Tx) error {
		was, err := tx.LockPolicy(ctx, p.Name)
		if err != nil {
			return err
		}
		if err := check(was); err != nil {
			return err
		}
		if err := tx.PutPolicy(ctx, p); err != nil {
			return err
		}
		return postgres.Audit(ctx, tx, actor, "put-policy", PolicyChange{p, was})
	})
}

// DeletePolicy removes a policy.
func (s *Service) DeletePolicy(ctx context.Context, actor, name string) error {
	return s.DeletePolicyIf(ctx, actor, name, anyPolicy)
}

// DeletePolicyIf is DeletePolicy, unless a check refuses.
func (s *Service) DeletePolicyIf(ctx context.Context, actor, name string, check PolicyCheck) error {
	return s.db.InTx(ctx, func(tx *postgres.Tx) error {
		was, err := tx.LockPolicy(ctx, name)
		if was == nil {
			return cmp.Or[error](err, order.Errorf(order.NotFound, "there is no policy %q", name))
		}
		if err := check(was); err != nil {
			return err
		}
		if _, err := tx.DeletePolicy(ctx, name); err != nil {
			return err
		}
		return postgres.Audit(ctx, tx, actor, "delete-policy", struct {
			Name string        `json:"name"`
			Was  *order.Policy `json:"was"`
		}{name, was})
	})
}
