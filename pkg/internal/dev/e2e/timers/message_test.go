package timers

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/order"
)

func TestTimersWithNoScan(t *testing.T) {
	rig.InEachSetup(t, func(t *testing.T, setup rig.Setup) {
		withNoScan(t, setup.New(t, scanOff, farEast), map[rig.Setup]api.Health{
			rig.RabbitMQ: {Broker: "ok", DelayMode: "ladder"}, rig.Redis: {Redis: "ok"},
		}[setup])
	})
}

func TestTimersWithNoScanThroughThePlugin(t *testing.T) {
	t.Parallel()
	withNoScan(t, rig.On(t, testenv.Database(t), testenv.PluginBroker(t), scanOff, farEast),
		api.Health{Broker: "ok", DelayMode: "plugin"})
}

var farEast = rig.Env{"TZ": "Asia/Shanghai"}

func withNoScan(t *testing.T, r *rig.Rig, carrier api.Health) {
	database, err := url.Parse(r.DatabaseURL)
	rig.Must(t, err)
	r.Exec(`ALTER DATABASE "` + database.Path[1:] + `" SET timezone = 'America/Los_Angeles'`)
	api := r.StartAPI()
	settled := settledInTime(r)
	consumer := r.StartConsumer()

	r.Step("readiness names the carrier, and auto picks the mode", func(t *testing.T, r *rig.Rig) {
		carrier.Status = "ok"
		carrier.Database = "ok"
		rig.Equal(t, "readiness", awaitHealth(r, "ok"), carrier)
	})
	r.Step("ends both kinds of order and spares the paid and the boarded", func(_ *testing.T, r *rig.Rig) {
		unpaid := purchase(r, "unpaid", "2500ms")
		noShow := waitingRide(r, "no-show", "2500ms")
		wantTimeout(r, unpaid, "timer")
		wantTimeout(r, noShow, "timer")
		wantUnchanged(r, settled...)
	})
	r.Step("a short timeout does not wait behind a long one", func(_ *testing.T, r *rig.Rig) {
		long := purchase(r, "long", "50m")
		awaitPublished(r)
		wantTimeout(r, purchase(r, "short", "2500ms"), "timer")
		wantUnchanged(r, long)
	})
	r.Step("timeouts of weeks and a year are honoured", longTimeouts)
	if r.Setup != rig.Neither {
		r.Step("messages that are early, repeated or stray do no harm", strayMessages)
	}
	r.Step("time zones do not move a deadline", func(t *testing.T, r *rig.Rig) {
		occurred := time.Now().Add(time.Second - time.Hour).Truncate(time.Millisecond).
			In(time.FixedZone("", 5*3600+1800))
		r.Upstream(
			fmt.Sprintf(`{"order_id":"zoned","action":"create","flow":"purchase","timeout":"1h","occurred_at":%q}`,
				stamp(occurred)),
		)
		wantTimeout(r, order.View{ID: "zoned", Version: 1, Deadline: new(occurred.Add(time.Hour))}, "timer")
		if r.Count(`SELECT count(*) FROM history WHERE order_id = 'zoned' AND deadline = $1`,
			occurred.Add(time.Hour)) != 1 {
			t.Error("the deadline was not the event's instant plus the timeout")
		}
		if zone, _ := r.Order("zoned").CancelledAt.Zone(); zone != "UTC" {
			t.Errorf("the reply is in zone %q", zone)
		}
	})
	t.Run("SIGTERM exits 0", func(t *testing.T) {
		rig.Must(t, api.Stop())
		rig.Must(t, consumer.Stop())
	})
}

func awaitHealth(r *rig.Rig, status string) (h api.Health) {
	r.T.Helper()
	rig.Eventually(r.T, "the API to be "+status, func() bool {
		h = rig.Call[api.Health](r.Client, http.MethodGet, "/readyz", "")
		return h.Status == status
	})
	return h
}

func awaitPublished(r *rig.Rig) {
	r.T.Helper()
	rig.Eventually(r.T, "the carrier to have every near timer", func() bool {
		return r.Count(`SELECT count(*) FROM wakeups WHERE first_at < now() + interval '1 hour'`) == 0
	})
}

func longTimeouts(t *testing.T, r *rig.Rig) {
	var fresh, ending []order.View
	for _, days := range []int{25, 50, 365} {
		timeout := time.Duration(days) * 24 * time.Hour
		o := purchase(r, fmt.Sprint("fresh-", days), fmt.Sprint(days, "d"))
		if got := o.Deadline.Sub(o.CreatedAt); got != timeout {
			t.Errorf("%d days became %v", days, got)
		}
		fresh = append(fresh, o)
		ending = append(ending,
			r.Create(fmt.Sprintf(`{"id":"old-%d","flow":"purchase","timeout":"%[1]dd","occurred_at":%q}`,
				days, stamp(time.Now().Add(time.Second-timeout)))))
	}
	for _, o := range ending {
		wantTimeout(r, o, "timer")
	}
	wantUnchanged(r, fresh...)
	unpublished := len(fresh)
	if r.Setup == rig.Neither {
		unpublished = 0
	}
	rig.Equal(t, "wake-ups that wait in the database", r.Count(`SELECT count(*) FROM wakeups
		WHERE publish_at > now() + interval '24 days'`), unpublished)
}

func strayMessages(t *testing.T, r *rig.Rig) {
	wake := func(id string, at time.Time) string {
		return fmt.Sprintf(`{"first":%q,"last":%[1]q,"order_ids":[%q]}`, stamp(at), id)
	}
	later := purchase(r, "later", "10m")
	// This one has no message but the early ones, so it ends only if they are kept or sent again.
	purchase(r, "soon", "never")
	r.Exec(`UPDATE orders SET deadline = now() + interval '4 s', wake_at = now() + interval '4 s' WHERE id = 'soon'`)
	soon := order.View{ID: "soon", Version: 1, Deadline: new(time.Time)}
	rig.Must(t, r.DB().GetContext(t.Context(), soon.Deadline, `SELECT deadline FROM orders WHERE id = 'soon'`))

	r.Wake(wake("later", *later.Deadline), wake("later", *later.Deadline), wake("later", later.CreatedAt),
		wake("purged", later.CreatedAt),
		"not a timer", wake("soon", *soon.Deadline), wake("soon", *soon.Deadline))
	wantTimeout(r, soon, "timer")
	wantUnchanged(r, later)
	rig.Eventually(t, "the unreadable message to be the only dead letter", func() bool {
		return r.Count(`SELECT count(*) FROM dead_letters WHERE kind = 'timer' AND body = 'not a timer'`) == 1 &&
			r.Count(`SELECT count(*) FROM dead_letters`) == 1
	})
}
