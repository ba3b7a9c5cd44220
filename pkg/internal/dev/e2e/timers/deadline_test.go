package timers

import (
	"net/http"
	"strings"
	"testing"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/order"
)

func TestTimersUnderInterference(t *testing.T) { rig.InEachSetup(t, testTimersUnderInterference) }

func testTimersUnderInterference(t *testing.T, setup rig.Setup) {
	r := setup.New(t, scanOff, rig.Env{"LAPSE_BROKER_HORIZON": "2s"})
	r.StartAPI()
	// With no consumer yet, these fall due and their messages stay queued.
	settled := settledInTime(r)
	purchase(r, "moved", "1ms")
	purchase(r, "lifted", "1ms")
	later := moveDeadline(r, "moved", "8d")
	lifted := moveDeadline(r, "lifted", "never")
	locked := purchase(r, "locked", "1ms")
	lock, err := r.DB().BeginTx(t.Context(), nil)
	rig.Must(t, err)
	_, err = lock.ExecContext(t.Context(), `SELECT FROM orders WHERE id = 'locked' FOR UPDATE`)
	rig.Must(t, err)
	r.StartConsumer()

	r.Step("an order locked by an outsider holds up no other and still fires", func(t *testing.T, r *rig.Rig) {
		wantTimeout(r, purchase(r, "free", "1ms"), "timer")
		wantUnchanged(r, locked)
		rig.Must(t, lock.Rollback())
		wantTimeout(r, locked, "timer")
	})
	r.Step("ends both kinds of order and spares the paid and the boarded", func(_ *testing.T, r *rig.Rig) {
		unpaid := purchase(r, "unpaid", "1500ms")
		noShow := waitingRide(r, "no-show", "1500ms")
		wantTimeout(r, unpaid, "timer")
		wantTimeout(r, noShow, "timer")
		wantUnchanged(r, settled...)
	})
	r.Step("a moved deadline fires once, at the last one set", func(_ *testing.T, r *rig.Rig) {
		wantTimeout(r, purchase(r, "witness", "1ms"), "timer")
		wantUnchanged(r, later, lifted)
		wantTimeout(r, moveDeadline(r, "moved", "500ms"), "timer")
		wantUnchanged(r, lifted)
	})
	r.Step("arriving twice does not restart the clock", func(t *testing.T, r *rig.Rig) {
		first := waitingRide(r, "twice", "1h")
		r.Refused(http.StatusConflict, order.InvalidTransition, http.MethodPost, "/v1/orders/twice/driver-arrived",
			`{"timeout":"2h"}`)
		reply := r.Do(http.MethodPost, "/v1/events", `{"order_id":"twice","action":"driver-arrived"}`)
		if reply.Status != http.StatusOK {
			t.Errorf("as an event: %d %s", reply.Status, reply.Body)
		}
		if now := r.Order("twice"); !now.Deadline.Equal(*first.Deadline) || !now.ArrivedAt.Equal(*first.ArrivedAt) {
			t.Errorf("the deadline went from %v to %v", first.Deadline, now.Deadline)
		}
	})
	r.Step("a timer beyond the horizon is promoted when it comes near", func(t *testing.T, r *rig.Rig) {
		far := purchase(r, "far", "3500ms")
		rig.Eventually(t, "the promotion", func() bool {
			return r.Count(`SELECT count(*) FROM wakeups WHERE order_ids::text LIKE '%"far"%'`) == 0
		})
		if setup != rig.Neither && r.Count(`SELECT count(*) WHERE clock_timestamp() < $1::timestamptz - interval '2 s'`,
			far.Deadline) == 1 {
			t.Error("it went to the broker while still beyond the horizon")
		}
		wantTimeout(r, far, "timer")
	})
	r.Step("an order that cannot be written holds up no other and fires once mended", func(_ *testing.T, r *rig.Rig) {
		mend := refuseUpdates(r, "stuck")
		stuck := purchase(r, "stuck", "1ms")
		wantTimeout(r, purchase(r, "sound", "200ms"), "timer")
		wantUnchanged(r, stuck)
		mend()
		wantTimeout(r, stuck, "timer")
	})
}

func TestAConsumerThatLosesTheDatabaseLeavesItsTimersToAnother(t *testing.T) {
	testenv.LongOnly(t)
	rig.InEachSetup(t, func(t *testing.T, setup rig.Setup) {
		r := setup.New(t, rig.Env{"LAPSE_SCAN_GRACE": "0s", "LAPSE_SCAN_INTERVAL": "100ms"})
		r.StartAPI()
		proxy, url := testenv.Through(t, r.DatabaseURL)
		cutOff := r.StartConsumer(rig.Env{"LAPSE_DATABASE_URL": url})
		proxy.Refuse(true)
		proxy.Cut()
		due := purchase(r, "o", "1ms")
		rig.Eventually(t, "the timer to meet the outage", func() bool {
			return strings.Contains(cutOff.Output(), "firing timers failed")
		})
		wantUnchanged(r, due)
		r.StartConsumer()
		rig.Equal(t, "the version", r.AwaitStatus("o", "CANCELLED").Version, due.Version+1)
	})
}

// refuseUpdates fails every UPDATE of the orders whose ids have a prefix, even
// the one that would record the failure.
func refuseUpdates(r *rig.Rig, prefix string) (mend func()) {
	r.T.Helper()
	r.Exec(`CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'this row is frozen'; END$$;
		CREATE TRIGGER refuse BEFORE UPDATE ON orders FOR EACH ROW WHEN (starts_with(OLD.id, '` + prefix +
		`')) EXECUTE FUNCTION refuse()`)
	return func() { r.Exec(`DROP FUNCTION refuse CASCADE`) }
}
