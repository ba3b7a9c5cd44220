package postgres

import (
	"context"
	"slices"

	"github.com/lapse/lapse/pkg/internal/order"
)

// LockPolicy reads a policy, or nil if there is none. Until the commit nobody else
// can change any policy, since each change updates the control row.
func (tx *Tx) LockPolicy(ctx context.Context, name string) (*order.Policy, error) {
	if _, err := tx.conn.ExecContext(ctx, `SELECT FROM control FOR UPDATE`); err != nil {
		return nil, doing("locking the policies", err)
	}
	policies, err := tx.Policies(ctx)
	if i := slices.IndexFunc(policies, func(p order.Policy) bool { return p.Name == name }); i >= 0 {
		return &policies[i], err
	}
	return nil, err
}
