// Package payment asks the user's endpoint about an order before it times out,
// since a provider may have the money although its notice never came.
package payment

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/google/uuid"
	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/adapter/webhook"
	"github.com/lapse/lapse/pkg/internal/engine"
	"github.com/lapse/lapse/pkg/internal/loop"
	"github.com/lapse/lapse/pkg/internal/metrics"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/scalar"
)

const poll = 200 * time.Millisecond

// Checker makes the payment checks that timeouts have asked for. No call is made
// inside a transaction, so a slow provider delays no other order.
type Checker struct {
	DB          *postgres.DB
	Engine      *engine.Engine
	Endpoint    *webhook.Endpoint
	Rate        float64 // calls a second
	Concurrency int
	Timeout     time.Duration
	Metrics     *metrics.Metrics
	Log         *zap.Logger
}

type session struct {
	*Checker
	pool    *loop.Pool
	limiter *rate.Limiter
}

func (c *Checker) start() *session {
	return &session{c, loop.NewPool(c.Concurrency), rate.NewLimiter(rate.Limit(c.Rate), 1)}
}

func (s *session) stop() {
	s.pool.Wait()
	s.Endpoint.Close()
}

// Run checks until ctx ends.
func (c *Checker) Run(ctx context.Context) {
	s := c.start()
	defer s.stop()
	loop.Job{Name: "starting payment checks", Every: poll, Wake: s.pool.Wake, Pass: func(ctx context.Context) (bool, error) {
		started, err := s.startDue(ctx)
		return started > 0, err
	}}.Run(ctx, c.Log)
}

// Drain makes the checks that are due, and counts them.
func (c *Checker) Drain(ctx context.Context) (checks int, err error) {
	s := c.start()
	defer s.stop()
	for {
		if s.pool.Free() == 0 {
			loop.Sleep(ctx, poll, s.pool.Wake)
			continue
		}
		started, err := s.startDue(ctx)
		if checks += started; err != nil || started == 0 {
			return checks, err
		}
	}
}

// startDue leases no more than can start within about a second.
func (s *session) startDue(ctx context.Context) (started int, err error) {
	limit := min(s.pool.Free(), int(max(min(s.Rate, 1e6), 1)))
	if limit == 0 {
		return 0, nil
	}
	lease := s.Timeout + 5*time.Second + time.Duration(float64(limit)/s.Rate*float64(time.Second))
	orders, err := s.DB.LeaseChecks(ctx, s.Engine.Scope().Flows, limit, lease)
	for _, o := range orders {
		if err := s.limiter.Wait(ctx); err != nil {
			return started, err
		}
		started++
		s.pool.Go(func() { s.check(ctx, o) })
	}
	return started, err
}

// check asks and applies the verdict. If that is lost, the lease runs out and the
// endpoint is asked again.
func (c *Checker) check(ctx context.Context, o *order.Order) {
	log := c.Log.With(zap.String("order_id", o.ID))
	verdict, err := c.ask(ctx, o)
	if err != nil {
		if ctx.Err() != nil {
			return // our own shutdown uses no check
		}
		log.Warn("a payment check got no verdict", zap.Error(err))
	}
	c.Metrics.PaymentChecks.WithLabelValues(string(verdict)).Inc()
	in := order.Input{OrderID: o.ID, Source: order.FromTimer, Op: order.CheckResult{Verdict: verdict, Checked: o.Deadline}}
	if err := c.Engine.Apply(context.WithoutCancel(ctx), []order.Input{in})[0].Err; err != nil {
		log.Warn("a payment verdict was not applied", zap.String("verdict", string(verdict)), zap.Error(err))
	}
}

func (c *Checker) ask(ctx context.Context, o *order.Order) (order.Verdict, error) {
	body, err := json.Marshal(struct {
		Order *order.View `json:"order"`
	}{c.Engine.View(o, c.DB.Now())})
	if err != nil {
		return order.NoAnswer, err
	}
	// A new id each time: an endpoint that drops repeats must still answer this.
	reply, err := c.Endpoint.Post(ctx, webhook.Message{ID: uuid.NewString(), TraceParent: o.State.TraceParent, Body: body})
	if err != nil {
		return order.NoAnswer, err
	}
	var answer struct {
		Status string `json:"status"`
	}
	if reply, err = scalar.Text(reply); err == nil {
		err = json.Unmarshal(reply, &answer)
	}
	if err != nil {
		return order.NoAnswer, fmt.Errorf("the reply is not a JSON object with a status: %w", err)
	}
	switch verdict := order.Verdict(scalar.Fold(answer.Status)); verdict {
	case order.Unpaid, order.Paid, order.Processing:
		return verdict, nil
	default:
		return order.NoAnswer, fmt.Errorf("status: %.40q is not unpaid, paid or processing", answer.Status)
	}
}
