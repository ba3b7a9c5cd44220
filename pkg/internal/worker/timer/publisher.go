package timer

import (
	"context"
	"encoding/json"
	"sync/atomic"
	"time"

	"github.com/lapse/lapse/pkg/internal/message"

	"github.com/google/uuid"
	"go.uber.org/zap"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/loop"
	"github.com/lapse/lapse/pkg/internal/metrics"
	"github.com/lapse/lapse/pkg/internal/wakeup"
)

const (
	// messageType names the format of a timer message, a wakeup.Wakeup.
	messageType = "lapse.timer.v1"
	// lead is how early a message is meant to arrive. The consumer keeps it for
	// the rest, and so fires on time however the broker rounds.
	lead = time.Second
	// maxGather is the longest that a timer waits for others to share a message.
	maxGather = 250 * time.Millisecond

	promoteLimit = 200
	promoteLease = 3 * time.Second
)

// Carrier holds a message until its time: RabbitMQ, or Redis.
type Carrier interface {
	// Send gives one result for each message, nil once the carrier has it.
	Send(ctx context.Context, messages []message.Delayed) []error
	Receive(ctx context.Context, prefetch int, handle message.Handler)
	Status() message.Status
}

// Publisher sends timers to the carrier as delayed messages. Each is a row in
// the database until the carrier has confirmed it, so dropping one here only
// leaves it to Promote.
type Publisher struct {
	db      *postgres.DB
	carrier Carrier
	horizon time.Duration
	metrics *metrics.Metrics
	fresh   chan []wakeup.Wakeup
	emptied atomic.Bool
}

// NewPublisher makes a Publisher.
func NewPublisher(db *postgres.DB, carrier Carrier, horizon time.Duration, m *metrics.Metrics) *Publisher {
	return &Publisher{db: db, carrier: carrier, horizon: horizon, metrics: m, fresh: make(chan []wakeup.Wakeup, 512)}
}

// Arm takes timers that have just been committed. It never blocks.
func (p *Publisher) Arm(wakeups []wakeup.Wakeup) {
	select {
	case p.fresh <- wakeups:
	default:
	}
}

// Emptied has the next Promote publish the whole horizon again.
func (p *Publisher) Emptied() { p.emptied.Store(true) }

// Run publishes what Arm is given until ctx ends, and then what is left.
func (p *Publisher) Run(ctx context.Context, log *zap.Logger) {
	failures := loop.FailureLog{Log: log, What: "publishing timers"}
	for live := true; live; {
		wakeups := p.gather(ctx)
		live = ctx.Err() == nil
		if len(wakeups) > 0 {
			attempt, cancel := context.WithTimeout(context.WithoutCancel(ctx), promoteLease)
			failures.Report(p.publish(attempt, wakeups))
			cancel()
		}
	}
}

// gather waits for timers, and then for more, for as long as the soonest can spare.
func (p *Publisher) gather(ctx context.Context) (wakeups []wakeup.Wakeup) {
	var (
		sendAt time.Time
		send   <-chan time.Time
	)
	for ready := false; !ready && len(wakeups) < 10*wakeup.MaxOrders; {
		select {
		case more := <-p.fresh:
			wakeups = append(wakeups, more...)
			for _, w := range more {
				spare := min(p.delay(w)/10, maxGather)
				if at := time.Now().Add(spare); send == nil || at.Before(sendAt) {
					sendAt, send = at, time.After(spare)
				}
			}
		case <-send:
			ready = true
		case <-ctx.Done():
			ready = true
		}
	}
	for range len(p.fresh) {
		wakeups = append(wakeups, <-p.fresh...)
	}
	return wakeups
}

func (p *Publisher) delay(w wakeup.Wakeup) time.Duration { return w.First.Sub(p.db.Now()) - lead }

// Promote publishes timers that have come within the horizon, and those that
// their maker could not publish.
func (p *Publisher) Promote(ctx context.Context) (more bool, err error) {
	if p.emptied.Swap(false) {
		if err := p.db.Wakeups.Rearm(ctx, p.horizon, p.horizon); err != nil {
			p.emptied.Store(true)
			return false, err
		}
	}
	if !p.carrier.Status().Usable() {
		return false, nil
	}
	wakeups, err := p.db.Wakeups.Lease(ctx, promoteLimit, promoteLease)
	if err != nil || len(wakeups) == 0 {
		return false, err
	}
	return len(wakeups) == promoteLimit, p.publish(ctx, wakeups)
}

// publish merges wake-ups of the same second, since the broker's cost is for
// each message, and forgets those that it confirms.
func (p *Publisher) publish(ctx context.Context, wakeups []wakeup.Wakeup) error {
	var (
		merged   []wakeup.Wakeup
		rows     [][]uuid.UUID
		bySecond = map[int64]int{}
	)
	for _, w := range wakeups {
		i, ok := bySecond[w.First.Unix()]
		if !ok || len(merged[i].OrderIDs)+len(w.OrderIDs) > wakeup.MaxOrders {
			i, bySecond[w.First.Unix()] = len(merged), len(merged)
			merged, rows = append(merged, wakeup.Wakeup{}), append(rows, nil)
		}
		merged[i].Add(w.First, w.Last, w.OrderIDs...)
		rows[i] = append(rows[i], w.ID)
	}
	var (
		confirmed []uuid.UUID
		failure   error
	)
	for i, err := range p.send(ctx, merged, 0) {
		if err != nil {
			failure = err
		} else {
			confirmed = append(confirmed, rows[i]...)
		}
	}
	if len(confirmed) > 0 {
		if err := p.db.Wakeups.Forget(ctx, confirmed); err != nil {
			return err
		}
	}
	return failure
}

// send publishes each wake-up with the time that remains to it, or at least minDelay.
func (p *Publisher) send(ctx context.Context, wakeups []wakeup.Wakeup, minDelay time.Duration) []error {
	messages := make([]message.Delayed, len(wakeups))
	for i, w := range wakeups {
		body, _ := json.Marshal(w) // times and strings always encode
		messages[i] = message.Delayed{Delay: max(p.delay(w), minDelay), Type: messageType, Body: body}
	}
	results := p.carrier.Send(ctx, messages)
	for _, err := range results {
		outcome := "confirmed"
		if err != nil {
			outcome = "failed"
		}
		p.metrics.TimerMessages.WithLabelValues(outcome).Inc()
	}
	return results
}
