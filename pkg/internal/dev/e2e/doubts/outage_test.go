package doubts

import (
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/order"
)

func TestNoErrorOfTheDatabasesOwnMakesADeadLetter(t *testing.T) {
	testenv.LongOnly(t)
	t.Parallel()
	r := rig.New(t, eager)
	r.StartAPI()
	consumer := r.StartConsumer()
	passTime(r)

	r.Step("a database that refuses connections", func(t *testing.T, r *rig.Rig) {
		orders := ids("refused", 20)
		create(r, "1h", orders...)
		u, err := url.Parse(r.DatabaseURL)
		rig.Must(t, err)
		name := u.Path[1:]
		admin := rig.On(t, os.Getenv(testenv.EnvDatabaseURL), r.Broker)
		admin.Exec(`ALTER DATABASE ` + name + ` ALLOW_CONNECTIONS false`)
		admin.Exec(`SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = $1`, name)
		r.Upstream(events(pay, orders...)...)
		for range 5 { // the first may only find its connection closed
			rig.Equal(t, "a create's status",
				r.Do(http.MethodPost, "/v1/orders", `{"flow":"purchase"}`).Status, http.StatusServiceUnavailable)
		}
		rig.Eventually(t, "the consumer to meet the outage", func() bool {
			return strings.Contains(consumer.Output(), "applying upstream events failed")
		})
		admin.Exec(`ALTER DATABASE ` + name + ` ALLOW_CONNECTIONS true`)
		wantPaid(r, orders...)
	})
	r.Step("a pooler's internal error", func(t *testing.T, r *rig.Rig) {
		orders := ids("pooled", 20)
		create(r, "1h", orders...)
		mend := failWrites(r, "XX000")
		r.Upstream(events(pay, orders...)...)
		rig.Eventually(t, "many tries", func() bool { return r.Count(`SELECT last_value FROM refusals`) > 60 })
		rig.Equal(t, "a create's status",
			r.Do(http.MethodPost, "/v1/orders", `{"flow":"purchase"}`).Status, http.StatusServiceUnavailable)
		mend()
		rig.Equal(t, "dead letters", r.Count(`SELECT count(*) FROM dead_letters`), 0)
		wantPaid(r, orders...)
	})
	r.Step("a full disk shows in readiness, until there is room", func(t *testing.T, r *rig.Rig) {
		mend := failWrites(r, "53100")
		r.Refused(http.StatusServiceUnavailable, order.Unavailable, http.MethodPost, "/v1/orders",
			`{"flow":"purchase"}`)
		reply := r.Do(http.MethodGet, "/readyz", "")
		if reply.Status != http.StatusServiceUnavailable || !strings.Contains(string(reply.Body), "disk_full") {
			t.Errorf("/readyz answered %d %s", reply.Status, reply.Body)
		}
		mend()
		rig.Equal(t, "readiness afterwards", r.Do(http.MethodGet, "/readyz", "").Status, http.StatusOK)
	})
}
