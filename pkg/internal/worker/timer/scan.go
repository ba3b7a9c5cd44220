package timer

import (
	"context"
	"time"

	"github.com/lapse/lapse/pkg/internal/engine"
	"github.com/lapse/lapse/pkg/internal/order"
)

// Scan fires every timer that has been due for longer than grace. It needs no
// broker, and any number of processes can share the work.
func (f *Firer) Scan(ctx context.Context, grace time.Duration) (fired engine.Fired, err error) {
	wakes, control, err := f.DB.Timers.NextWake(ctx, f.Engine.Scope())
	if err != nil {
		return fired, err
	}
	dueBy := control.Now.Add(-grace)
	if isDue(wakes.Next, dueBy) {
		p := pass{Firer: f, source: order.FromScan, dueBy: dueBy}
		fired, err = p.run(ctx, control)
		if err != nil {
			return fired, err
		}
	}
	return fired, f.DB.Timers.MarkScanned(ctx)
}
