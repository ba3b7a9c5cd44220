// Package engine is the one path by which an order changes: lock, read, decide
// and write, a batch at a time. HTTP, events, timers, the scan and operators all
// come through here.
package engine

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"go.uber.org/zap"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/installation"
	"github.com/lapse/lapse/pkg/internal/loop"
	"github.com/lapse/lapse/pkg/internal/metrics"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/scalar"
	"github.com/lapse/lapse/pkg/internal/wakeup"
)

// MaxBatch is the most inputs that one transaction takes.
const MaxBatch = 1000

// Options configure an Engine.
type Options struct {
	Rules       order.Rules
	MaxHoldoff  scalar.Duration
	RideWindow  time.Duration
	Horizon     time.Duration
	EventSource string
	OmitEvents  []string
	// Arm is given new timers after their commit, and must not block. Without
	// it, they are left for a process that has a broker.
	Arm func([]wakeup.Wakeup)
	// Dispatch may share a batch's events out before it is written. What it returns,
	// unless nil, is called after the commit, and must not block.
	Dispatch func(*postgres.Batch, installation.Parts) (committed func())
	// Emitted is notified after a commit that wrote events which were not dispatched.
	Emitted loop.Notifier
	// Priority is told when batches are large, which means that more is waiting.
	Priority *loop.Priority
}

// Engine changes orders.
type Engine struct {
	db       *postgres.DB
	opts     Options
	metrics  *metrics.Metrics
	log      *zap.Logger
	policies atomic.Pointer[policyCache]
}

// New makes an Engine.
func New(db *postgres.DB, opts Options, m *metrics.Metrics, log *zap.Logger) *Engine {
	for _, flow := range opts.Rules.Flows.Names() {
		m.AddFlow(flow)
	}
	return &Engine{db: db, opts: opts, metrics: m, log: log}
}

// Flows are the flows that this process knows.
func (e *Engine) Flows() *order.Flows { return e.opts.Rules.Flows }

// Scope says which timers this process may fire.
func (e *Engine) Scope() postgres.Scope {
	return postgres.Scope{Flows: e.Flows().Names(), MaxHoldoff: e.opts.MaxHoldoff}
}

// View shows an order at a moment.
func (e *Engine) View(o *order.Order, now time.Time) *order.View {
	flow, _ := e.Flows().Find(o.Flow) // a finished order outlives its flow's file
	return o.View(flow, now)
}

// Result answers one input. Err is an *order.Error for a refusal or an outage,
// and anything else for a failure of this input alone.
type Result struct {
	Outcome order.Outcome
	Err     error
	// Order is the order just after the input. Only a Queue and DryRun fill it.
	Order *order.View
}

// job is an input on its way through.
type job struct {
	in          order.Input
	fingerprint string // under an Idempotency-Key
	wantOrder   bool
	result      Result
	deferred    bool   // a copy waits in the database
	answered    func() // optional
}

func (j *job) answer() {
	if j.answered != nil {
		j.answered()
	}
}

// newJob fixes the ids before the first try, which makes a retry safe.
func newJob(in order.Input, wantOrder bool) *job {
	j := &job{in: in, wantOrder: wantOrder}
	if in.Idempotent {
		j.fingerprint = in.Fingerprint()
	}
	if in.OrderID == "" {
		j.in.OrderID = newID().String()
	}
	if in.RequestID == "" {
		j.in.RequestID = newID().String()
	}
	return j
}

func newID() uuid.UUID { return uuid.Must(uuid.NewV7()) }

// Apply runs inputs in order and answers each. After an outage, the rest are
// answered Unavailable without a try. An event for an order that another
// transaction keeps locked is stored for later, and answered Waiting.
func (e *Engine) Apply(ctx context.Context, inputs []order.Input) []Result {
	return (&run{Engine: e}).apply(ctx, inputs)
}

// ApplyWaiting applies what waits for each of the orders. It waits for no lock.
func (e *Engine) ApplyWaiting(ctx context.Context, ids []string) []Result {
	inputs := make([]order.Input, len(ids))
	for i, id := range ids {
		inputs[i] = order.Input{OrderID: id, Source: order.FromUpstream, Op: order.ApplyWaiting{}}
	}
	return (&run{Engine: e, skipLocked: true, noWait: true}).apply(ctx, inputs)
}

// DryRun is Apply with every transaction rolled back.
func (e *Engine) DryRun(ctx context.Context, inputs []order.Input) []Result {
	return e.NewPreview().Apply(ctx, inputs)
}

// Preview is a dry run of any length. It remembers the stock and the drivers that
// its inputs would have taken, so that each sees those before it.
type Preview struct {
	engine    *Engine
	stock     map[string]*order.Level
	openRides map[string]int
}

// NewPreview starts a dry run.
func (e *Engine) NewPreview() *Preview {
	return &Preview{engine: e, stock: map[string]*order.Level{}, openRides: map[string]int{}}
}

// Apply is Engine.Apply, and changes nothing.
func (p *Preview) Apply(ctx context.Context, inputs []order.Input) []Result {
	return (&run{Engine: p.engine, preview: p}).apply(ctx, inputs)
}

func (r *run) apply(ctx context.Context, inputs []order.Input) []Result {
	jobs := make([]*job, len(inputs))
	for i, in := range inputs {
		jobs[i] = newJob(in, r.preview != nil)
	}
	for chunk := range slices.Chunk(jobs, MaxBatch) {
		r.do(ctx, chunk)
		r.waitForBusy(ctx)
	}
	results := make([]Result, len(jobs))
	for i, j := range jobs {
		results[i] = j.result
	}
	return results
}
