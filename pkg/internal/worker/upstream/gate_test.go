package upstream_test

import (
	"context"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/adapter/rabbitmq"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/scalar"
	"github.com/lapse/lapse/pkg/internal/worker/upstream"
)

func TestBeforeAnyEventTimeoutsWaitForAConnectingBrokerButNotAnAbsentOne(t *testing.T) {
	db, err := postgres.Open(postgres.Options{URL: testenv.Database(t), MaxConnections: 2, Timeout: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.Migrate(t.Context()); err != nil {
		t.Fatal(err)
	}
	control, err := db.Control(t.Context(), scalar.Never)
	if err != nil {
		t.Fatal(err)
	}
	broker := rabbitmq.New(rabbitmq.Options{URLs: []string{"amqp://" + testenv.FreeAddr() + "/"}, Prefix: "lapse"}, zap.NewNop())
	gate := upstream.NewGate(db, scalar.Never, broker.Upstream())
	if upTo, err := gate.Await(t.Context(), control, control.Now); !upTo.Before(control.Now) || err != nil {
		t.Errorf("before the first attempt to connect has ended: %v, %v", upTo, err)
	}

	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- broker.Run(ctx) }()
	<-broker.Started()
	if upTo, err := gate.Await(t.Context(), control, control.Now); upTo.Before(control.Now) || err != nil {
		t.Errorf("once it has failed: %v, %v", upTo, err)
	}
	stop()
	if err := <-stopped; err != nil {
		t.Error(err)
	}
}
