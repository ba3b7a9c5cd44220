package timers

import (
	"context"
	"testing"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/order"
)

func exitStatus(t *testing.T, p *testenv.Process) int {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*rig.Patience)
	defer cancel()
	status, err := p.Wait(ctx)
	rig.Must(t, err)
	return status
}

func TestForcingThePluginOnABrokerWithoutItStopsTheStartWithAdvice(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Env{"LAPSE_BROKER_DELAY_MODE": "plugin"})
	for _, binary := range []string{testenv.API, testenv.Consumer} {
		p := r.Launch(binary, nil)
		if status := exitStatus(t, p); status != 1 {
			t.Errorf("%s exited with %d", binary, status)
		}
		wantText(t, p.Output(), "broker.delay_mode", "rabbitmq_delayed_message_exchange", "ladder")
	}
}

func TestMigrationsSideBySideApplyEachOnce(t *testing.T) {
	rig.InEachSetup(t, func(t *testing.T, setup rig.Setup) {
		r := setup.New(t)
		var all []*testenv.Process
		for _, binary := range []string{testenv.API, testenv.Consumer, testenv.Consumer} {
			all = append(all, r.Launch(binary, nil, "migrate"))
		}
		for _, p := range all {
			if status := exitStatus(t, p); status != 0 {
				t.Errorf("exit status %d:\n%s", status, p.Output())
			}
		}
		if n := r.Count(`SELECT count(*) FROM control`); n != 1 {
			t.Errorf("the control table has %d rows", n)
		}
	})
}

func TestChangingTheDelayModeLosesNoPendingTimer(t *testing.T) {
	t.Parallel()
	r := rig.On(t, testenv.Database(t), testenv.PluginBroker(t), scanOff)
	plugin := rig.Env{"LAPSE_BROKER_DELAY_MODE": "plugin"}
	ladder := rig.Env{"LAPSE_BROKER_DELAY_MODE": "ladder"}
	for id, modes := range map[string][2]rig.Env{"to-ladder": {plugin, ladder}, "to-plugin": {ladder, plugin}} {
		old := r.StartAPI(modes[0])
		pending := purchase(r, id, "3s")
		awaitPublished(r)
		rig.Must(t, old.Stop())
		api := r.StartAPI(modes[1])
		consumer := r.StartConsumer(modes[1])
		wantTimeout(r, pending, "timer")
		rig.Must(t, api.Stop())
		rig.Must(t, consumer.Stop())
	}
}

func TestOrdersAcceptedWhileTheirCarrierIsDownGetTheirTimersAfterwards(t *testing.T) {
	testenv.LongOnly(t)
	rig.In(t, []rig.Setup{rig.RabbitMQ, rig.Redis}, testOrdersAcceptedWhileTheirCarrierIsDownGetTheirTimersAfterwards)
}

func testOrdersAcceptedWhileTheirCarrierIsDownGetTheirTimersAfterwards(t *testing.T, setup rig.Setup) {
	r := setup.New(t, scanOff)
	setting := map[rig.Setup]string{rig.RabbitMQ: "LAPSE_BROKER_URL", rig.Redis: "LAPSE_REDIS_URL"}[setup]
	proxy, url := testenv.Through(t, r.Env[setting])
	through := rig.Env{setting: url}
	createInOutage := func(id string) order.View {
		awaitHealth(r, "ok")
		proxy.Refuse(true)
		proxy.Cut()
		if h := awaitHealth(r, "degraded"); h.Broker+h.Redis != "down" {
			t.Errorf("readiness is %+v", h)
		}
		o := purchase(r, id, "1s")
		if r.Count(`SELECT count(*) FROM wakeups WHERE strpos(order_ids::text, $1) > 0`, id) == 0 {
			t.Errorf("the timer of %s counts as published", id)
		}
		return o
	}

	// There is no consumer yet, so only an API can publish these timers.
	api := r.StartAPI(through)
	first := createInOutage("same-api")
	proxy.Refuse(false)
	awaitPublished(r)

	second := createInOutage("next-api")
	api.Kill()
	r.StartAPI(through)
	proxy.Refuse(false)
	awaitPublished(r)

	r.StartConsumer()
	wantTimeout(r, first, "timer")
	wantTimeout(r, second, "timer")
}
