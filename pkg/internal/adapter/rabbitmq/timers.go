package rabbitmq

import (
	"context"

	"github.com/lapse/lapse/pkg/internal/message"
)

// timers carries delayed messages to the timers queue.
type timers struct {
	*Link
	publisher *Publisher
}

// Timers implements message.Link.
func (l *Link) Timers() message.Carrier { return timers{Link: l, publisher: l.Publisher()} }

func (t timers) Send(ctx context.Context, messages []message.Delayed) []error {
	return t.publisher.PublishDelayed(ctx, messages)
}

func (t timers) Receive(ctx context.Context, prefetch int, handle message.Handler) {
	t.Consume(ctx, t.Names().Timers, prefetch, handle)
}
