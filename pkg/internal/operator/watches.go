package operator

import (
	"context"
	"fmt"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/engine"
	"github.com/lapse/lapse/pkg/internal/installation"
	"github.com/lapse/lapse/pkg/internal/order"
)

// isHalfRetired reports whether a part is a watch that was removed, but whose timers were not all stopped.
func (s *Service) isHalfRetired(ctx context.Context, id installation.PartID) bool {
	if id.Kind != installation.PartWatch {
		return false
	}
	open, err := s.db.Watches.OpenMirrors(ctx, id.Name, postgres.MirrorRef{}, 1)
	return err == nil && len(open) > 0
}

// unwatch stops the timers of a retired watch's mirrors.
func (s *Service) unwatch(ctx context.Context, watch string) error {
	for after := (postgres.MirrorRef{}); ; {
		refs, err := s.db.Watches.OpenMirrors(ctx, watch, after, engine.MaxBatch)
		if err != nil || len(refs) == 0 {
			return err
		}
		inputs := make([]order.Input, len(refs))
		for i, ref := range refs {
			inputs[i] = order.Input{OrderID: ref.ID, Source: order.FromOperator, Op: order.Unwatch{}}
			after = ref
		}
		for i, result := range s.engine.Apply(ctx, inputs) {
			if result.Err != nil {
				return fmt.Errorf("stopping the timer of order %q: %w", refs[i].ID, result.Err)
			}
		}
	}
}
