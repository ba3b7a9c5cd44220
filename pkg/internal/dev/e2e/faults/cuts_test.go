package faults

import (
	"context"
	"fmt"
	"net/http"
	"testing"

	"go.uber.org/goleak"

	"github.com/lapse/lapse/pkg/cli"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
)

// The programs run inside the test, where their goroutines can be seen, so it
// cannot be parallel.
func TestCutsWithConfirmsPendingLoseAndLeakNothing(t *testing.T) {
	testenv.LongOnly(t)
	before := goleak.IgnoreCurrent()
	t.Cleanup(func() { goleak.VerifyNone(t, before) })

	r := rig.New(t, noScan)
	queue := subscribed(r)
	proxy, through := testenv.Through(t, r.Broker.URL)
	r.Env["LAPSE_BROKER_URL"] = through
	r.Client = runInside(t, cli.API, r.Env)
	consumer := runInside(t, cli.Consumer, r.Env)

	const cuts, failedMessages = 20, `lapse_timer_messages_total{outcome="failed"}`
	for i := range cuts {
		awaitHealth(t, r.Client, http.StatusOK, healthy)
		failed, _ := r.Metric(failedMessages)
		id := fmt.Sprintf("cut-%02d", i)
		kept := func() bool { return r.Count(`SELECT count(*) FROM wakeups WHERE order_ids::jsonb ? $1`, id) > 0 }

		proxy.Stall()
		r.Create(purchase(id, "1s"))
		pending := kept()
		proxy.Cut()
		rig.Eventually(t, "the publish to fail", func() bool {
			now, _ := r.Metric(failedMessages)
			return now > failed
		})
		if !pending || !kept() {
			t.Fatalf("the timer of %s counted as sent without a confirm", id)
		}
		proxy.Resume()
	}

	awaitHealth(t, consumer, http.StatusOK, healthy)
	awaitTimeouts(r, "cut", cuts, "timer")
	inbox := r.Consume(queue)
	rig.Eventually(t, "every event", func() bool {
		return len(inbox.Of("", "order.created")) == cuts && len(inbox.Of("", "order.cancelled")) == cuts
	})
	wantNoDeadLetters(r)
}

// runInside runs a program in this process until the test ends.
func runInside(t *testing.T, program func(context.Context, cli.Process) int, env rig.Env) *rig.Client {
	addr := testenv.FreeAddr()
	environ := []string{"LAPSE_HTTP_ADDR=" + addr, "LAPSE_MONITOR_ADDR=" + addr, "LAPSE_LOG_LEVEL=error"}
	for name, value := range env {
		environ = append(environ, name+"="+value)
	}
	exited := make(chan int, 1)
	go func() {
		exited <- program(t.Context(), cli.Process{Environ: environ, Stdout: t.Output(), Stderr: t.Output()})
	}()
	t.Cleanup(func() {
		if status := <-exited; status != 0 {
			t.Errorf("a program exited with %d", status)
		}
	})
	c := rig.NewClient(t, "http://"+addr)
	awaitHealth(t, c, http.StatusOK, healthy)
	return c
}
