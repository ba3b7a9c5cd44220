package operator

import (
	"cmp"
	"context"
	"slices"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/order"
)

func (s *Service) describe(p order.Pause) api.Paused {
	if slices.Contains(p, order.AllFlows) {
		return api.Paused{All: true, Flows: s.engine.Flows().Names()}
	}
	return api.Paused{Flows: append([]string{}, p...)}
}

// Paused says which flows are paused.
func (s *Service) Paused(ctx context.Context) (api.Paused, error) {
	c, err := s.db.Installation.Control(ctx, 0)
	return s.describe(c.Paused), err
}

// Pause stops a flow's timeouts and reminders on every instance, or all for "". A
// flow's own pause is kept beside a pause of all.
func (s *Service) Pause(ctx context.Context, actor, flow string) (api.Paused, error) {
	return s.changePause(ctx, actor, "pause", flow, func(was order.Pause, flow string) order.Pause {
		return slices.Compact(slices.Sorted(slices.Values(append(was, cmp.Or(flow, order.AllFlows)))))
	})
}

// EndPauseOfAll undoes a pause of every flow, and leaves paused the flows that
// were paused by name.
func (s *Service) EndPauseOfAll(ctx context.Context, actor string) (api.Paused, error) {
	return s.changePause(ctx, actor, "end-pause-of-all", "", func(was order.Pause, _ string) order.Pause {
		return slices.DeleteFunc(slices.Clone(was), func(name string) bool { return name == order.AllFlows })
	})
}

// Resume ends a flow's pause, or every pause for "". Resuming one flow while all are
// paused leaves the others so.
func (s *Service) Resume(ctx context.Context, actor, flow string) (api.Paused, error) {
	return s.changePause(ctx, actor, "resume", flow, func(was order.Pause, flow string) order.Pause {
		if flow == "" {
			return nil
		}
		return slices.DeleteFunc(s.describe(was).Flows, func(name string) bool { return name == flow })
	})
}

func (s *Service) changePause(
	ctx context.Context, actor, action, flow string, change func(order.Pause, string) order.Pause,
) (api.Paused, error) {
	if flow != "" {
		f, err := s.engine.Flows().Find(flow)
		if err != nil {
			return api.Paused{}, err
		}
		flow = f.Name
	}
	var now order.Pause
	err := s.db.InTx(ctx, func(tx *postgres.Tx) (err error) {
		now, err = tx.ChangePause(ctx, func(was order.Pause) order.Pause { return change(was, flow) })
		if err != nil {
			return err
		}
		return postgres.Audit(ctx, tx, actor, action, api.PauseRequest{Flow: flow})
	})
	return s.describe(now), err
}
