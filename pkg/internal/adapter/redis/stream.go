package redis

import (
	"context"
	"errors"
	"fmt"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/lapse/lapse/pkg/internal/message"
)

// streamTimeout is the longest that a Send takes.
const streamTimeout = 8 * time.Second

// Stream appends events to a stream, each as the field "event" of an entry. It
// never trims the stream, since only its readers know what they have read.
type Stream struct {
	Client *Client
	Key    string
}

// Unreachable says why nothing can be sent now, or is "".
func (s Stream) Unreachable() string {
	if s.Client.Status().Usable() {
		return ""
	}
	return "Redis cannot be reached"
}

// Send appends the events in order, and gives a result for each.
func (s Stream) Send(ctx context.Context, events []message.Event) []error {
	ctx, cancel := context.WithTimeout(ctx, streamTimeout)
	defer cancel()
	pipe, added := s.Client.redis.Pipeline(), make([]*goredis.StringCmd, len(events))
	for i, e := range events {
		added[i] = pipe.XAdd(ctx, &goredis.XAddArgs{Stream: s.Key, Values: []any{"event", e.Body}})
	}
	_, failure := pipe.Exec(ctx)
	results := make([]error, len(events))
	for i, entry := range added {
		switch id, err := entry.Result(); {
		case err == nil && id != "":
		case goredis.HasErrorPrefix(err, "WRONGTYPE") || goredis.HasErrorPrefix(err, "NOPERM"):
			results[i] = fmt.Errorf("the stream cannot be written to: %w", err)
		case err != nil:
			results[i] = unavailable(err)
		default:
			results[i] = unavailable(errors.Join(errors.New("no reply"), failure))
		}
	}
	return results
}
