package order

import (
	"cmp"
	"slices"
	"time"

	"github.com/lapse/lapse/pkg/internal/scalar"
)

// Parked is an upstream action that came before its turn.
type Parked struct {
	Input  Input
	At     time.Time
	Stored bool // false for one parked in this batch
}

// Dropped is a parked action that will never apply, and becomes a dead letter.
type Dropped struct {
	Input Input
	Err   error
}

// ParkedTooLong is the code of an action whose turn never came.
const ParkedTooLong Code = "parked_too_long"

// maxParked bounds the work of each change to one order.
const maxParked = 100

// maxParkedBytes bounds the memory for that work.
const maxParkedBytes = 4 << 20

func (c *Case) isParked(requestID string) bool {
	return slices.ContainsFunc(c.Parked, func(p Parked) bool { return p.Input.RequestID == requestID })
}

func (w *World) park(c *Case, in Input) Result {
	if len(c.Parked) >= maxParked {
		return rejected(Errorf(TooLarge, "order %q already has %d events waiting for their turn, which is the limit",
			c.ID, maxParked))
	}
	size := in.Size()
	for _, p := range c.Parked {
		size += p.Input.Size()
	}
	if size > maxParkedBytes {
		return rejected(Errorf(TooLarge,
			"the events that wait for their turn at order %q would pass the limit of %d MiB", c.ID, maxParkedBytes>>20))
	}
	c.Parked = append(c.Parked, Parked{Input: in, At: w.Now})
	return Result{Outcome: Waiting}
}

// unpark applies parked actions for as long as one fits.
func (w *World) unpark(c *Case) {
	if len(c.Parked) == 0 || c.Order == nil {
		return
	}
	flow, err := w.Flows.Find(c.Order.Flow)
	if err != nil {
		return
	}
	sortParked(c.Parked, flow)
	for i := 0; i < len(c.Parked); i++ {
		in := c.Parked[i].Input
		result := w.decide(c, &in)
		if result.Outcome == Waiting {
			continue
		}
		if CodeOf(result.Err) == LatePayment {
			result.Err = nil // the refund event deals with it
		}
		c.dropParked(i, result.Err)
		i = -1
	}
}

// sortParked puts actions in the order in which they must have happened: by
// their own times if all have one, else as the flow runs, with a cancel last.
func sortParked(parked []Parked, flow *Flow) {
	timed := !slices.ContainsFunc(parked, func(p Parked) bool { return p.Input.Action().OccurredAt.IsZero() })
	rank := func(p Parked) int {
		if _, isAction := p.Input.Op.(Action); !isAction {
			return -1 // a change of details or deadline
		}
		if a := flow.Action(p.Input.Action().Name); a != nil && a.To != flow.Cancelled {
			return slices.Index(flow.Statuses, a.To)
		}
		return len(flow.Statuses)
	}
	slices.SortStableFunc(parked, func(a, b Parked) int {
		byTime := 0
		if timed {
			byTime = a.Input.Action().OccurredAt.Compare(b.Input.Action().OccurredAt)
		}
		return cmp.Or(byTime, cmp.Compare(rank(a), rank(b)))
	})
}

func (w *World) expireParked(c *Case) {
	for i := len(c.Parked) - 1; i >= 0; i-- {
		p := c.Parked[i]
		if w.Now.Sub(p.At) < w.ParkFor {
			continue
		}
		why := "the order was never created"
		if c.Order != nil {
			why = "the order is still " + c.Order.Status
		}
		c.dropParked(i, Errorf(ParkedTooLong, "%s waited %s for its turn, and %s",
			cmp.Or(p.Input.Action().Name, "the event"), scalar.Duration(w.ParkFor), why))
	}
}

func (c *Case) dropParked(i int, err error) {
	p := c.Parked[i]
	if p.Stored {
		c.Unparked = append(c.Unparked, p.Input.RequestID)
	}
	if err != nil {
		c.Dropped = append(c.Dropped, Dropped{p.Input, err})
	}
	c.Parked = slices.Delete(c.Parked, i, i+1)
}
