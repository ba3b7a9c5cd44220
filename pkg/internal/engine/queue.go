package engine

import (
	"context"
	"slices"
	"time"

	"github.com/lapse/lapse/pkg/internal/order"
)

// Queue lets batches form by themselves from callers that each have one input:
// whatever arrives while a transaction runs goes into the next.
type Queue struct {
	engine   *Engine
	patience time.Duration
	arrivals chan *call
}

type call struct {
	*job
	callerGone <-chan struct{}
	done       chan struct{}
}

func newCall(in order.Input, callerGone <-chan struct{}) *call {
	c := &call{job: newJob(in, true), callerGone: callerGone, done: make(chan struct{})}
	c.answered = func() { close(c.done) }
	return c
}

const (
	maxWaiting = 4 * MaxBatch
	// One transaction at a time makes the largest batches. More start only beside
	// one that is slow, as when it waits for a lock.
	maxRunning = 4
	slowBatch  = 25 * time.Millisecond
)

// NewQueue makes a queue whose callers wait no longer than patience.
func NewQueue(e *Engine, patience time.Duration) *Queue {
	return &Queue{engine: e, patience: patience, arrivals: make(chan *call, maxWaiting)}
}

// Do applies one input. After Unavailable it may or may not have been applied,
// and is safe to send again under the same ids.
func (q *Queue) Do(ctx context.Context, in order.Input) Result {
	ctx, cancel := context.WithTimeout(ctx, q.patience)
	defer cancel()
	c := newCall(in, ctx.Done())
	select {
	case q.arrivals <- c:
	default:
		return Result{
			Outcome: order.Rejected,
			Err: order.Errorf(order.Unavailable, "overloaded: %d requests are waiting, which is the limit",
				maxWaiting),
		}
	}
	select {
	case <-c.done:
		return c.result
	case <-ctx.Done():
		return Result{
			Outcome: order.Rejected,
			Err:     order.Errorf(order.Unavailable, "the database did not answer within %s", q.patience),
		}
	}
}

// Run serves callers until ctx ends and its transactions have finished.
func (q *Queue) Run(ctx context.Context) {
	var (
		waiting  []*call
		busy     = map[string]bool{} // orders in a running batch
		running  int
		finished = make(chan progress)
		serving  int // running batches, plus those that only wait for a locked order
		slow     = time.NewTimer(0)
		mayStart = true
	)
	defer slow.Stop()
	for {
		arrivals := q.arrivals
		if len(waiting) >= MaxBatch {
			arrivals = nil
		}
		select {
		case c := <-arrivals:
			waiting = append(waiting, c)
		case end := <-finished:
			for _, j := range end.jobs {
				delete(busy, j.in.OrderID)
			}
			running -= end.running
			serving -= end.serving
			mayStart = true
		case <-slow.C:
			mayStart = true
		case <-ctx.Done():
			for serving > 0 {
				serving -= (<-finished).serving
			}
			return
		}
		if !mayStart || running == maxRunning {
			continue
		}
		for len(q.arrivals) > 0 && len(waiting) < MaxBatch {
			waiting = append(waiting, <-q.arrivals)
		}
		var calls []*call
		calls, waiting = takeRunnable(waiting, busy)
		if len(calls) > 0 {
			running++
			serving++
			mayStart = false
			slow.Reset(slowBatch)
			go q.serve(context.WithoutCancel(ctx), calls, finished)
		}
	}
}

// takeRunnable picks the calls that can run now. Those for an order in a running batch
// stay behind, so that each order's inputs keep their order of arrival.
func takeRunnable(waiting []*call, busy map[string]bool) (calls, rest []*call) {
	for _, c := range waiting {
		select {
		case <-c.callerGone:
		default:
			if busy[c.in.OrderID] {
				rest = append(rest, c)
			} else {
				calls = append(calls, c)
			}
		}
	}
	for _, c := range calls {
		busy[c.in.OrderID] = true
	}
	return calls, rest
}

// progress is what serve reports to Run: the jobs whose orders are free again, and how much to
// subtract from Run's counts of running and serving batches.
type progress struct {
	jobs             []*job
	running, serving int
}

// serve runs one batch. Before it waits for a locked order it stops counting as running, so that other
// batches need not wait too.
func (q *Queue) serve(ctx context.Context, calls []*call, finished chan<- progress) {
	jobs := make([]*job, len(calls))
	for i, c := range calls {
		jobs[i] = c.job
	}
	r := run{Engine: q.engine}
	r.do(ctx, jobs)
	if len(r.busy) == 0 {
		finished <- progress{jobs: jobs, running: 1, serving: 1}
		return
	}
	busy := r.busy
	finished <- progress{
		jobs:    slices.DeleteFunc(jobs, func(j *job) bool { return r.blocked[j.in.OrderID] != nil }),
		running: 1,
	}
	r.waitForBusy(ctx)
	finished <- progress{jobs: busy, serving: 1}
}
