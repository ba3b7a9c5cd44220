package rabbitmq

import (
	"context"

	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/zap"
)

// Backlog returns how many messages are ready in the upstream queue, or 0 if there is no such queue. Those that
// a consumer has not yet acked are not counted. It uses one short-lived connection and declares nothing.
func Backlog(ctx context.Context, opts Options) (int, error) {
	conn, err := dialAny(ctx, opts, 0, "backlog", zap.NewNop())
	if err != nil {
		return 0, unavailable(err)
	}
	defer context.AfterFunc(ctx, func() { conn.abort(ctx.Err()) })()
	defer conn.close()

	var upstream amqp.Queue
	err = (&caller{conn: conn}).call(func(ch *amqp.Channel) (err error) {
		name := NamesFor(opts.Prefix).Upstream
		upstream, err = ch.QueueDeclarePassive(name, true, false, false, false, nil)
		return describeFailure(err, "find queue", name)
	})
	switch {
	case err == nil || isNotFound(err):
		return upstream.Messages, nil
	case ctx.Err() != nil:
		return 0, unavailable(ctx.Err())
	default:
		return 0, unavailable(err)
	}
}
