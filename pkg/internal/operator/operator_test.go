package operator_test

import (
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/core"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/operator"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/scalar"
	"github.com/lapse/lapse/pkg/internal/wire"
)

func install(t *testing.T) (*core.Core, *operator.Service) {
	c := core.New(t)
	return c, operator.New(c.DB, c.Engine, wire.Decoder{}, false)
}

func TestAnExtensionCountsFromTheDeadlineOrFromNowIfThatHasPassed(t *testing.T) {
	c, s := install(t)
	c.Create("overdue")
	c.Move(time.Hour)
	c.Create("running")
	for _, id := range []string{"overdue", "running"} {
		rig.Must(t, s.Extend(t.Context(), "support", operator.Target{ID: id}, scalar.Duration(10*time.Minute)))
	}
	for _, step := range []struct {
		minutes time.Duration
		want    string
	}{
		{9, "overdue=WAIT_PAY running=WAIT_PAY"},
		{1, "overdue=CANCELLED running=WAIT_PAY"},
		{29, "overdue=CANCELLED running=WAIT_PAY"},
		{1, "overdue=CANCELLED running=CANCELLED"},
	} {
		c.Move(step.minutes * time.Minute)
		c.Fire()
		c.Want(step.want, core.Orders)
	}
}

func TestAPreviewActsOnlyOnWhatItSawUnchanged(t *testing.T) {
	c, s := install(t)
	c.Create("moved", "seen")
	c.Move(time.Minute)
	preview, err := s.Cancel(t.Context(), "support",
		api.CancelRequest{Orders: api.Orders{All: true, DryRun: true}}, nil)
	rig.Must(t, err)
	c.Move(10 * time.Minute)
	c.Apply("moved", order.SetDeadline{Timing: order.Timing{Timeout: scalar.Duration(time.Hour)}})
	c.Create("new")
	report, err := s.Cancel(t.Context(), "support",
		api.CancelRequest{Orders: api.Orders{Preview: preview.Preview}}, nil)
	rig.Must(t, err)
	rig.Equal(t, "done and changed", []int{report.Done, report.Changed}, []int{1, 1})
	c.Want("moved=WAIT_PAY new=WAIT_PAY seen=CANCELLED", core.Orders)
}

func TestAPauseKeepsOverdueOrdersUntilItEnds(t *testing.T) {
	c, s := install(t)
	c.Create("o")
	_, err := s.Pause(t.Context(), "support", "purchase")
	rig.Must(t, err)
	c.Move(24 * time.Hour)
	c.Fire()
	c.Want("o=WAIT_PAY", core.Orders)
	_, err = s.Resume(t.Context(), "support", "purchase")
	rig.Must(t, err)
	c.Fire()
	c.Want("o=CANCELLED", core.Orders)
}
