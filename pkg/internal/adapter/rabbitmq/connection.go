package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/zap"
)

const (
	heartbeat = 5 * time.Second
	// dialTimeout covers TCP, TLS and the AMQP handshake together.
	dialTimeout  = 5 * time.Second
	callTimeout  = 10 * time.Second
	closeTimeout = time.Second
)

// connection is an AMQP connection that can always be got rid of. No call of the client library obeys a
// context, and even its Close waits behind a blocked write; closing the socket frees them all.
type connection struct {
	amqp     *amqp.Connection
	socket   net.Conn
	address  string
	urlIndex int

	life context.Context
	end  context.CancelCauseFunc
	// alarm points to a channel that is closed while the broker blocks this connection.
	alarm atomic.Pointer[chan struct{}]

	watching  sync.WaitGroup
	closeOnce sync.Once
}

// dialAny tries each URL once, starting from the one at first.
func dialAny(ctx context.Context, opts Options, first int, role string, log *zap.Logger) (*connection, error) {
	if len(opts.URLs) == 0 {
		return nil, errors.New("broker.url is not set")
	}
	var failures []error
	for i := range opts.URLs {
		conn, err := dial(ctx, opts, (first+i)%len(opts.URLs), role, log)
		if err == nil {
			return conn, nil
		}
		failures = append(failures, err)
	}
	return nil, errors.Join(failures...)
}

func dial(ctx context.Context, opts Options, urlIndex int, role string, log *zap.Logger) (*connection, error) {
	address, ok := addressOf(opts.URLs[urlIndex])
	if !ok {
		return nil, fmt.Errorf("broker.url: URL %d is not of the form amqp[s]://user:password@host:port/vhost "+
			"(percent-encode reserved characters in the password)", urlIndex+1)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, dialTimeout, errStalled)
	defer cancel()

	c := &connection{address: address, urlIndex: urlIndex}
	properties := amqp.NewConnectionProperties()
	properties.SetClientConnectionName(strings.TrimSpace(opts.Name + " " + role))
	keepSocket := func() bool { return true }
	var err error
	c.amqp, err = amqp.DialConfig(opts.URLs[urlIndex], amqp.Config{
		Heartbeat:       heartbeat,
		Properties:      properties,
		TLSClientConfig: opts.TLS.Clone(), // the library writes the host's name into it
		Dial: func(network, addr string) (net.Conn, error) {
			socket, err := new(net.Dialer).DialContext(ctx, network, addr)
			if err == nil {
				c.socket = socket
				keepSocket = context.AfterFunc(ctx, func() { _ = socket.Close() })
			}
			return socket, err
		},
	})
	if !keepSocket() {
		// The library would report a handshake cut short as a wrong password.
		err = context.Cause(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", address, err)
	}

	c.life, c.end = context.WithCancelCause(context.Background())
	c.alarm.Store(new(make(chan struct{})))
	closes := c.amqp.NotifyClose(make(chan *amqp.Error, 1))
	blocks := c.amqp.NotifyBlocked(make(chan amqp.Blocking, 1))
	c.watching.Go(func() { c.watch(closes, blocks, log) })
	return c, nil
}

// addressOf returns the part of a URL that is safe to show. Parse errors are dropped since they quote the password.
func addressOf(rawURL string) (address string, ok bool) {
	uri, err := amqp.ParseURI(rawURL)
	if err != nil {
		return "", false
	}
	u, err := url.Parse(rawURL)
	if err != nil || u.Opaque != "" {
		return "", false
	}
	// An unescaped / ? or # ends the authority early, and part of the password is then taken for the host or port.
	if strings.Contains(u.EscapedPath()+u.RawQuery+u.Fragment, "@") {
		return "", false
	}
	return net.JoinHostPort(uri.Host, strconv.Itoa(uri.Port)), true
}

func (c *connection) watch(closes <-chan *amqp.Error, blocks <-chan amqp.Blocking, log *zap.Logger) {
	for {
		select {
		case cause := <-closes:
			if cause == nil {
				cause = amqp.ErrClosed
			}
			c.abort(cause)
			return
		case block, ok := <-blocks:
			switch {
			case !ok:
				blocks = nil
			case block.Active && !c.isBlocked():
				log.Warn("RabbitMQ has blocked publishing", zap.String("reason", block.Reason))
				close(*c.alarm.Load())
			case !block.Active && c.isBlocked():
				log.Info("RabbitMQ has unblocked publishing")
				c.alarm.Store(new(make(chan struct{})))
			}
		}
	}
}

func (c *connection) lost() <-chan struct{} { return c.life.Done() }

// err is nil while the connection lasts, and then says what ended it.
func (c *connection) err() error { return context.Cause(c.life) }

func (c *connection) blocked() <-chan struct{} { return *c.alarm.Load() }

func (c *connection) isBlocked() bool {
	select {
	case <-c.blocked():
		return true
	default:
		return false
	}
}

func (c *connection) abort(cause error) {
	c.end(cause)
	_ = c.socket.Close()
}

// close closes the connection in good order if the broker is listening, and returns within closeTimeout either way.
func (c *connection) close() {
	c.closeOnce.Do(func() {
		if c.err() == nil && !c.isBlocked() {
			giveUp := time.AfterFunc(closeTimeout, func() { c.abort(errStalled) })
			_ = c.amqp.Close()
			giveUp.Stop()
		}
		c.abort(amqp.ErrClosed)
		c.watching.Wait()
	})
}

// closeWhenDone closes the connection when ctx ends, unless the returned function is called first.
func (c *connection) closeWhenDone(ctx context.Context) (stop func() bool) {
	stop = context.AfterFunc(ctx, c.close)
	context.AfterFunc(c.life, func() { stop() })
	return stop
}

// withinLimit runs op and drops the connection if it takes longer than limit. A blocked connection is waited for
// instead: heartbeats still watch over it, and a new one would only hide the alarm until the next publish.
func (c *connection) withinLimit(limit time.Duration, op func() error) error {
	finished := make(chan struct{})
	defer close(finished)
	go func() {
		for {
			alarm := c.alarm.Load()
			select {
			case <-finished:
				return
			case <-time.After(limit):
			}
			if !c.isBlocked() && c.alarm.Load() == alarm {
				c.abort(errStalled)
				return
			}
		}
	}()
	err := op()
	if err != nil && errors.Is(c.err(), errStalled) {
		return errStalled
	}
	return err
}

// caller makes calls with a time limit, on a channel that it opens again whenever an error has closed it.
type caller struct {
	conn    *connection
	channel *amqp.Channel
}

func (c *caller) call(op func(*amqp.Channel) error) error {
	return c.conn.withinLimit(callTimeout, func() (err error) {
		if c.channel == nil || c.channel.IsClosed() {
			c.channel, err = c.conn.amqp.Channel()
			if err != nil {
				return err
			}
		}
		return op(c.channel)
	})
}

func (c *caller) close() {
	if c.channel != nil {
		_ = c.conn.withinLimit(callTimeout, c.channel.Close)
	}
}
