package timer

import (
	"context"
	"encoding/json"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"go.uber.org/zap"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/loop"
	"github.com/lapse/lapse/pkg/internal/message"
	"github.com/lapse/lapse/pkg/internal/metrics"
	"github.com/lapse/lapse/pkg/internal/wakeup"
)

const (
	// messageType names the format of a timer message, a wakeup.Wakeup.
	messageType = "lapse.timer.v1"
	// earlyBy is how early a message is meant to arrive. The consumer keeps it for
	// the rest of the time, and so fires on time however the broker rounds.
	earlyBy = time.Second
	// maxGatherTime is the longest that a timer waits for others to share a message.
	maxGatherTime = 250 * time.Millisecond
	// maxGathered is how many wake-ups are enough to publish without waiting for more.
	maxGathered = 10 * wakeup.MaxOrders

	promoteLimit = 200
	promoteLease = 3 * time.Second
)

// Publisher sends timers to the carrier as delayed messages. Each is a row in
// the database until the carrier has confirmed it, so dropping one here only
// leaves it to Promote.
type Publisher struct {
	db      *postgres.DB
	carrier message.Carrier
	horizon time.Duration
	metrics *metrics.Metrics
	// armed passes wake-ups from Arm to Run.
	armed   chan []wakeup.Wakeup
	emptied atomic.Bool
}

// NewPublisher makes a Publisher.
func NewPublisher(db *postgres.DB, carrier message.Carrier, horizon time.Duration, m *metrics.Metrics) *Publisher {
	return &Publisher{db: db, carrier: carrier, horizon: horizon, metrics: m, armed: make(chan []wakeup.Wakeup, 512)}
}

// Arm takes timers that have just been committed. It never blocks.
func (p *Publisher) Arm(wakeups []wakeup.Wakeup) {
	select {
	case p.armed <- wakeups:
	default:
	}
}

// Emptied says that the carrier has lost messages. The next Promote publishes all timers within the horizon again.
func (p *Publisher) Emptied() { p.emptied.Store(true) }

// Run publishes what Arm is given until ctx ends, and then what is left.
func (p *Publisher) Run(ctx context.Context, log *zap.Logger) {
	failures := loop.FailureLog{Log: log, What: "publishing timers"}
	for {
		wakeups := p.gather(ctx)
		stopping := ctx.Err() != nil
		if len(wakeups) > 0 {
			attempt, cancel := context.WithTimeout(context.WithoutCancel(ctx), promoteLease)
			failures.Report(p.publish(attempt, wakeups))
			cancel()
		}
		if stopping {
			return
		}
	}
}

// gather waits for timers, and then for more. No timer waits for over a tenth of its delay.
func (p *Publisher) gather(ctx context.Context) []wakeup.Wakeup {
	var (
		wakeups  []wakeup.Wakeup
		sendAt   time.Time
		timeIsUp <-chan time.Time // nil until there is a timer
		ready    bool
	)
	for !ready && len(wakeups) < maxGathered {
		select {
		case more := <-p.armed:
			wakeups = append(wakeups, more...)
			for _, w := range more {
				canWait := min(p.delay(w)/10, maxGatherTime)
				latest := time.Now().Add(canWait)
				if timeIsUp == nil || latest.Before(sendAt) {
					sendAt = latest
					timeIsUp = time.After(canWait)
				}
			}
		case <-timeIsUp:
			ready = true
		case <-ctx.Done():
			ready = true
		}
	}
	for range len(p.armed) {
		wakeups = append(wakeups, <-p.armed...)
	}
	return wakeups
}

func (p *Publisher) delay(w wakeup.Wakeup) time.Duration { return w.First.Sub(p.db.Now()) - earlyBy }

// Promote publishes timers that have come within the horizon, and those that
// the process which made them could not publish.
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

// publish sends wake-ups, and deletes the rows of those that the carrier confirms.
func (p *Publisher) publish(ctx context.Context, wakeups []wakeup.Wakeup) error {
	merged, rowIDs := mergeBySecond(wakeups)
	var (
		confirmed []uuid.UUID
		failure   error
	)
	for i, err := range p.send(ctx, merged, 0) {
		if err != nil {
			failure = err
		} else {
			confirmed = append(confirmed, rowIDs[i]...)
		}
	}
	if len(confirmed) > 0 {
		if err := p.db.Wakeups.Forget(ctx, confirmed); err != nil {
			return err
		}
	}
	return failure
}

// mergeBySecond merges wake-ups of the same second, since a broker's cost is for each message.
// rowIDs has, for each merged wake-up, the ids of those that went into it.
func mergeBySecond(wakeups []wakeup.Wakeup) (merged []wakeup.Wakeup, rowIDs [][]uuid.UUID) {
	indexOfSecond := map[int64]int{}
	for _, w := range wakeups {
		second := w.First.Unix()
		i, ok := indexOfSecond[second]
		if !ok || len(merged[i].OrderIDs)+len(w.OrderIDs) > wakeup.MaxOrders {
			i = len(merged)
			indexOfSecond[second] = i
			merged = append(merged, wakeup.Wakeup{})
			rowIDs = append(rowIDs, nil)
		}
		merged[i].Add(w.First, w.Last, w.OrderIDs...)
		rowIDs[i] = append(rowIDs[i], w.ID)
	}
	return merged, rowIDs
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
