package operator

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/loop"
	"github.com/lapse/lapse/pkg/internal/order"
)

// testPatience is how long a consumer has to send a test event and hear back.
const testPatience = 20 * time.Second

// subscriptionAction is what the audit log keeps of a retry or a test.
type subscriptionAction struct {
	Subscription string `json:"subscription"`
}

func (s *Service) subscription(ctx context.Context, name string) (api.Subscription, error) {
	all, err := s.db.Subscriptions.List(ctx)
	if i := slices.IndexFunc(all, func(sub api.Subscription) bool { return sub.Name == name }); i >= 0 {
		return all[i], nil
	}
	return api.Subscription{}, cmp.Or[error](err,
		order.Errorf(order.NotFound, "the installation has no subscription %.80q", name))
}

// RetryNow ends a subscription's back-off.
func (s *Service) RetryNow(ctx context.Context, actor, name string) (r api.Retried, err error) {
	if _, err := s.subscription(ctx, name); err != nil {
		return r, err
	}
	err = s.db.InTx(ctx, func(tx *postgres.Tx) error {
		r.Events, err = tx.RetryNow(ctx, name)
		if err != nil {
			return err
		}
		return postgres.Audit(ctx, tx, actor, "subscription.retry", &subscriptionAction{name})
	})
	return r, err
}

// SendTest has a consumer send a test event, since only it has the address and
// the secret, and waits for what came of it.
func (s *Service) SendTest(ctx context.Context, actor, name string) (result api.SubscriptionTest, err error) {
	sub, err := s.subscription(ctx, name)
	if err != nil {
		return result, err
	}
	if !sub.Served {
		return api.SubscriptionTest{Detail: "no running consumer has this subscription in its settings"}, nil
	}
	err = s.db.InTx(ctx, func(tx *postgres.Tx) error {
		if err := tx.AskForTest(ctx, name); err != nil {
			return err
		}
		return postgres.Audit(ctx, tx, actor, "subscription.test", &subscriptionAction{name})
	})
	began := time.Now()
	for err == nil && time.Since(began) < testPatience && loop.Sleep(ctx, 50*time.Millisecond, nil) {
		var found *api.SubscriptionTest
		found, err = s.db.Subscriptions.TestResult(ctx, name)
		if found != nil {
			return *found, err
		}
	}
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return result, err
	}
	return api.SubscriptionTest{Detail: "no consumer reported back within " + testPatience.String()}, nil
}

// Subscriptions says how delivery to each subscription is going.
func (s *Service) Subscriptions(ctx context.Context) ([]api.Subscription, error) {
	return s.db.Subscriptions.List(ctx)
}
