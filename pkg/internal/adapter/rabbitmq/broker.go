// Package rabbitmq keeps Lapse's connections to the broker, declares its
// exchanges and queues, and delays messages with either the delayed-message
// plugin or a ladder of queues. It knows nothing of what the messages mean.
package rabbitmq

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lapse/lapse/pkg/internal/message"

	"github.com/cenkalti/backoff/v5"
	"go.uber.org/zap"
	"golang.org/x/time/rate"
)

// The values of Options.DelayMode. Status.Mode is never ModeAuto.
const (
	ModeAuto   = "auto"
	ModePlugin = message.ModePlugin
	ModeLadder = message.ModeLadder
)

const (
	// retryInterval paces work that waits on someone else, such as a source exchange that does not exist yet.
	retryInterval = 3 * time.Second
	// auditInterval bounds how long damage that no publish or consumer runs into, such as a deleted binding, lasts.
	auditInterval = time.Minute
	// complaintInterval keeps an outage from filling the log.
	complaintInterval = 30 * time.Second
)

// Options says which broker to use and what to declare on it.
type Options struct {
	// URLs are tried in turn.
	URLs []string
	// Prefix starts the name of each of Lapse's exchanges and queues.
	Prefix string
	// DelayMode is ModeAuto, ModePlugin or ModeLadder.
	DelayMode string
	// TLS, if set, is used for amqps URLs.
	TLS *tls.Config
	// Name labels the connections in the broker's tools.
	Name string
	// Queues are subscribers' queues. At each connect a missing one is declared durable, with no arguments.
	Queues []string
	// QuorumQueues are those of Queues that are declared as quorum queues.
	QuorumQueues []string
	// Bindings feed the upstream queue from exchanges that belong to others, and that are never declared here.
	Bindings []Binding
	// OnEmptied is called after something that holds delayed messages was found missing and has been declared.
	// It must not block, and may be called from several goroutines.
	OnEmptied func()
}

// Binding names an existing exchange and the routing key to take from it.
type Binding struct{ Exchange, RoutingKey string }

// Broker is a supervised link to RabbitMQ. Nothing connects until Run is called.
type Broker struct {
	opts     Options
	log      *zap.Logger
	topology *topology

	started chan struct{}
	damaged chan struct{}
	session atomic.Pointer[session]

	refusal           atomic.Pointer[refusal]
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

// New returns a Broker that is not yet connected.
func New(opts Options, log *zap.Logger) *Broker {
	b := &Broker{
		opts:     opts,
		log:      log,
		topology: newTopology(opts, log),
		started:  make(chan struct{}),
		damaged:  make(chan struct{}, 1),
	}
	b.session.Store(&session{replaced: make(chan struct{})})
	return b
}

// Names returns the names of the broker's exchanges and queues.
func (b *Broker) Names() Names { return b.topology.names }

// Started is closed once the first attempt to connect has succeeded or failed, unless it failed with ErrNoPlugin.
func (b *Broker) Started() <-chan struct{} { return b.started }

// Status reports the state of the publishing connection.
func (b *Broker) Status() message.Status {
	s := b.session.Load()
	live := s.live()
	return message.Status{Connected: live, Blocked: live && s.conn.isBlocked(), Refused: b.lastRefusal(), Mode: s.mode, Connects: s.number}
}

// Run keeps the publishing connection and the topology in place until ctx ends.
// Its only error is ErrNoPlugin, and only before any connection has succeeded.
func (b *Broker) Run(ctx context.Context) error {
	markStarted := sync.OnceFunc(func() { close(b.started) })
	pause := newBackOff()
	complain := &rate.Sometimes{Interval: complaintInterval}
	for first := 0; ; first++ {
		s, err := b.connect(ctx, first)
		if errors.Is(err, ErrNoPlugin) && b.session.Load().number == 0 {
			return ErrNoPlugin
		}
		markStarted()
		if err == nil {
			b.log.Info("connected to RabbitMQ", zap.String("address", s.conn.address), zap.String("delay_mode", s.mode))
			b.topology.reportEmptied()
			err = b.maintain(ctx, s)
			s.conn.close()
			if ctx.Err() == nil {
				b.log.Warn("lost the connection to RabbitMQ", zap.String("address", s.conn.address), zap.Error(err))
			}
			first = s.conn.urlIndex
			pause.Reset()
			complain = &rate.Sometimes{Interval: complaintInterval}
		} else if ctx.Err() == nil {
			complain.Do(func() { b.log.Warn("cannot connect to RabbitMQ; retrying", zap.Error(err)) })
		}
		if !sleep(ctx, pause.NextBackOff()) {
			return nil
		}
	}
}

// connect opens the publishing connection, which closes when ctx ends, and makes it the current session.
func (b *Broker) connect(ctx context.Context, firstURL int) (*session, error) {
	conn, err := dialAny(ctx, b.opts, firstURL, "publish", b.log)
	if err != nil {
		return nil, err
	}
	conn.closeWhenDone(ctx)
	mode, err := b.chooseMode(ctx, conn.urlIndex)
	if err == nil {
		err = b.topology.declare(conn, mode)
	}
	if err == nil {
		err = b.topology.declareSubscribers(conn)
	}
	if err != nil {
		conn.close()
		return nil, fmt.Errorf("%s: %w", conn.address, err)
	}
	previous := b.session.Load()
	s := &session{conn: conn, mode: mode, number: previous.number + 1, replaced: make(chan struct{})}
	b.session.Store(s)
	close(previous.replaced)
	return s, nil
}

// maintain repairs the topology for as long as the session lasts, and returns what ended it.
func (b *Broker) maintain(ctx context.Context, s *session) error {
	audit := time.NewTimer(auditInterval)
	defer audit.Stop()
	retry := time.NewTicker(retryInterval)
	defer retry.Stop()
	for {
		select {
		case <-s.conn.lost():
			return s.conn.err()
		case <-retry.C:
			if err := b.topology.bindWaitingSources(s.conn); err != nil {
				return err
			}
			continue
		case <-b.damaged:
		case <-audit.C:
		}
		err := b.topology.declare(s.conn, s.mode)
		switch {
		case err == nil:
			b.topology.reportEmptied()
			audit.Reset(auditInterval)
		case isUnknownExchangeType(err) || !isChannelError(err):
			// A new connection also chooses the delay mode again.
			return err
		default:
			b.log.Warn("cannot declare the RabbitMQ topology; retrying", zap.Error(err))
			audit.Reset(retryInterval)
			sleep(ctx, time.Second)
		}
	}
}

// requestRepair asks Run to declare the topology again.
func (b *Broker) requestRepair() {
	select {
	case b.damaged <- struct{}{}:
	default:
	}
}

// awaitSession waits until Run has a live connection.
func (b *Broker) awaitSession(ctx context.Context) (*session, error) {
	for {
		s := b.session.Load()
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
