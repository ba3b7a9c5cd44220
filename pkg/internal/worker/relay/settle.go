package relay

import (
	"context"
	"slices"
	"time"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/loop"
)

// settleEvery lets the outcomes of many small parcels share a statement. No event
// waits for it, but those of a process that dies meanwhile are sent again.
const settleEvery = 20 * time.Millisecond

// settlement is what the database has yet to be told.
type settlement struct {
	outcomes []postgres.Outcome
	bytes    int
	news     postgres.Health
}

func (c *courier) finish(p parcel, o postgres.Outcome) {
	c.unsettled.outcomes = append(c.unsettled.outcomes, o)
	c.unsettled.bytes += p.bytes()
	c.settled.Notify()
}

func (c *courier) settleInTurn(ctx context.Context) (more bool, err error) {
	if err = c.settle(context.WithoutCancel(ctx)); err == nil {
		loop.Sleep(ctx, settleEvery, nil)
	}
	return false, err
}

// settle records the outcomes so far. It keeps them through an outage; after any
// other failure their leases run out, and the events go again under the same ids.
func (c *courier) settle(ctx context.Context) error {
	c.mu.Lock()
	s := c.unsettled
	c.unsettled, c.telling = settlement{}, s.news != postgres.Health{}
	c.mu.Unlock()
	if len(s.outcomes) == 0 {
		return nil
	}
	err := c.DB.Outbox.RecordOutcomes(ctx, c.Name, s.outcomes, s.news)

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.telling {
		c.telling, c.toldAt = false, time.Now()
	}
	if err != nil && postgres.Transient(err) {
		// The news is dropped: the next failure or probe brings it again.
		c.unsettled.outcomes, c.unsettled.bytes = append(s.outcomes, c.unsettled.outcomes...), c.unsettled.bytes+s.bytes
		return err
	}
	c.held, c.bytes = c.held-len(s.outcomes), c.bytes-s.bytes
	c.behind = c.behind || s.news.Back || slices.ContainsFunc(s.outcomes, func(o postgres.Outcome) bool {
		return slices.ContainsFunc(o.Again, func(p postgres.Parcel) bool { return p.NextAt.IsZero() })
	})
	if c.behind {
		c.fetch.Notify()
	}
	return err
}
