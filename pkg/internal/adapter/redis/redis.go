// Package redis wakes consumers through a sorted set, and appends events to streams.
package redis

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/lapse/lapse/pkg/internal/message"
)

const callTimeout = 2 * time.Second

// Client is a link to Redis. It connects on first use, and again after a failure.
type Client struct {
	redis *goredis.Client
	up    atomic.Bool
}

// Open checks a redis:// or rediss:// URL. It does not connect.
func Open(url string) (*Client, error) {
	opts, err := goredis.ParseURL(url)
	if err != nil {
		// The error may repeat the text, password and all.
		return nil, errors.New("redis.url: not of the form redis[s]://user:password@host:port/database")
	}
	// Every caller tries again by itself, and logs the failure.
	opts.MaxRetries, opts.DialerRetries, opts.ContextTimeoutEnabled = -1, 1, true
	quiet()
	return &Client{redis: goredis.NewClient(opts)}, nil
}

var quiet = sync.OnceFunc(logging.Disable)

// Close closes every connection.
func (c *Client) Close() error { return c.redis.Close() }

// Status tells how the last Ping went.
func (c *Client) Status() message.Status { return message.Status{Connected: c.up.Load()} }

// Ping is the pass of a job that keeps Status true.
func (c *Client) Ping(ctx context.Context) (more bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err = c.redis.Ping(ctx).Err()
	c.up.Store(err == nil)
	return false, err
}

func unavailable(cause error) error {
	return fmt.Errorf("%w: Redis: %w", message.ErrUnavailable, cause)
}
