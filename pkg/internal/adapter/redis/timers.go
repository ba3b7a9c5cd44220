package redis

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	"go.uber.org/zap"

	"github.com/lapse/lapse/pkg/internal/loop"
	"github.com/lapse/lapse/pkg/internal/message"

	goredis "github.com/redis/go-redis/v9"
)

const (
	// pollEvery is well within the second by which a wake-up is sent early.
	pollEvery = 250 * time.Millisecond
	// lease is how long a message stays with one consumer before another may have it.
	lease = 15 * time.Second
	// sentinel is a member that is never due. Finding it gone shows that Redis was emptied.
	sentinel = "-"
)

// Timers keeps delayed messages in a sorted set, scored by when they are due.
//
// Key expiry would not do. Redis tells of an expired key once, to whoever is
// listening at that moment, and only when it gets round to removing the key.
type Timers struct {
	*Client
	Key string
	// Now is the installation's clock, which every process shares.
	Now func() time.Time
	// OnEmptied is called when the set is found to be new. It must not block.
	OnEmptied func()
	Log       *zap.Logger
}

// Send adds messages. A member is a random id, a space and the body.
func (t *Timers) Send(ctx context.Context, messages []message.Delayed) []error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	members, now := make([]goredis.Z, len(messages)), t.Now()
	for i, m := range messages {
		members[i] = goredis.Z{Score: float64(now.Add(m.Delay).UnixMilli()), Member: uuid.NewString() + " " + string(m.Body)}
	}
	err := t.redis.ZAdd(ctx, t.Key, members...).Err()
	if err != nil {
		err = unavailable(err)
	}
	return slices.Repeat([]error{err}, len(messages))
}

// take leases the members that are due, and puts whether the set was new before them.
var take = goredis.NewScript(`
	local due = redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', ARGV[1], 'LIMIT', 0, ARGV[3])
	for _, member in ipairs(due) do redis.call('ZADD', KEYS[1], ARGV[2], member) end
	table.insert(due, 1, tostring(redis.call('ZADD', KEYS[1], 'NX', '+inf', ARGV[4])))
	return due`)

// Receive hands due messages to handle until ctx ends.
func (t *Timers) Receive(ctx context.Context, prefetch int, handle message.Handler) {
	deliveries := make(chan message.Delivery, prefetch)
	var handling sync.WaitGroup
	defer handling.Wait()
	handling.Go(func() { handle(ctx, deliveries) })
	// The members that handle has, so that one whose lease runs out is not given to it twice.
	var unacked sync.Map
	loop.Job{Name: "reading wake-ups from Redis", Every: pollEvery, Pass: func(ctx context.Context) (bool, error) {
		room := prefetch
		for range unacked.Range {
			room--
		}
		call, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		now := t.Now()
		reply, err := take.Run(call, t.redis, []string{t.Key}, now.UnixMilli(), now.Add(lease).UnixMilli(), room, sentinel).StringSlice()
		if err != nil {
			return false, err
		}
		if reply[0] == "1" {
			t.OnEmptied()
		}
		for _, member := range reply[1:] {
			if _, again := unacked.LoadOrStore(member, true); !again {
				_, body, _ := strings.Cut(member, " ")
				deliveries <- message.Delivery{Body: []byte(body), Envelope: envelope{t, member, &unacked}}
			}
		}
		return false, nil
	}}.Run(ctx, t.Log)
}

type envelope struct {
	timers  *Timers
	member  string
	unacked *sync.Map
}

func (e envelope) Ack() error {
	defer e.unacked.Delete(e.member)
	if !e.timers.Status().Connected { // the message comes again, and firing is not kept waiting
		return message.ErrUnavailable
	}
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	return e.timers.redis.ZRem(ctx, e.timers.Key, e.member).Err()
}

func (envelope) Header(string) string { return "" }
func (envelope) Headers() []byte      { return []byte("{}") }
