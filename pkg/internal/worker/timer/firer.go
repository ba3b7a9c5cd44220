// Package timer gets timeouts fired on time: it publishes delayed messages and
// consumes them, or polls where there are none, and scans for whatever they missed.
package timer

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/engine"
	"github.com/lapse/lapse/pkg/internal/loop"
	"github.com/lapse/lapse/pkg/internal/metrics"
	"github.com/lapse/lapse/pkg/internal/order"
)

// Firer fires all that is due. A message and the scan both come to it.
type Firer struct {
	DB        *postgres.DB
	Engine    *engine.Engine
	BatchSize int
	MaxRate   float64 // a second, over all processes; 0 for no limit
	Retries   postgres.Retries
	// Await waits briefly for the upstream events queued before a moment, and
	// gives the latest moment, up to that one, whose timers may be claimed.
	Await   func(ctx context.Context, c postgres.Control, upTo time.Time) (time.Time, error)
	Metrics *metrics.Metrics
	Log     *zap.Logger
}

// workers is how many transactions share a burst: while one is being decided,
// the database has others to work on.
const workers = 3

// firstBatch is small, so that the subscriber hears the start of a burst at once.
const firstBatch = 200

// busyWait is how far back in line a timer goes when its stock is locked.
const busyWait = time.Second

// pass is one sweep over the timers that were due at a moment.
type pass struct {
	*Firer
	source order.Source
	dueBy  time.Time
	slack  time.Duration
	stopAt time.Time // zero to go on until none is left

	mu    sync.Mutex
	total engine.Fired
	skip  []string
}

func (p *pass) run(ctx context.Context, c postgres.Control) (engine.Fired, error) {
	cleared, err := p.Await(ctx, c, p.dueBy)
	if err != nil {
		return p.total, err
	}
	// Behind a watermark or a rate, each further claim would need a new marker or use up a share.
	if c.UpstreamInUse || cleared.Before(p.dueBy) || p.MaxRate != 0 {
		p.slack = 0
	}
	p.dueBy = cleared
	more, err := p.follow(ctx)
	if err != nil || !more {
		return p.total, err
	}
	group, ctx := errgroup.WithContext(ctx)
	for range workers {
		group.Go(func() error {
			for ctx.Err() == nil && (p.stopAt.IsZero() || time.Now().Before(p.stopAt)) {
				if more, err := p.fireBatch(ctx); err != nil || !more {
					return err
				}
			}
			return ctx.Err()
		})
	}
	err = group.Wait()
	return p.total, err
}

// follow fires one batch and, while the slack lasts, what has fallen due during
// the batch before. It reports a full batch, which calls for more workers.
func (p *pass) follow(ctx context.Context) (more bool, err error) {
	for until := time.Now().Add(p.slack); ; {
		before := p.total.Claimed
		more, err = p.fireBatch(ctx)
		if err != nil || more || p.total.Claimed == before || time.Now().After(until) {
			return more, err
		}
	}
}

func (p *pass) fireBatch(ctx context.Context) (more bool, err error) {
	limit, err := p.pace(ctx)
	if err != nil {
		return false, err
	}
	dueBy := p.dueBy.Add(min(max(p.DB.Now().Sub(p.dueBy), 0), p.slack))
	p.mu.Lock()
	if p.total.Claimed == 0 && p.MaxRate == 0 {
		limit = min(limit, firstBatch)
	}
	claim := postgres.Claim{Scope: p.Engine.Scope(), DueBy: dueBy, Limit: limit, Skip: slices.Clip(p.skip)}
	p.mu.Unlock()
	// A batch that has begun is finished, even in a shutdown.
	ctx = context.WithoutCancel(ctx)
	fired, err := p.Engine.Fire(ctx, claim, p.source)

	p.mu.Lock()
	defer p.mu.Unlock()
	p.total.Claimed += fired.Claimed
	p.total.TimedOut += fired.TimedOut
	var busy []string
	for _, f := range fired.Failed {
		if errors.Is(f.Err, engine.ErrBusy) {
			busy = append(busy, f.OrderID)
		}
		if !slices.Contains(p.skip, f.OrderID) { // another worker may have met it too
			p.skip, p.total.Failed = append(p.skip, f.OrderID), append(p.total.Failed, f)
			p.recordFailure(ctx, f)
		}
	}
	if len(busy) > 0 { // which uses no attempt
		p.Log.Warn("timers are held up by a lock", zap.Int("orders", len(busy)), zap.String("first_id", busy[0]),
			zap.NamedError("postponing", p.DB.Timers.Postpone(ctx, busy, busyWait)))
	}
	return fired.More, err
}

func (p *pass) recordFailure(ctx context.Context, f engine.Failure) {
	if order.CodeOf(f.Err) == order.Unavailable {
		return
	}
	log := p.Log.With(zap.String("order_id", f.OrderID), zap.Error(f.Err))
	p.Metrics.Failures.Inc()
	log.Error("a timer failed", zap.NamedError("recording", p.DB.Timers.Fail(ctx, f.OrderID, f.Err, p.Retries)))
}

// pace waits for this batch's turn under timeouts.max_rate, and gives its size:
// a tenth of a second's worth.
func (p *pass) pace(ctx context.Context) (limit int, err error) {
	if p.MaxRate == 0 {
		return p.BatchSize, nil
	}
	limit = int(min(max(p.MaxRate/10, 1), float64(p.BatchSize)))
	wait, err := p.DB.Timers.Pace(ctx, time.Duration(float64(limit)/p.MaxRate*float64(time.Second)))
	if err == nil && !loop.Sleep(ctx, wait, nil) {
		err = ctx.Err()
	}
	return limit, err
}
