package redis

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"go.uber.org/zap/zaptest"

	"github.com/lapse/lapse/pkg/internal/dev/messagetest"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/message"
)

// admin is a plain client for arranging and inspecting the server. It deletes key when the test ends.
func admin(t *testing.T, key string) *goredis.Client {
	t.Helper()
	opts, err := goredis.ParseURL(testenv.RedisURL(t))
	messagetest.Must(t, err)
	client := goredis.NewClient(opts)
	t.Cleanup(func() { messagetest.Must(t, client.Del(context.Background(), key).Err(), client.Close()) })
	return client
}

func open(t *testing.T, opts Options) *Link {
	t.Helper()
	link, err := Open(t.Context(), opts, zaptest.NewLogger(t))
	messagetest.Must(t, err)
	return link
}

func TestCarrierContract(t *testing.T) {
	t.Parallel()
	messagetest.TestCarrier(t, func(t *testing.T) messagetest.Server {
		prefix := testenv.UniqueName("test-")
		key := prefix + ":timers:city"
		client := admin(t, key)
		deleteSet := func() { messagetest.Must(t, client.Del(t.Context(), key).Err()) }
		var skipped atomic.Int64
		now := func() time.Time { return time.Now().Add(time.Duration(skipped.Load())) }
		return messagetest.Server{
			URL: testenv.RedisURL(t),
			Open: func(url string, onEmptied func()) message.Link {
				return open(t, Options{URL: url, Prefix: prefix, Schema: "city", Now: now, OnEmptied: onEmptied})
			},
			DeleteWaiting: deleteSet,
			DeleteDue:     deleteSet,
			EndLeases:     func() { skipped.Add(int64(leaseFor)) },
		}
	})
}

func TestSinkContract(t *testing.T) {
	t.Parallel()
	key := testenv.UniqueName("test-stream-")
	client := admin(t, key)
	proxy, url := testenv.Through(t, testenv.RedisURL(t))
	link := open(t, Options{URL: url})
	messagetest.RunLink(t, link)

	lastID := "0"
	messagetest.TestSink(t, messagetest.Subscriber{
		Sink:  link.Sink(message.Destination{Name: key}),
		Proxy: proxy,
		Next: func(t *testing.T) messagetest.Arrival {
			entries, err := client.XRangeN(t.Context(), key, "("+lastID, "+", 1).Result()
			if err != nil || len(entries) == 0 {
				t.Fatalf("the stream has no entry after %s: %v", lastID, err)
			}
			lastID = entries[0].ID
			body, _ := entries[0].Values["event"].(string)
			return messagetest.Arrival{Body: body}
		},
		Break:    func(t *testing.T) { messagetest.Must(t, client.Set(t.Context(), key, "not a stream", 0).Err()) },
		OnBroker: true,
	})
}
