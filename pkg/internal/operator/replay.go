package operator

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/google/uuid"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/engine"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/wakeup"
	"github.com/lapse/lapse/pkg/internal/wire"
)

type replayer struct {
	*letterHandler
	decoder wire.Decoder
	dryRun  bool
}

// replayPage replays a page. The engine commits before the letters are marked: if
// the process dies in between, the next replay finds each event's id in history.
func (p *replayer) replayPage(
	ctx context.Context, tx *postgres.Tx, letters []api.DeadLetter,
) (handled []api.DeadLetter, outage error) {
	causes := make([]error, len(letters))
	wakeups := p.apply(ctx, letters, causes)
	if err := tx.Write(ctx, &postgres.Batch{Wakeups: wakeups}); err != nil {
		return nil, err
	}
	if err := p.requeue(ctx, tx, letters, causes); err != nil {
		return nil, err
	}
	for i, l := range letters {
		switch cause := causes[i]; {
		case cause == nil:
			l.State = api.LetterReplayed
		case order.CodeOf(cause) == order.Unavailable:
			outage = cause
			continue
		default:
			l.Reason = api.ReasonOf(cause)
			l.Error = cause.Error()
			l.Attempts++
			if l.Kind == api.KindTimer && l.Reason == api.ReasonEventFailed {
				l.Reason = api.ReasonTimerFailed
			}
		}
		handled = append(handled, l)
	}
	return handled, outage
}

// apply gives upstream and timer letters to the engine, and fills causes with why each failed.
// It gives back the timer messages to publish again, since their orders may not be due yet.
func (p *replayer) apply(ctx context.Context, letters []api.DeadLetter, causes []error) (ahead []wakeup.Wakeup) {
	var (
		inputs []order.Input
		owners []int
	)
	for i, l := range letters {
		switch l.Kind {
		case api.KindUpstream:
			for _, e := range p.events(l) {
				causes[i] = cmp.Or(causes[i], e.Err)
				if e.Err == nil {
					inputs = append(inputs, e.Input)
					owners = append(owners, i)
				}
			}
		case api.KindTimer:
			w, err := wakeup.Read(l.Body)
			causes[i] = err
			for _, id := range w.OrderIDs {
				inputs = append(inputs, order.Input{Op: order.Wake{}, OrderID: id, Source: order.FromReplay})
				owners = append(owners, i)
			}
			// A letter left by an order's own failure needs no new message: the engine restarts that timer.
			if l.Reason != api.ReasonTimerFailed && len(w.OrderIDs) > 0 {
				w.ID = uuid.New()
				w.PublishAt = p.DB.Now()
				ahead = append(ahead, w)
			}
		case api.KindDelivery:
		default:
			causes[i] = order.Invalidf("kind", "this release cannot replay a letter of kind %q", l.Kind)
		}
	}
	var results []engine.Result
	if p.dryRun {
		results = p.Engine.DryRun(ctx, inputs)
	} else {
		results = p.Engine.Apply(ctx, inputs)
	}
	for n, result := range results {
		switch code := order.CodeOf(result.Err); {
		case code == order.LatePayment: // its refund is announced
		case code == order.NotFound && inputs[n].Op == order.Wake{}: // purged, so long finished
		default:
			causes[owners[n]] = cmp.Or(causes[owners[n]], result.Err)
		}
	}
	return ahead
}

// events decodes a letter's message afresh. If the message is about several orders and the
// letter names one of them, only that order's events are given.
func (p *replayer) events(l api.DeadLetter) []wire.Parsed {
	events := p.decoder.Message(l.Origin())
	isNamed := func(e wire.Parsed) bool { return e.Mapped && l.OrderID != "" && e.Input.OrderID == l.OrderID }
	if slices.ContainsFunc(events, isNamed) {
		events = slices.DeleteFunc(events, func(e wire.Parsed) bool { return e.Input.OrderID != l.OrderID })
	}
	var headers struct {
		TraceParent string `json:"traceparent"`
		api.NoticeHeaders
	}
	_ = json.Unmarshal(l.Headers, &headers) // a message need not have headers
	for i := range events {
		in := &events[i].Input
		in.Source = order.FromReplay
		in.ReceivedAt = l.ReceivedAt
		in.TraceParent = cmp.Or(in.TraceParent, wire.TraceParent(headers.TraceParent))
		if !events[i].Mapped {
			in.RequestID = cmp.Or(l.EventID, in.RequestID)
		}
		if action, isAction := in.Op.(order.Action); isAction && action.Payment != nil {
			action.Report = headers.Report
			in.Op = action
		}
	}
	return events
}

// requeue puts delivery letters back in the outbox, in the transaction that
// marks them, so that each goes back once.
func (p *replayer) requeue(ctx context.Context, tx *postgres.Tx, letters []api.DeadLetter, causes []error) error {
	if !slices.ContainsFunc(letters, func(l api.DeadLetter) bool { return l.Kind == api.KindDelivery }) {
		return nil
	}
	kept, err := tx.KeptEvents(ctx, letters)
	if err != nil {
		return err
	}
	routes, err := tx.Routes(ctx)
	if err != nil {
		return err
	}
	events := map[string][]postgres.EventRef{}
	for i, l := range letters {
		event, isKept := kept[l.ID]
		known := slices.ContainsFunc(routes, func(r postgres.Route) bool { return r.Name == l.Subscription })
		switch {
		case l.Kind != api.KindDelivery:
		case !isKept:
			causes[i] = order.Errorf(order.NotFound,
				"order %q has been purged with its events; only this letter's body is left", l.OrderID)
		case !known:
			causes[i] = order.Errorf(api.ReasonUnknownSubscription,
				"the installation has no subscription %q", l.Subscription)
		default:
			events[l.Subscription] = append(events[l.Subscription], event)
		}
	}
	var outbox []postgres.OutboxRow
	for _, route := range routes {
		outbox = append(outbox, route.Pack(events[route.Name], postgres.OutboxRow{CreatedAt: p.DB.Now()})...)
	}
	return tx.AddToOutbox(ctx, outbox)
}
