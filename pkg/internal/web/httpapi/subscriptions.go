package httpapi

import (
	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/web/access"
)

func (a *API) subscriptionRoutes() {
	handle(a, route{
		pattern: "GET /v1/admin/subscriptions",
		id:      "list-subscriptions",
		summary: "See how each subscription's deliveries stand",
		role:    access.Viewer,
	}, func(c *call) (api.List[api.Subscription], error) {
		all, err := a.DB.Subscriptions.List(c.Context())
		return listOf(all), err
	})
	handle(a, route{
		pattern: "POST /v1/admin/subscriptions/{name}/retry",
		id:      "retry-subscription",
		summary: "End a subscription's back-off",
		role:    access.Operator,
	}, func(c *call) (api.Retried, error) {
		return a.Operator.RetryNow(c.Context(), c.caller.Name, c.PathValue("name"))
	})
	handle(a, route{
		pattern:     "POST /v1/admin/subscriptions/{name}/test",
		id:          "test-subscription",
		summary:     "Send a subscription a test event",
		description: "The event's type is " + api.TestEvent + ".",
		role:        access.Operator,
	}, func(c *call) (api.SubscriptionTest, error) {
		return a.Operator.SendTest(c.Context(), c.caller.Name, c.PathValue("name"))
	})
}
