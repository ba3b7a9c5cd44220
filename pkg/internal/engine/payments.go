package engine

import (
	"context"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/order/ledger"
)

// lockRefunds lets decisions see which of an order's refunds have been made.
func (b *batch) lockRefunds(ctx context.Context, tx *postgres.Tx) error {
	var ids []string
	for id, s := range b.cases {
		ids = appendIf(s.Order != nil && s.Order.Ledger.HasRefunds(), ids, id)
	}
	if ids == nil {
		return nil
	}
	return tx.LockRefunds(ctx, ids, func(id string, r *ledger.Refund) {
		l := &b.cases[id].Order.Ledger
		l.Refunds = append(l.Refunds, r)
	})
}

// loadSharers finds the other orders that name a payment which a provider has reported.
func (b *batch) loadSharers(ctx context.Context, tx *postgres.Tx) error {
	reported := map[string][]ledger.Payment{}
	for in := range b.inputs() {
		if p := in.ReportedPayment(); p != nil {
			reported[in.OrderID] = append(reported[in.OrderID], *p)
		}
	}
	sharers, err := tx.Sharers(ctx, reported)
	for id, others := range sharers {
		for i, other := range others {
			// One that is in this batch must be seen as the decisions before have left it.
			if s := b.cases[other.ID]; s != nil && s.Order != nil {
				others[i] = s.Order
			}
		}
		b.cases[id].Sharers = others
	}
	return err
}
