package operator

import (
	"cmp"
	"context"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/order"
)

// ResolveRefund takes a refund off the list, once the money has gone back.
func (s *Service) ResolveRefund(ctx context.Context, actor string, id int64) error {
	return s.db.InTx(ctx, func(tx *postgres.Tx) error {
		if found, err := tx.ResolveRefund(ctx, id, actor); !found {
			return cmp.Or[error](err, order.Errorf(order.NotFound, "there is no unresolved refund %d", id))
		}
		return postgres.Audit(ctx, tx, actor, "resolve-refund", struct {
			ID int64 `json:"id"`
		}{id})
	})
}

// PutPolicy checks a policy and stores it. It gives back what it stored, with
// names spelt as the flow has them.
func (s *Service) PutPolicy(ctx context.Context, actor string, p order.Policy) (order.Policy, error) {
	if err := p.Check(s.engine.Flows()); err != nil {
		return p, err
	}
	return p, s.db.InTx(ctx, func(tx *postgres.Tx) error {
		if err := tx.PutPolicy(ctx, p); err != nil {
			return err
		}
		return postgres.Audit(ctx, tx, actor, "put-policy", p)
	})
}

// DeletePolicy removes a policy.
func (s *Service) DeletePolicy(ctx context.Context, actor, name string) error {
	return s.db.InTx(ctx, func(tx *postgres.Tx) error {
		if found, err := tx.DeletePolicy(ctx, name); !found {
			return cmp.Or[error](err, order.Errorf(order.NotFound, "there is no policy %q", name))
		}
		return postgres.Audit(ctx, tx, actor, "delete-policy", struct {
			Name string `json:"name"`
		}{name})
	})
}
