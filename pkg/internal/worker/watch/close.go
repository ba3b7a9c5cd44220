package watch

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/adapter/shopdb"
	"github.com/lapse/lapse/pkg/internal/order"
)

const (
	// leaseSize rows are taken up at once, and shopBatch share a transaction of the shop's.
	leaseSize  = 200
	shopBatch  = 25
	closeLease = 10 * time.Second
	// RequestTimeout bounds a call of close.request.
	RequestTimeout = 10 * time.Second
)

// closeDue takes up mirrors whose intent to close is stored, closes their rows, and
// records what the rows then say.
func (w *Worker) closeDue(ctx context.Context, callOthers func()) (more bool, err error) {
	size, lease := leaseSize, closeLease
	if w.byRequest() {
		size, lease = 1, closeLease+RequestTimeout
	}
	leases, err := w.DB.LeaseCloses(ctx, w.Name, w.Live(), size, lease)
	if err != nil || len(leases) == 0 {
		return false, err
	} else if len(leases) == size {
		callOthers()
	}
	// A row that is closed should be recorded, also in a shutdown.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lease)
	defer cancel()
	s := settlement{Worker: w}
	tables, err := w.inspect(ctx)
	byTable := map[string][]postgres.CloseLease{}
	for _, l := range leases {
		byTable[l.State.Mirror.Table] = append(byTable[l.State.Mirror.Table], l)
	}
	for name, leases := range byTable {
		t := find(tables, name)
		if t == nil { // the reading of the table ends such a mirror's timer
			for _, l := range leases {
				s.putOff(l, time.Second)
			}
			continue
		}
		outcomes := w.try(ctx, t, leases)
		for _, l := range leases {
			s.take(ctx, t, l, outcomes[l.State.Mirror.Key])
		}
	}
	if err = cmp.Or(s.record(ctx), err, s.outage); err != nil {
		w.forget()
	}
	return err == nil, err
}

func (w *Worker) byRequest() bool { return w.Live() && w.Close.Request.URL != "" }

// due is the re-check of a row before it is closed. For a timeout, the row must be just
// as it was when its deadline was worked out, and that deadline must have passed.
func (w *Worker) due(t *table, l postgres.CloseLease, row shopdb.Row) bool {
	m := l.State.Mirror
	f, _ := t.glance(row.Key, &row)
	return w.Live() && m.Live && l.MayCloseRow() && f.Row == order.RowOpen && t.orderID(row) == l.ID &&
		(m.Closing.By != order.ByTimeout || f.Digest == m.Digest && !l.Paused && !l.Deadline.After(w.DB.Now()))
}

func (w *Worker) try(ctx context.Context, t *table, leases []postgres.CloseLease) map[string]shopdb.Outcome {
	var (
		byKey          = make(map[string]postgres.CloseLease, len(leases))
		outcomes       = make(map[string]shopdb.Outcome, len(leases))
		fresh, failing []string
	)
	for _, l := range leases {
		key := l.State.Mirror.Key
		if byKey[key] = l; l.Failures == 0 {
			fresh = append(fresh, key)
		} else {
			failing = append(failing, key)
		}
	}
	due := func(row shopdb.Row) bool { return w.due(t, byKey[row.Key], row) }
	if !w.Live() || w.byRequest() {
		rows, err := t.Read(ctx, append(fresh, failing...))
		for key := range byKey {
			o := shopdb.Outcome{Row: rowAt(rows, key), Err: err}
			if o.Row != nil && due(*o.Row) {
				o = w.request(ctx, t, *o.Row)
			}
			outcomes[key] = o
		}
		return outcomes
	}
	for keys := range slices.Chunk(fresh, shopBatch) {
		w.oneBatch.Lock()
		maps.Copy(outcomes, t.Close(ctx, shopdb.Closing{Keys: keys, At: w.DB.Now(), Due: due}))
		w.oneBatch.Unlock()
	}
	for keys := range slices.Chunk(failing, 1) { // alone, so that another wait holds up no other
		maps.Copy(outcomes, t.Close(ctx, shopdb.Closing{Keys: keys, At: w.DB.Now(), Due: due}))
	}
	return outcomes
}

// settlement is what is to be stored of some tries.
type settlement struct {
	*Worker
	inputs []order.Input
	delays []postgres.CloseDelay
	outage error
}

func (s *settlement) putOff(l postgres.CloseLease, by time.Duration) {
	s.delays = append(s.delays, postgres.CloseDelay{CloseLease: l, By: by})
}

func (s *settlement) take(ctx context.Context, t *table, l postgres.CloseLease, o shopdb.Outcome) {
	m := l.State.Mirror
	if l.Unsure = l.Unsure || o.Unsure || o.Closed; o.Row != nil && t.orderID(*o.Row) != l.ID {
		o.Row = nil
	}
	var f order.Follow
	if o.Err == nil {
		f, _, o.Err = t.reading(ctx, m.Key, o.Row)
	}
	switch trouble := shopdb.TroubleOf(o.Err); {
	case o.Err == nil:
		f.Try = &order.CloseTry{Closing: m.Closing, Deadline: l.Deadline, Made: l.Unsure}
		s.inputs = append(s.inputs, order.Input{OrderID: l.ID, Source: order.FromWatch, Op: f})
	case trouble == shopdb.Busy:
		wait := 50 * time.Millisecond
		if l.Failures > 0 {
			wait = time.Second
		}
		l.Failures = max(l.Failures, 1)
		s.putOff(l, wait)
	case trouble == shopdb.Outage && !errors.Is(o.Err, errRequestRefused):
		s.outage = o.Err
		s.putOff(l, time.Second)
	default:
		l.Failures++
		s.Log.Warn("a row could not be closed", zap.String("order_id", l.ID), zap.Int("attempt", l.Failures), zap.Error(o.Err))
		if l.Failures < s.Retries.MaxAttempts {
			s.putOff(l, s.Retries.Backoff(l.Failures))
		} else if err := s.DB.GiveUpClose(ctx, l, o.Err); err != nil {
			s.outage = err
		}
	}
}

// record leaves a mirror that it cannot settle to its lease, after which the row is read again.
func (s *settlement) record(ctx context.Context) (err error) {
	for _, result := range s.Engine.Apply(ctx, s.inputs) {
		err = cmp.Or(err, result.Err)
	}
	return cmp.Or(err, s.DB.DelayCloses(ctx, s.delays))
}
