package engine

import (
	"context"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/order"
)

// lockRefunds lets decisions see which of an order's refunds have been made.
func (b *batch) lockRefunds(ctx context.Context, tx *postgres.Tx) error {
	var ids []string
	for id, s := range b.cases {
		ids = appendIf(s.Order != nil && s.Order.HasRefunds(), ids, id)
	}
	if ids == nil {
		return nil
	}
	return tx.LockRefunds(ctx, ids, func(id string, r *order.Refund) { b.cases[id].Refunds = append(b.cases[id].Refunds, r) })
}
