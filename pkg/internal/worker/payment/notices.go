package payment

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/engine"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/record"
)

// Notices applies providers' notices, and keeps those whose order is not there yet.
type Notices struct {
	DB     *postgres.DB
	Engine *engine.Engine
}

// Take returns nil once the notice can no longer be lost.
func (n *Notices) Take(ctx context.Context, notice record.Notice) error {
	applied, err := n.apply(ctx, notice)
	if err != nil || applied {
		return err
	}
	return n.DB.KeepNotice(ctx, notice)
}

// Pass looks again for the orders of kept notices.
func (n *Notices) Pass(ctx context.Context) (more bool, err error) {
	const page = 100
	due, err := n.DB.DueNotices(ctx, page)
	for _, notice := range due {
		applied, failure := n.apply(ctx, notice)
		if applied && failure == nil {
			failure = n.DB.DropNotice(ctx, notice)
		}
		err = cmp.Or(err, failure)
	}
	return len(due) == page && err == nil, err
}

func (n *Notices) apply(ctx context.Context, notice record.Notice) (applied bool, err error) {
	id, flow, err := n.DB.OrderOf(ctx, notice)
	if id == "" {
		return false, err
	}
	// The origin is an ordinary event, so that a dead letter of it can be replayed.
	event := struct {
		OrderID string        `json:"order_id"`
		Action  string        `json:"action"`
		Payment order.Payment `json:"payment"`
	}{id, n.Engine.Flows().PayAction(flow), notice.Payment}
	body, err := json.Marshal(&event)
	if err != nil {
		return false, err
	}
	in := order.Input{
		OrderID: id, Source: order.FromProvider, RequestID: notice.Payment.Provider + "/" + cmp.Or(notice.ID, notice.Payment.Reference),
		Op: order.Action{Name: event.Action, Payment: &notice.Payment}, Origin: &order.Origin{Body: body},
	}
	switch err := n.Engine.Apply(ctx, []order.Input{in})[0].Err; {
	case err == nil || order.CodeOf(err) == order.LatePayment: // whose refund is announced
		return true, nil
	case order.CodeOf(err) == order.Unavailable:
		return false, err
	default:
		return true, n.DB.AddDeadLetters(ctx, []record.DeadLetter{record.UpstreamLetter(in, err, 1)})
	}
}
