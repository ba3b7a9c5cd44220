// Package rabbitmq keeps Lapse's connections to the broker, declares its
// exchanges and queues, and delays messages with either the delayed-message
// plugin or a ladder of queues. It knows nothing of what the messages mean.
package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/lapse/lapse/pkg/internal/message"
)

const (
	// retryInterval paces work that waits on someone else, such as a source exchange that does not exist yet.
	retryInterval = 3 * time.Second
	// auditInterval is how often the topology is declared again. That repairs damage which no publish or
	// consumer runs into, such as a deleted binding.
	auditInterval = time.Minute
	// warnInterval keeps an outage from filling the log.
	warnInterval = 30 * time.Second
)

// Broker names RabbitMQ to the rest of Lapse.
var Broker = message.Broker{Kind: "broker", Title: "RabbitMQ"}

// Link is the message.Link to RabbitMQ. Nothing connects until Run is called.
type Link struct {
	opts     Options
	log      *zap.Logger
	topology *topology

	started chan struct{}
	// damaged asks Run to declare the topology again.
	damaged chan struct{}
	session atomic.Pointer[session]

	refusal atomic.Pointer[refusal]
	// noDefaultExchange is set once the broker has refused to let Lapse's user publish to the default exchange.
	noDefaultExchange atomic.Bool
}

// session is one publishing connection on which the topology has been declared.
type session struct {
	conn   *connection // nil before the first connect
	mode   string
	number uint64
	// replaced is closed when the next session begins.
	replaced chan struct{}
}

func (s *session) live() bool { return s.conn != nil && s.conn.err() == nil }

// New returns a Link that is not yet connected.
func New(opts Options, log *zap.Logger) *Link {
	l := &Link{
		opts:     opts,
		log:      log,
		topology: newTopology(opts, log),
		started:  make(chan struct{}),
		damaged:  make(chan struct{}, 1),
	}
	l.session.Store(&session{replaced: make(chan struct{})})
	return l
}

// Broker implements message.Link.
func (*Link) Broker() message.Broker { return Broker }

// Names returns the names of the broker's exchanges and queues.
func (l *Link) Names() Names { return l.topology.names }

// Started is closed once the first attempt to connect has succeeded or failed, unless it failed with ErrNoPlugin.
func (l *Link) Started() <-chan struct{} { return l.started }

// Status reports the state of the publishing connection.
func (l *Link) Status() message.Status {
	s := l.session.Load()
	live := s.live()
	return message.Status{
		Connected: live,
		Blocked:   live && s.conn.isBlocked(),
		Refused:   l.lastRefusal(),
		Mode:      s.mode,
		Connects:  s.number,
	}
}

// Run keeps the publishing connection and the topology in place until ctx ends.
// Its only error is ErrNoPlugin, and only before any connection has succeeded.
func (l *Link) Run(ctx context.Context) error {
	markStarted := sync.OnceFunc(func() { close(l.started) })
	pause := newBackOff()
	warn := &rate.Sometimes{Interval: warnInterval}
	for firstURL := 0; ; firstURL++ {
		s, err := l.connect(ctx, firstURL)
		if errors.Is(err, ErrNoPlugin) && l.session.Load().number == 0 {
			return ErrNoPlugin
		}
		markStarted()
		if err == nil {
			l.serve(ctx, s)
			firstURL = s.conn.urlIndex // The next attempt starts with the URL after this one.
			pause.Reset()
			warn = &rate.Sometimes{Interval: warnInterval}
		} else if ctx.Err() == nil {
			warn.Do(func() { l.log.Warn("cannot connect to RabbitMQ; retrying", zap.Error(err)) })
		}
		if !sleep(ctx, pause.NextBackOff()) {
			return nil
		}
	}
}

// serve returns when the session has ended.
func (l *Link) serve(ctx context.Context, s *session) {
	address := zap.String("address", s.conn.address)
	l.log.Info("connected to RabbitMQ", address, zap.String("delay_mode", s.mode))
	l.topology.reportEmptied()
	err := l.maintain(ctx, s)
	s.conn.close()
	if ctx.Err() == nil {
		l.log.Warn("lost the connection to RabbitMQ", address, zap.Error(err))
	}
}

// connect opens the publishing connection, which closes when ctx ends, and makes it the current session.
func (l *Link) connect(ctx context.Context, firstURL int) (*session, error) {
	conn, err := dialAny(ctx, l.opts, firstURL, "publish", l.log)
	if err != nil {
		return nil, err
	}
	conn.closeWhenDone(ctx)
	mode, err := l.chooseMode(ctx, conn.urlIndex)
	if err == nil {
		err = l.topology.declare(conn, mode)
	}
	if err == nil {
		err = l.topology.declareSubscribers(conn)
	}
	if err != nil {
		conn.close()
		return nil, fmt.Errorf("%s: %w", conn.address, err)
	}
	previous := l.session.Load()
	s := &session{conn: conn, mode: mode, number: previous.number + 1, replaced: make(chan struct{})}
	l.session.Store(s)
	close(previous.replaced)
	return s, nil
}

// maintain repairs the topology for as long as the session lasts, and returns what ended it.
func (l *Link) maintain(ctx context.Context, s *session) error {
	audit := time.NewTimer(auditInterval)
	defer audit.Stop()
	retry := time.NewTicker(retryInterval)
	defer retry.Stop()
	for {
		select {
		case <-s.conn.lost():
			return s.conn.err()
		case <-retry.C:
			if err := l.topology.bindWaitingSources(s.conn); err != nil {
				return err
			}
			continue
		case <-l.damaged:
		case <-audit.C:
		}
		err := l.topology.declare(s.conn, s.mode)
		switch {
		case err == nil:
			l.topology.reportEmptied()
			audit.Reset(auditInterval)
		case isUnknownExchangeType(err) || !isChannelError(err):
			// A new connection also chooses the delay mode again.
			return err
		default:
			l.log.Warn("cannot declare the RabbitMQ topology; retrying", zap.Error(err))
			audit.Reset(retryInterval)
			sleep(ctx, time.Second)
		}
	}
}

// requestRepair asks Run to declare the topology again.
func (l *Link) requestRepair() {
	select {
	case l.damaged <- struct{}{}:
	default:
	}
}

// awaitSession waits until Run has a live connection.
func (l *Link) awaitSession(ctx context.Context) (*session, error) {
	for {
		s := l.session.Load()
		if s.live() {
			return s, nil
		}
		select {
		case <-s.replaced:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func newBackOff() *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{
		InitialInterval:     50 * time.Millisecond,
		RandomizationFactor: 0.25,
		Multiplier:          2,
		MaxInterval:         1600 * time.Millisecond, // 2 s with the most jitter
	}
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
