package watches

import (
	"database/sql"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/standin"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/order/expiry"
)

func TestALiveWatch(t *testing.T) {
	inEachDatabase(t, func(_ *testing.T, s *shop) {
		s.run(storeTables)
		s.watch(live + storeWatch)
		s.StartAPI()
		s.StartConsumer()
		for _, step := range liveSteps {
			s.Step(step.name, func(t *testing.T, r *rig.Rig) { step.test(t, &shop{r, s.db, s.url, s.isMySQL}) })
		}
	})
}

func (s *shop) hold(statement string) *sql.Tx {
	tx, err := s.db.BeginTx(s.T.Context(), nil)
	rig.Must(s.T, err)
	_, err = tx.ExecContext(s.T.Context(), statement)
	rig.Must(s.T, err)
	return tx
}

func (s *shop) timeOutNow(id string) {
	s.T.Helper()
	rig.Call[order.View](s.Client, http.MethodPut, "/v1/orders/"+id+"/deadline", `{"timeout":"1ms"}`)
}

var liveSteps = []struct {
	name string
	test func(*testing.T, *shop)
}{
	{"an overdue row is closed, and its then statements run once", func(t *testing.T, s *shop) {
		s.order(1, 31*time.Minute)
		s.order(2, 29*time.Minute)
		o := s.awaitMirror("1", "CANCELLED")
		rig.Equal(t, "the mirror", fmt.Sprint(*o.CancelType, *o.Amount, o.Currency, o.Items, o.Labels), "TIMEOUT2590CNY[{cup 2  <nil>}] map[sku:cup]")
		s.awaitMirror("2", "WAIT_PAY")
		rig.Equal(t, "the rows", s.column(s.row(1))+" "+s.column(s.row(2)), "4/1 0/0")
		rig.Equal(t, "stamped in the shop's zone", s.column(`SELECT id FROM shop_order WHERE modify_time BETWEEN '`+ago(time.Minute)+`' AND '`+ago(0)+`'`), "1")
	}},
	{"the mirror follows its row, and cannot be told otherwise", func(t *testing.T, s *shop) {
		s.order(3, 0)
		s.awaitMirror("3", "WAIT_PAY")
		s.run(`UPDATE shop_order SET status = 2 WHERE id = 3`)
		s.AwaitStatus("3", "PAID")
		rig.Equal(t, "source", s.History("3")[1].Source, "watch")
		s.Refused(http.StatusConflict, order.Conflict, http.MethodPost, "/v1/orders/3/ship", "")
	}},
	{"a payment under way wins, and delays no other row", func(t *testing.T, s *shop) {
		s.order(4, 0)
		s.awaitMirror("4", "WAIT_PAY")
		paying := s.hold(`UPDATE shop_order SET status = 1 WHERE id = 4`)
		s.timeOutNow("4")
		rig.Eventually(t, "the intent to close", func() bool { return s.Order("4").Closing })
		s.order(5, time.Hour)
		s.awaitMirror("5", "CANCELLED")
		rig.Must(t, paying.Commit())
		s.AwaitStatus("4", "PAID")
		rig.Equal(t, "the row", s.column(s.row(4)), "1/0")
	}},
	{"an operator's cancel closes the row", func(t *testing.T, s *shop) {
		s.order(6, 0)
		s.awaitMirror("6", "WAIT_PAY")
		s.MustRun(nil, "cancel", "6")
		rig.Equal(t, "by", *s.AwaitStatus("6", "CANCELLED").CancelType, order.ByOperator)
		rig.Equal(t, "the row", s.column(s.row(6)), "4/1")
	}},
	{"a since that moves, an unlisted status and a delete each stop the close", func(t *testing.T, s *shop) {
		for id, change := range map[int]string{7: `create_time = '` + ago(0) + `'`, 8: `status = 9`, 9: `delete_status = 1`} {
			s.order(id, 20*time.Minute)
			s.awaitMirror(strconv.Itoa(id), "WAIT_PAY")
			s.run(fmt.Sprintf(`UPDATE shop_order SET %s WHERE id = %d`, change, id))
		}
		s.AwaitStatus("9", "CANCELLED")
		rig.Eventually(t, "the timers to follow", func() bool { return s.Order("8").Deadline == nil && *s.Order("7").RemainingMS > 25*60_000 })
		rig.Equal(t, "the deleted row", s.column(s.row(9)), "0/0")
	}},
	{"a statement that fails undoes its own row's close alone, until it is replayed", func(t *testing.T, s *shop) {
		s.run(`INSERT INTO stock VALUES ('broken', 2147483647); ALTER TABLE stock ADD CONSTRAINT few CHECK (returned <> 1000)`)
		s.run(`UPDATE stock SET returned = 999 WHERE sku = 'broken'`)
		s.run(`INSERT INTO shop_order (id, status, create_time, sku) VALUES (10, 0, ?, 'broken'), (11, 0, ?, 'x'' OR 1=1 --')`, ago(time.Hour), ago(time.Hour))
		s.awaitMirror("11", "CANCELLED")
		rig.Eventually(t, "a dead letter", func() bool { return s.Count(`SELECT count(*) FROM dead_letters WHERE order_id = '10'`) == 1 })
		rig.Equal(t, "the row and its mirror", s.column(s.row(10))+s.Order("10").Status, "0/0WAIT_PAY")
		s.run(`UPDATE stock SET returned = 0 WHERE sku = 'broken'`)
		s.MustRun(nil, "dlq", "replay", "--all")
		s.await(s.row(10), "4/1")
	}},
	{"a pause closes nothing", func(t *testing.T, s *shop) {
		s.MustRun(nil, "pause")
		s.order(12, time.Hour)
		s.awaitMirror("12", "WAIT_PAY")
		s.MustRun(nil, "--cron", "--once")
		rig.Equal(t, "the row", s.column(s.row(12)), "0/0")
		s.MustRun(nil, "resume")
		s.await(s.row(12), "4/1")
		s.MustRun(nil, "reconcile")
	}},
	{"a row that cannot be read, and a cancel that is overwritten, are reported", func(t *testing.T, s *shop) {
		s.run(`INSERT INTO shop_order (id, status, create_time) VALUES (13, 0, ` + s.either(`'0000-00-00'`, `'infinity'`) + `), (14, 0, NULL)`)
		s.order(15, time.Hour)
		s.awaitMirror("15", "CANCELLED")
		s.run(`UPDATE shop_order SET status = 1 WHERE id = 15`)
		s.AwaitStatus("15", "PAID")
		rig.Eventually(t, "the unreadable rows", func() bool { return s.report().Watch.Unreadable == 2 })
		p, status := s.Run(nil, "reconcile")
		if status == 0 || !strings.Contains(p.Stdout(), "paid_after_close (1)") || !strings.Contains(p.Stdout(), "unreadable_rows (2)") {
			t.Errorf("exit %d: %s", status, p.Output())
		}
	}},
}

func TestOnePassOfTheScanDoesItAllAndReconcileComparesTheDatabases(t *testing.T) {
	inEachDatabase(t, func(t *testing.T, s *shop) {
		s.run(storeTables)
		s.watch(live + storeWatch + "ignore_before: 2020-01-01")
		s.order(1, time.Hour)
		s.order(2, 0)
		s.run(`INSERT INTO shop_order (id, status, create_time) VALUES (3, 0, '2019-12-31 23:59:59')`)
		s.MustRun(nil, "--cron", "--once")
		rig.Equal(t, "the rows", s.column(`SELECT concat(status, '/', returned) FROM shop_order ORDER BY id`), "4/1 0/0 0/0")
		s.MustRun(nil, "reconcile")
		s.run(`UPDATE shop_order SET status = 1 WHERE id < 3`)
		if p, status := s.Run(nil, "reconcile"); status == 0 || !strings.Contains(p.Stdout(), "row_disagrees (2)") {
			t.Errorf("exit %d: %s", status, p.Output())
		}
	})
}

func TestAProvidersWordHoldsARowThatIsNotPaid(t *testing.T) {
	t.Parallel()
	s, provider := newShop(t, true), standin.Start(standin.Alipay)
	t.Cleanup(provider.Close)
	s.Env["LAPSE_PAYMENT_PROVIDERS"] = "[" + provider.Settings() + "]"
	s.run(storeTables)
	s.watch(live + "id_prefix: m-\n" + strings.Replace(storeWatch, "labels.sku: sku", `payment.provider: "'alipay'"`, 1))
	s.StartAPI()
	s.StartConsumer()
	for id, state := range map[int]standin.State{1: standin.Payable, 2: standin.Racing} {
		provider.Set(strconv.Itoa(id), 2590, state)
		s.order(id, time.Hour)
	}
	s.awaitMirror("m-1", "CANCELLED")
	s.AwaitHeld("m-2", expiry.RowNotPaid)
	rig.Equal(t, "the closed payment and the held row", fmt.Sprint(provider.Pay("1"), " ", s.column(s.row(2))), "false 0/0")
	s.run(`UPDATE shop_order SET status = 1 WHERE id = 2`)
	s.AwaitStatus("m-2", "PAID")

	provider.Set("3", 2590, standin.Racing)
	s.order(3, 0)
	s.awaitMirror("m-3", "WAIT_PAY")
	s.run(`UPDATE shop_order SET status = 4 WHERE id = 3`)
	rig.Eventually(t, "a refund for what the shop cancelled", func() bool { return slices.Equal(s.Refunds("m-3"), []string{"late_payment 2590"}) })
}

func TestClosingByRequestGoesByTheRow(t *testing.T) {
	t.Parallel()
	s, calls := newShop(t, true), make(chan string, 100)
	s.run(`CREATE TABLE wp_wc_orders (id varchar(40) PRIMARY KEY, status varchar(20), type varchar(20), date_updated_gmt DATETIME,
			currency varchar(10), total_amount decimal(26, 8), customer_id bigint);
		INSERT INTO wp_wc_orders VALUES ('a/b?c"', 'wc-pending', 'shop_order', '2020-01-01', 'USD', 25.9, 1),
			('stubborn', 'wc-pending', 'shop_order', '2020-01-01', 'USD', 1, 1), ('refund', 'wc-pending', 'shop_order_refund', '2020-01-01', 'USD', 1, 1)`)
	application := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		calls <- fmt.Sprint(r.Method, " ", r.RequestURI, " ", r.Header.Get("Authorization"), " ", string(body))
		_, _ = s.db.ExecContext(r.Context(), `UPDATE wp_wc_orders SET status = 'wc-cancelled' WHERE id = ? AND id <> 'stubborn'`,
			strings.TrimPrefix(r.URL.Path, "/wp-json/wc/v3/orders/"))
	}))
	t.Cleanup(application.Close)
	s.example("woocommerce", "https://shop.example", application.URL, "value_file: /run/secrets/woocommerce-basic", "value: Basic a2V5")
	s.StartAPI()
	s.StartConsumer()
	rig.Equal(t, "amount", *s.awaitMirror(`a/b?c"`, "CANCELLED").Amount, 2590)
	rig.Eventually(t, "a dead letter for the row that stayed open", func() bool { return s.Count(`SELECT count(*) FROM dead_letters WHERE order_id = 'stubborn'`) == 1 })
	got := []string{<-calls, <-calls, <-calls}
	slices.Sort(got)
	rig.Equal(t, "the first call, and how many more", fmt.Sprint(got[0], len(calls)), `PUT /wp-json/wc/v3/orders/a%2Fb%3Fc%22 Basic a2V5 {"status": "cancelled"}0`)
}

// example goes live with one of the shipped settings, after some replacements.
func (s *shop) example(name string, replacements ...string) {
	text, err := os.ReadFile("../../../../../configs/watches/" + name + ".yaml")
	rig.Must(s.T, err)
	text = regexp.MustCompile(`url: (mysql|postgres)://\S+`).ReplaceAllLiteral(text, []byte("url: "+s.url+"\n    interval: 50ms"))
	s.settings(strings.NewReplacer(append(replacements, "mode: shadow", "mode: live")...).Replace(string(text)))
}

func TestARideIsClosedAndItsDriverFreed(t *testing.T) {
	inEachDatabase(t, func(t *testing.T, s *shop) {
		s.run(`CREATE TABLE t_order (id bigint PRIMARY KEY, status varchar(20), passenger_id bigint, driver_id bigint, arrived_at DATETIME,
				cancel_type varchar(20), cancel_time DATETIME);
			CREATE TABLE t_driver (id bigint PRIMARY KEY, status varchar(20));
			INSERT INTO t_driver VALUES (7, 'BUSY'); INSERT INTO t_order (id, status, passenger_id, driver_id) VALUES (1, 'ACCEPTED', 3, 7)`)
		s.example("rides")
		maps.Copy(s.Env, rig.TestClock)
		s.StartAPI()
		s.StartConsumer()
		rig.Call[order.Policy](s.Client, http.MethodPut, "/v1/policies/fares", `{"flow":"ride","timeout":"10m","compensation":500}`)
		s.run(`UPDATE t_order SET status = 'DRIVER_ARRIVED', arrived_at = ?`, ago(0))
		s.awaitMirror("1", "DRIVER_ARRIVED")
		const both = `SELECT concat_ws(' ', o.status, cancel_type, d.status) FROM t_order o, t_driver d`
		s.Advance("9m")
		rig.Equal(t, "before the policy's deadline", s.column(both), "DRIVER_ARRIVED BUSY")
		s.Advance("1m")
		rig.Equal(t, "after it", fmt.Sprint(s.column(both), s.Order("1").Compensation), "CANCELLED TIMEOUT IDLE500")
	})
}
