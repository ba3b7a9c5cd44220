package relay

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"
	"go.uber.org/zap"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/message"
)

const (
	// downAfter is how many new events must fail in a row for a subscriber to count as
	// down. Retries do not count, so an event that it cannot digest holds up no other.
	downAfter = 5
	// outageWait is the wait after the broker or Redis failed.
	outageWait = time.Second
)

// health is what a courier has seen of its subscriber.
type health struct {
	failures  int // of new events, in a row
	lastError string
	expiring  bool // a probe failed, so events that were never tried may be out of time
	// While the database is being told news, and until toldAt, what it says is older.
	telling bool
	toldAt  time.Time
}

func (c *courier) down() bool { return !c.line.ProbeAt.IsZero() }

func (c *courier) newsPending() bool { return c.telling || c.unsettled.news != postgres.Health{} }

// judge decides what becomes of each event of a parcel that was sent.
func (c *courier) judge(p parcel, results []error, stopping bool) postgres.Outcome {
	var (
		o      = postgres.Outcome{ParcelID: p.ID, Done: make([]uuid.UUID, 0, len(results)), Again: untried(c.Route, p.Leased, len(p.Read))}
		again  []postgres.Event
		cause  error
		counts = map[string]int{}
	)
	for i, err := range results {
		switch e := p.Read[i]; {
		case err == nil:
			o.Done, counts[delivered] = append(o.Done, e.ID), counts[delivered]+1
		case errors.Is(err, errNoBody):
			o.Done, counts[skipped] = append(o.Done, e.ID), counts[skipped]+1
		case errors.Is(err, errBody):
			addLetter(&o, p.Leased, e, p.Attempts+1, api.ReasonBodyFailed, err.Error())
		case errors.Is(err, message.ErrGone):
			addLetter(&o, p.Leased, e, p.Attempts+1, api.ReasonGone, err.Error())
		default:
			again, cause = append(again, e), err
		}
	}
	switch {
	case cause != nil && stopping:
		o.Again = append(o.Again, c.Pack(postgres.Refs(again), postgres.Parcel{CreatedAt: p.CreatedAt, Attempts: p.Attempts})...)
	case cause != nil:
		counts[failed] = c.retry(&o, p, again, cause)
	case counts[delivered] > 0:
		c.noteDelivery(p)
	case p.probe: // which told nothing of the subscriber, so another may follow
		c.pause(c.DB.Now(), cmp.Or(c.lastError, "the subscriber was down"))
	}
	if counts[dead] = len(o.Dead); len(o.Dead) > 0 {
		c.unsettled.news.Error = o.Dead[0].Error
		c.Log.Error("events became dead letters", zap.String("subscription", c.Name), zap.Int("events", len(o.Dead)),
			zap.Int("attempts", p.Attempts+1), zap.String("error", o.Dead[0].Error))
	}
	for outcome, events := range counts {
		c.Metrics.Deliveries.WithLabelValues(c.Name, outcome).Add(float64(events))
	}
	return o
}

func (c *courier) noteDelivery(p parcel) {
	if c.failures = 0; p.probe {
		c.Log.Info("a subscriber is back, and is sent its backlog", zap.String("subscription", c.Name))
		c.line.DownSince, c.line.ProbeAt = time.Time{}, time.Time{}
		c.unsettled.news.Back, c.unsettled.news.ProbeAt = true, time.Time{}
	}
}

// retry gives failed events another try, or makes dead letters of them. It counts the former.
func (c *courier) retry(o *postgres.Outcome, p parcel, events []postgres.Event, cause error) int {
	now := c.DB.Now()
	next := postgres.Parcel{CreatedAt: p.CreatedAt, Attempts: p.Attempts, LastError: cause.Error(), NextAt: now.Add(outageWait)}
	c.lastError, c.unsettled.news.Error = next.LastError, next.LastError
	if !errors.Is(cause, message.ErrUnavailable) {
		next.Attempts++
		next.NextAt = c.noteFailure(p, cause, now)
		if c.RetryFor == 0 && next.Attempts >= c.Retries.MaxAttempts || c.RetryFor > 0 && now.Sub(p.CreatedAt) >= c.RetryFor {
			reason := api.ReasonDeliveryFailed
			if errors.Is(cause, message.ErrReturned) {
				reason = api.ReasonUnroutable
			}
			for _, e := range events {
				addLetter(o, p.Leased, e, next.Attempts, reason, next.LastError)
			}
			return 0
		}
	} else if p.probe {
		c.pause(next.NextAt, next.LastError)
	}
	c.Log.Warn("a delivery failed and will be tried again", zap.String("subscription", c.Name), zap.Int("events", len(events)),
		zap.Int("attempts", next.Attempts), zap.Time("next_try", next.NextAt), zap.Error(cause))
	o.Again = append(o.Again, c.Pack(postgres.Refs(events), next)...)
	return len(events)
}

// noteFailure decides whether the subscriber is down, and gives the time of the parcel's next try.
func (c *courier) noteFailure(p parcel, cause error, now time.Time) time.Time {
	if p.Attempts == 0 {
		c.failures++
	}
	next, byTime := now.Add(c.Retries.Backoff(p.Attempts+1)), c.RetryFor > 0
	if byTime {
		age := now.Sub(p.CreatedAt)
		next = now.Add(min(jitter(max(c.Retries.Backoff(p.Attempts+1), age/10)), c.RetryFor-age))
		c.expiring = c.expiring || p.probe
	}
	later, asked := errors.AsType[*message.LaterError](cause)
	switch {
	case asked:
		next = now.Add(later.Wait)
		c.pause(next, cause.Error())
	case p.probe && byTime:
		next = now.Add(jitter(probeWait(now.Sub(c.line.DownSince), c.Retries.First)))
		c.pause(next, cause.Error())
	case p.probe:
		c.pause(now, cause.Error())
	case byTime && c.failures >= downAfter && !c.down():
		c.Log.Warn("a subscriber is down, and is sent only probes until one is delivered", zap.String("subscription", c.Name), zap.Error(cause))
		c.pause(now.Add(c.Retries.First), cause.Error())
	}
	return next
}

// pause has nothing sent before a moment, and then one probe.
func (c *courier) pause(until time.Time, why string) {
	if until.After(c.line.ProbeAt) || !c.line.ProbeAt.After(c.DB.Now()) || c.held == 1 {
		c.line.ProbeAt = until
	}
	c.line.DownSince = cmp.Or(c.line.DownSince, c.DB.Now())
	c.unsettled.news.Error, c.unsettled.news.ProbeAt = why, c.line.ProbeAt
}

// probeWait doubles at first, then stays near a minute, and in a long outage grows to ten.
func probeWait(downFor, first time.Duration) time.Duration {
	return max(first, min(downFor, max(time.Minute, downFor/20), 10*time.Minute))
}

// jitter adds up to a fifth, so that retries that failed together part.
func jitter(d time.Duration) time.Duration { return d + rand.N(d/5+1) }
