package console

import "github.com/lapse/lapse/pkg/internal/record"

type refundsPage struct {
	list[record.Refund]
	All bool
}

func (c *Console) refunds(v *visit) error {
	after, err := v.number("after")
	if err != nil {
		return err
	}
	all := v.field("all") != ""
	refunds, err := c.DB.Refunds(v.Context(), record.RefundFilter{WithResolved: all}, after, pageSize+1)
	if err != nil {
		return err
	}
	return render(v, "refunds", refundsPage{listOf(v, refunds, func(r record.Refund) string { return decimal(r.ID) }), all})
}

func (c *Console) resolveRefund(v *visit) (notice, error) {
	id, err := v.number("id")
	if err != nil {
		return notice{}, err
	}
	return notice{good, "The refund is marked as made."}, c.Operator.ResolveRefund(v.Context(), v.actor(), id)
}
