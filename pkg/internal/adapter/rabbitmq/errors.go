package rabbitmq

import (
	"errors"
	"fmt"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/lapse/lapse/pkg/internal/message"
)

// ErrNoPlugin means that plugin mode was demanded of a broker without the plugin.
var ErrNoPlugin = errors.New(
	`broker.delay_mode is "plugin", but RabbitMQ has no x-delayed-message exchange type: ` +
		`install the plugin and run "rabbitmq-plugins enable rabbitmq_delayed_message_exchange", ` +
		`or set broker.delay_mode to "auto" or "ladder", which need no plugin`,
)

var (
	errDisconnected = errors.New("not connected")
	errBlocked      = errors.New("a memory or disk alarm has blocked publishing")
	errStalled      = errors.New("the broker did not answer in time")
	errUnconfirmed  = errors.New("no confirm came in time")
)

func unavailable(cause error) error { return fmt.Errorf("%w: %w", message.ErrUnavailable, cause) }

// describeFailure adds to an error what was being done, and to which exchange or queue. It gives nil for nil.
func describeFailure(err error, action, name string) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %q: %w", action, name, err)
}

func isAccessRefused(err error) bool {
	e, ok := errors.AsType[*amqp.Error](err)
	return ok && e.Code == amqp.AccessRefused
}

// isChannelError reports whether the broker refused one operation and left the connection open.
func isChannelError(err error) bool {
	e, ok := errors.AsType[*amqp.Error](err)
	return ok && e.Server && e.Recover
}

func isNotFound(err error) bool {
	e, ok := errors.AsType[*amqp.Error](err)
	return ok && e.Code == amqp.NotFound
}

// isUnknownExchangeType goes by the text, since the code depends on the broker's version.
func isUnknownExchangeType(err error) bool {
	e, ok := errors.AsType[*amqp.Error](err)
	if !ok {
		return false
	}
	return strings.Contains(e.Reason, "unknown exchange type") || strings.Contains(e.Reason, "invalid exchange type")
}
