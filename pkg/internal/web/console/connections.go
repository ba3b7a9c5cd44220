package console

import (
	"github.com/lapse/lapse/pkg/internal/api"
)

// watches shows each watch's health and report.
func (c *Console) watches(v *visit) error {
	all, err := c.DB.Watches.List(v.Context())
	reports := make([]*api.WatchReport, len(all))
	for i := 0; i < len(all) && err == nil; i++ {
		reports[i], err = c.DB.Watches.Report(v.untimed, all[i].Name)
	}
	if err != nil {
		return err
	}
	return render(v, "watches", reports)
}

func (c *Console) subscriptions(v *visit) error {
	all, err := c.DB.Subscriptions.List(v.Context())
	if err != nil {
		return err
	}
	return render(v, "subscriptions", all)
}

func (c *Console) retryNow(v *visit) (result, error) {
	retried, err := c.Operator.RetryNow(v.Context(), v.actor(), v.Form.Get("name"))
	return done("Trying %s again now.", counted(retried.Events, "event")), err
}

func (c *Console) sendTest(v *visit) (result, error) {
	name := v.Form.Get("name")
	test, err := c.Operator.SendTest(v.Context(), v.actor(), name)
	if !test.Delivered {
		return result{Notice: notice{bad, "The test event did not reach " + name + ". " + sentence(test.Detail)}}, err
	}
	return done("The test event reached %s.", name), err
}
