package upkeep

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/config"
	"github.com/lapse/lapse/pkg/internal/scalar"
)

// holdoffMargin is how long a hold-off is kept beyond upstream.max_holdoff, for
// processes that have a longer one.
const holdoffMargin = time.Hour

// keepPreviews is how long a dry run can still be confirmed.
const keepPreviews = scalar.Duration(24 * time.Hour)

// Purger deletes in short transactions. Any number can run at once.
type Purger struct {
	DB         *postgres.DB
	Keep       config.Retention
	MaxHoldoff scalar.Duration
	BatchSize  int
	Log        *zap.Logger
}

// Pass deletes all that is due.
func (p *Purger) Pass(ctx context.Context) (more bool, err error) {
	now, err := p.DB.Clock(ctx)
	if err != nil {
		return false, err
	}
	holdoffs := scalar.Duration(holdoffMargin)
	if p.MaxHoldoff != scalar.Never {
		holdoffs += p.MaxHoldoff
	}
	for _, kind := range []struct {
		name  string
		keep  scalar.Duration
		purge purge
	}{
		{"hold-offs", holdoffs, p.inBatches(p.DB.Retention.PurgeHoldoffs)},
		{"previews", keepPreviews, p.inBatches(p.DB.Retention.PurgePreviews)},
		{"idempotency keys", p.Keep.IdempotencyKeys, p.inBatches(p.DB.Retention.PurgeRequests)},
		{"dead letters", p.Keep.DeadLetters, p.inBatches(p.DB.Retention.PurgeDeadLetters)},
		{"orders", p.Keep.Orders, p.orders},
	} {
		if kind.keep == scalar.Never {
			continue
		}
		n, err := kind.purge(ctx, now.Add(-kind.keep.Std()))
		if n > 0 {
			p.Log.Info("purged", zap.String("what", kind.name), zap.Int("rows", n))
		}
		if err != nil {
			return false, err
		}
	}
	return false, nil
}

type purge func(ctx context.Context, before time.Time) (int, error)

func (p *Purger) inBatches(batch func(context.Context, time.Time, int) (int, error)) purge {
	return func(ctx context.Context, before time.Time) (total int, err error) {
		for {
			n, err := batch(ctx, before, p.BatchSize)
			total += n
			if err != nil || n != p.BatchSize {
				return total, err
			}
		}
	}
}

// orders purges finished orders. It pages with a cursor, so that orders which must be kept hold up no others.
func (p *Purger) orders(ctx context.Context, before time.Time) (total int, err error) {
	stages, err := p.DB.Orders.Stages(ctx)
	if err != nil {
		return 0, err
	}
	for _, stage := range stages {
		var after api.OrderCursor
		for more := !stage.Open; more; more = after.ID != "" {
			var n int
			n, after, err = p.DB.Retention.PurgeOrders(ctx, stage, before, after, p.BatchSize)
			if err != nil {
				return total, err
			}
			total += n
		}
	}
	return total, nil
}
