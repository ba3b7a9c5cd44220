package faults

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/lib/pq"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
)

func databaseDown(h api.Health) bool { return h.Database == "down" }

func TestAnOrderThatDropsTheScansConnectionDelaysNoOther(t *testing.T) {
	testenv.LongOnly(t)
	t.Parallel()
	r := rig.New(t, eagerScan, rig.Env{"LAPSE_SCAN_BATCH_SIZE": "10", "LAPSE_RETRY_MAX_ATTEMPTS": "1"})
	r.StartAPI()
	r.StartCron(rig.NoBroker)
	createMany(r, "o", 100)
	scanAge := func() float64 {
		age, _ := r.Metric("lapse_last_scan_age_seconds")
		return age
	}
	rig.Eventually(t, "the API to tell of the other process's scan", func() bool { return scanAge() > 0 })

	r.Exec(`CREATE FUNCTION drop_connection() RETURNS trigger LANGUAGE plpgsql AS
			$$ BEGIN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(10); RETURN NEW; END $$;
		CREATE TRIGGER midway BEFORE UPDATE ON orders FOR EACH ROW
			WHEN (NEW.id = 'o-055' AND NEW.status = 'CANCELLED') EXECUTE FUNCTION drop_connection()`)
	makeDue(r, "o")
	rig.Eventually(t, "every other order to end", func() bool { return cancelled(r, "o") == 99 })

	r.Exec(`CREATE OR REPLACE FUNCTION drop_connection() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN
		NEW; END $$`)
	awaitTimeouts(r, "o", 100, "scan")
	wantNoDeadLetters(r)
}

func TestSilentDatabaseGets503AndNoAck(t *testing.T) {
	testenv.LongOnly(t)
	t.Parallel()
	r := rig.New(t, noScan, rig.Env{"LAPSE_DATABASE_TIMEOUT": "2s", "LAPSE_RETRY_MAX_ATTEMPTS": "1"})
	proxy, through := testenv.Through(t, r.DatabaseURL)
	r.Env["LAPSE_DATABASE_URL"] = through
	r.StartAPI()
	active := r.StartConsumer()
	r.Upstream(`{"order_id":"paid","action":"create","flow":"purchase"}`)
	r.AwaitStatus("paid", "WAIT_PAY")
	r.StartConsumer()

	proxy.Stall()
	r.Upstream(payEvent("paid"))
	wantUnavailable(t, r.Client, http.MethodPost, "/v1/orders", purchase("new", "1s"))
	wantUnavailable(t, r.Client, http.MethodGet, "/v1/orders/paid", "")
	awaitHealth(t, r.Client, http.StatusServiceUnavailable, databaseDown)
	rig.Call[api.Health](r.Client, http.MethodGet, "/healthz", "")
	// Had it acked the event that it could not apply, the event would die with it.
	awaitLog(t, active, "applying upstream events failed")
	active.Kill()

	proxy.Resume()
	r.AwaitStatus("paid", "PAID")
	insist(t, r.Client, purchase("new", "1s"))
	awaitTimeouts(r, "new", 1, "timer")
	wantNoDeadLetters(r)
}

func TestReadOnlyDatabaseIsWaitedOut(t *testing.T) {
	testenv.LongOnly(t)
	t.Parallel()
	r := rig.New(t, eagerScan, rig.Env{"LAPSE_RETRY_MAX_ATTEMPTS": "1"})
	r.StartAPI()
	consumer := r.StartConsumer()
	r.Create(purchase("paid", "1h"))
	r.Create(purchase("due", "1h"))

	// The test's one session was opened before the change, and so can still write.
	r.DB().SetMaxOpenConns(1)
	var name string
	rig.Must(t, r.DB().GetContext(t.Context(), &name, `SELECT current_database()`))
	r.Exec(`ALTER DATABASE ` + pq.QuoteIdentifier(name) + ` SET default_transaction_read_only = on`)
	rig.Eventually(t, "only read-only sessions", func() bool {
		r.Exec(`SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = $1
			AND application_name LIKE 'lapse-%'`, name)
		status, _ := health(r.Client)
		return status == http.StatusServiceUnavailable
	})
	r.Upstream(payEvent("paid"))
	makeDue(r, "due")
	wantUnavailable(t, r.Client, http.MethodPost, "/v1/orders", purchase("new", "1h"))
	r.AwaitStatus("paid", "WAIT_PAY") // reads go on
	awaitLog(t, consumer, "applying upstream events failed")

	// Sessions that are open stay read-only, as those to a former primary do.
	r.Exec(`ALTER DATABASE ` + pq.QuoteIdentifier(name) + ` RESET default_transaction_read_only`)
	insist(t, r.Client, purchase("new", "1h"))
	r.AwaitStatus("paid", "PAID")
	r.AwaitStatus("due", "CANCELLED")
	awaitHealth(t, r.Client, http.StatusOK, healthy)
	wantNoDeadLetters(r)
}

func TestDeadAndSilentHostsArePassedOver(t *testing.T) {
	testenv.LongOnly(t)
	t.Parallel()
	r := rig.New(t, rig.Env{"LAPSE_DATABASE_TIMEOUT": "2s"})
	silent, _ := testenv.Through(t, r.DatabaseURL)
	silent.Stall()
	u, err := url.Parse(r.DatabaseURL)
	rig.Must(t, err)
	// The default sslmode tries a silent host twice, which takes all of the timeout.
	query := u.Query()
	query.Del("sslmode")
	u.RawQuery = query.Encode()
	hosts := strings.Join([]string{testenv.FreeAddr(), silent.Addr(), u.Host}, ",")
	r.StartAPI(rig.Env{"LAPSE_DATABASE_URL": strings.Replace(u.String(), u.Host, hosts, 1)})

	insist(t, r.Client, purchase("o-1", "1h"))
	if n := r.Count(`SELECT count(*) FROM orders`); n != 1 {
		t.Errorf("the third host has %d orders, want 1", n)
	}
}

func TestStartWaitsForTheDatabase(t *testing.T) {
	t.Parallel()
	r := rig.New(t, noScan)
	proxy, through := testenv.Through(t, r.DatabaseURL)
	proxy.Refuse(true)
	r.Env["LAPSE_DATABASE_URL"] = through
	server := r.Launch(testenv.API, nil)
	consumer := r.Launch(testenv.Consumer, nil)
	cron := r.Launch(testenv.Consumer, nil, "--cron")
	for _, p := range []*testenv.Process{server, consumer, cron} {
		awaitLog(t, p, "reaching the database failed")
		c := rig.NewClient(t, p.URL())
		rig.Call[api.Health](c, http.MethodGet, "/healthz", "")
		awaitHealth(t, c, http.StatusServiceUnavailable, databaseDown)
	}
	r.Client = rig.NewClient(t, server.URL())
	wantUnavailable(t, r.Client, http.MethodPost, "/v1/orders", purchase("o-1", "1s"))
	rig.Must(t, cron.Stop())

	proxy.Refuse(false)
	insist(t, r.Client, purchase("o-1", "1s"))
	awaitTimeouts(r, "o-1", 1, "timer")
}

func TestSchemaOfALaterReleaseKeepsWorking(t *testing.T) {
	t.Parallel()
	r := rig.New(t, noScan)
	queue := subscribed(r)
	server := r.StartAPI()
	consumer := r.StartConsumer()
	inbox := r.Consume(queue)
	work := func(round string) {
		t.Helper()
		r.Upstream(payEvent(round + "-paid"))
		r.Create(`{"id":"` + round + `-paid","flow":"purchase","items":[{"sku":"A1"}]}`)
		rig.Call[struct{}](r.Client, http.MethodPost, "/v1/orders",
			purchase(round+"-due", "1s"), "Idempotency-Key", round)
		r.AwaitStatus(round+"-paid", "PAID")
		inbox.Await(round+"-due", "order.cancelled")
		r.Refused(http.StatusConflict, "late_payment", http.MethodPost, "/v1/orders/"+round+"-due/pay", "")
		if changes := r.History(round + "-due"); len(changes) != 2 {
			t.Errorf("%s: the history is %+v, want the create and the timeout", round, changes)
		}
		for _, path := range []string{"/v1/orders", "/v1/stock/A1", "/v1/policies", "/v1/drivers/d-1"} {
			rig.Call[struct{}](r.Client, http.MethodGet, path, "")
		}
	}
	rig.Call[struct{}](r.Client, http.MethodPut, "/v1/stock/A1", `{"on_hand":10}`)
	work("before")

	var tables []string
	rig.Must(t, r.DB().SelectContext(t.Context(), &tables,
		`SELECT quote_ident(tablename) FROM pg_tables WHERE schemaname = current_schema()
			AND tablename <> 'lapse_migrations'`))
	for _, table := range tables {
		r.Exec(`ALTER TABLE ` + table + ` ADD COLUMN added_later text NOT NULL DEFAULT ''`)
	}
	r.Exec(`INSERT INTO lapse_migrations (version_id, is_applied) SELECT max(version_id) + 1, true
		FROM lapse_migrations`)
	work("running")

	rig.Must(t, server.Stop())
	rig.Must(t, consumer.Stop())
	r.StartAPI()
	r.StartConsumer()
	work("restarted")
	wantNoDeadLetters(r)
}
