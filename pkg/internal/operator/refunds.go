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

func (s *Service) changeRefund(
	ctx context.Context, actor, action string, id int64, refusal string, change func(*postgres.Tx) (bool, error),
) error {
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

// ListRefunds gives a page of refunds, oldest first, and counts all that the filter selects.
func (s *Service) ListRefunds(
	ctx context.Context, f api.RefundFilter, after int64, limit int,
) (page []api.Refund, total int, err error) {
	page, err = s.db.Refunds.List(ctx, f, after, limit)
	if err != nil {
		return nil, 0, err
	}
	total, err = s.db.Refunds.Count(ctx, f)
	return page, total, err
}

// Refund reads one refund, whether or not it has been made.
func (s *Service) Refund(ctx context.Context, id int64) (api.Refund, error) {
	found, err := s.db.Refunds.List(ctx, api.RefundFilter{ID: id, WithResolved: true}, 0, 1)
	if err != nil {
		return api.Refund{}, err
	}
	if len(found) == 0 {
		return api.Refund{}, order.Errorf(order.NotFound, "there is no refund %d", id)
	}
	return found[0], nil
}
