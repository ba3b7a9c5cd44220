package upstream_test

import (
	"context"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/lapse/lapse/pkg/internal/adapter/rabbitmq"
	"github.com/lapse/lapse/pkg/internal/dev/core"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/installation"
	"github.com/lapse/lapse/pkg/internal/scalar"
	"github.com/lapse/lapse/pkg/internal/worker/upstream"
)

func TestBeforeAnyEventTimeoutsWaitForAConnectingBrokerButNotAnAbsentOne(t *testing.T) {
	db := core.New(t).DB
	control, err := db.Installation.Control(t.Context(), scalar.Never)
	rig.Must(t, err)
	nowhere := "amqp://" + testenv.FreeAddr() + "/"
	broker := rabbitmq.New(rabbitmq.Options{URLs: []string{nowhere}, Prefix: "lapse"}, zap.NewNop())
	gate := upstream.NewGate(db, scalar.Never, broker.Upstream())
	upTo, err := gate.Await(t.Context(), control, control.Now)
	if !upTo.Before(control.Now) || err != nil {
		t.Errorf("before the first attempt to connect has ended: %v, %v", upTo, err)
	}

	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- broker.Run(ctx) }()
	<-broker.Started()
	upTo, err = gate.Await(t.Context(), control, control.Now)
	if upTo.Before(control.Now) || err != nil {
		t.Errorf("once it has failed: %v, %v", upTo, err)
	}
	stop()
	if err := <-stopped; err != nil {
		t.Error(err)
	}
}

func TestATimeoutWaitsForAnUnreadQueueUntilTheHoldoffRunsOut(t *testing.T) {
	c := core.New(t, installation.Part{PartID: installation.PartID{Kind: installation.PartBroker}})
	c.Exec(`UPDATE control SET upstream_in_use = true`)
	c.Create("o")
	holdoff := scalar.Duration(core.MaxHoldoff)
	gate := upstream.NewPassiveGate(c.DB, holdoff, nil)
	after := func(d time.Duration) {
		c.Move(d)
		control, err := c.DB.Installation.Control(t.Context(), holdoff)
		rig.Must(t, err)
		_, err = gate.Await(t.Context(), control, control.Now)
		rig.Must(t, err)
		c.Fire()
	}
	after(24 * time.Hour) // the hold-off counts from the first try, not from the deadline
	after(core.MaxHoldoff - time.Minute)
	c.Want("o=WAIT_PAY", core.Orders)
	after(time.Minute)
	c.Want("o=CANCELLED", core.Orders)
}
