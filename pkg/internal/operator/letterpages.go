package operator

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/lapse/lapse/pkg/internal/order"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/engine"
	"github.com/lapse/lapse/pkg/internal/loop"
	"github.com/lapse/lapse/pkg/internal/wire"
)

// letterHandler replays and discards letters.
type letterHandler struct {
	DB     *postgres.DB
	Engine *engine.Engine
	// Decoder reads upstream letters. Without sources or a zone of its own it
	// borrows those of the consumers.
	Decoder wire.Decoder

	// onePage lets one page run at a time. A page keeps one connection while the engine takes
	// another, so many pages at once could empty the pool and wait for each other.
	onePage sync.Mutex
}

// letterRun is one pass over the open letters that a filter selects.
type letterRun struct {
	Filter api.LetterFilter
	Actor  string
	Rate   float64 // letters a second; 0 for no limit
	DryRun bool
	// Progress is given each page after its commit. A letter that failed again is
	// still open, with its new reason.
	Progress func([]api.DeadLetter)
}

// pageHandler decides a locked page, and gives the letters that it dealt with. It
// may give some of them together with the outage that kept it from the rest.
type pageHandler func(context.Context, *postgres.Tx, []api.DeadLetter) (handled []api.DeadLetter, outage error)

// Discard marks letters as not wanted.
func (d *letterHandler) Discard(ctx context.Context, r letterRun) error {
	return d.pages(ctx, r, func(_ context.Context, _ *postgres.Tx, letters []api.DeadLetter) ([]api.DeadLetter, error) {
		for i := range letters {
			letters[i].State = api.LetterDiscarded
		}
		return letters, nil
	})
}

// Replay tries each letter once more. It is safe to repeat and to run twice at
// once. An outage stops it, and uses no attempt.
func (d *letterHandler) Replay(ctx context.Context, r letterRun) error {
	routing, err := d.DB.Subscriptions.SavedRouting(ctx)
	if err != nil {
		return err
	}
	p := replayer{letterHandler: d, decoder: d.Decoder, dryRun: r.DryRun}
	if len(p.decoder.Sources) == 0 && routing.Sources != nil {
		if err := json.Unmarshal(routing.Sources, &p.decoder.Sources); err != nil {
			return fmt.Errorf("the consumers' upstream.sources: %w", err)
		}
	}
	if p.decoder.Zone == nil && routing.TimeZone != "" {
		p.decoder.Zone, err = loadZone(routing.TimeZone)
		if err != nil {
			return fmt.Errorf("the consumers' time_zone: %w", err)
		}
	}
	return d.pages(ctx, r, p.replayPage)
}

// loadZone reads a name such as Asia/Shanghai, or an offset such as +08:00.
func loadZone(name string) (*time.Location, error) {
	if t, err := time.Parse("-07:00", name); err == nil {
		_, offset := t.Zone()
		return time.FixedZone(name, offset), nil
	}
	return time.LoadLocation(name)
}

func (d *letterHandler) pages(ctx context.Context, r letterRun, handle pageHandler) error {
	began, err := d.DB.Clock(ctx)
	if err != nil {
		return err
	}
	// A letter that this run causes is left for the next, so no run can loop.
	r.Filter.State = api.LetterOpen
	if r.Filter.Until.IsZero() || r.Filter.Until.After(began) {
		r.Filter.Until = began
	}
	size := engine.MaxBatch
	if r.Rate > 0 {
		size = int(min(max(r.Rate/10, 1), engine.MaxBatch))
	}
	for after := int64(0); ; {
		start := time.Now()
		// A page that has begun is finished, so that an interrupted run's count is true.
		handled, err := d.page(context.WithoutCancel(ctx), r, after, size, handle)
		if len(handled) > 0 && r.Progress != nil {
			r.Progress(handled)
		}
		if err != nil || len(handled) == 0 {
			return err
		}
		after = handled[len(handled)-1].ID
		var share time.Duration
		if r.Rate > 0 {
			share = time.Duration(float64(len(handled)) / r.Rate * float64(time.Second))
		}
		if !loop.Sleep(ctx, share-time.Since(start), nil) {
			return ctx.Err()
		}
	}
}

func (d *letterHandler) page(
	ctx context.Context, r letterRun, after int64, size int, handle pageHandler,
) (handled []api.DeadLetter, outage error) {
	d.onePage.Lock()
	defer d.onePage.Unlock()
	err := d.DB.Letters.Lock(ctx, r.Filter, after, size, func(tx *postgres.Tx, letters []api.DeadLetter) error {
		handled, outage = handle(ctx, tx, letters)
		if r.DryRun || len(handled) == 0 {
			return postgres.ErrRollback
		}
		if err := liftHolds(ctx, tx, handled); err != nil {
			return err
		}
		return tx.UpdateDeadLetters(ctx, handled, r.Actor)
	})
	if err != nil {
		return nil, cmp.Or(outage, err)
	}
	return handled, outage
}

// liftHolds has the engine look again at the orders of letters that were just closed, since a letter may
// have held its order. The margin takes in an order that becomes held before this transaction commits.
func liftHolds(ctx context.Context, tx *postgres.Tx, letters []api.DeadLetter) error {
	const margin = 5 * time.Minute
	var ids []string
	for _, l := range letters {
		if l.Kind == api.KindUpstream && l.OrderID != "" && l.State != api.LetterOpen {
			ids = append(ids, l.OrderID)
		}
	}
	ids, err := tx.DueBy(ctx, ids, tx.Now().Add(margin))
	if err != nil {
		return err
	}
	inputs := make([]order.Input, len(ids))
	for i, id := range ids {
		inputs[i] = order.Input{
			OrderID:   id,
			RequestID: uuid.NewString(),
			Source:    order.FromOperator,
			Op:        order.ApplyWaiting{},
		}
	}
	return tx.Defer(ctx, inputs)
}
