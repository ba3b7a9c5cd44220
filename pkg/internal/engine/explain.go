package engine

import (
	"cmp"
	"context"

	"github.com/lapse/lapse/pkg/internal/order"
)

// TryOrder gives the order that a create would make, and the policies that match it, winner first.
func (e *Engine) TryOrder(ctx context.Context, in order.Input) (*order.View, []order.PolicyMatch, error) {
	in.OrderID = cmp.Or(in.OrderID, newID().String())
	in.Source = order.FromAPI
	result := e.DryRun(ctx, []order.Input{in})[0]
	if result.Err != nil {
		return nil, nil, result.Err
	}
	policies, err := e.ExplainPolicies(ctx, result.Order)
	return result.Order, policies, err
}

// ExplainPolicies lists the policies that match an order as it was created, winner first.
func (e *Engine) ExplainPolicies(ctx context.Context, v *order.View) ([]order.PolicyMatch, error) {
	flow, err := e.Flows().Find(v.Flow)
	if err != nil {
		return nil, err
	}
	policies, err := e.db.Policies.Ranked(ctx)
	if err != nil {
		return nil, err
	}
	tagged := false
	if v.CustomerID != "" && policies.MatchTags() {
		noShows, err := e.db.Rides.CustomerNoShows(ctx, v.CustomerID, e.opts.RideWindow)
		if err != nil {
			return nil, err
		}
		tagged = noShows >= e.opts.Rules.FrequentNoShows
	}
	return policies.Explain(flow, v, cmp.Or(v.OccurredAt, v.CreatedAt), tagged), nil
}
