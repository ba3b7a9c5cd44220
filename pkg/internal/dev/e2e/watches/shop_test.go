// Package watches tests, on the built binaries, the timing out of rows in a shop's own
// MySQL or PostgreSQL.
package watches

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/order"
)

var mysql *testenv.MySQL

func TestMain(m *testing.M) {
	var err error
	if mysql, err = testenv.StartMySQL(context.Background()); err != nil {
		log.Fatal(err)
	}
	m.Run()
	if err := mysql.Close(); err != nil {
		log.Print(err)
	}
}

// shop is an application's database, beside an installation with no broker.
type shop struct {
	*rig.Rig
	db      *sqlx.DB
	url     string
	isMySQL bool
}

func inEachDatabase(t *testing.T, test func(*testing.T, *shop)) {
	t.Parallel()
	for _, kind := range []string{"mysql", "postgres"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, newShop(t, kind == "mysql"))
		})
	}
}

func newShop(t *testing.T, isMySQL bool) *shop {
	s := &shop{Rig: rig.New(t, rig.NoBroker, rig.Env{"LAPSE_SCAN_GRACE": "0s", "LAPSE_RETRY_BACKOFF": "10ms", "LAPSE_RETRY_MAX_ATTEMPTS": "2"}), isMySQL: isMySQL}
	var err error
	if isMySQL {
		s.url, s.db, err = mysql.Database(t.Context())
	} else {
		s.url = testenv.Database(t)
		s.db, err = sqlx.Open("postgres", s.url)
	}
	rig.Must(t, err)
	s.db.SetMaxOpenConns(12)
	s.db.SetMaxIdleConns(12)
	t.Cleanup(func() { _ = s.db.Close() })
	return s
}

func (s *shop) either(mysql, postgres string) string {
	if s.isMySQL {
		return mysql
	}
	return postgres
}

// run takes DATETIME for a time with no zone in either database.
func (s *shop) run(statements string, args ...any) {
	s.T.Helper()
	_, err := s.db.ExecContext(s.T.Context(), s.db.Rebind(strings.ReplaceAll(statements, "DATETIME", s.either("DATETIME(6)", "timestamp"))), args...)
	rig.Must(s.T, err)
}

// column gives a query's one column, with spaces between its rows.
func (s *shop) column(query string) string {
	s.T.Helper()
	var values []string
	rig.Must(s.T, s.db.SelectContext(s.T.Context(), &values, query))
	return strings.Join(values, " ")
}

func (s *shop) await(query, want string) {
	s.T.Helper()
	rig.Eventually(s.T, query+" to give "+want, func() bool { return s.column(query) == want })
}

// watch gives the installation one watch, named shop, with these keys besides.
func (s *shop) watch(keys string) {
	s.settings(fmt.Sprintf("watches:\n- name: shop\n  url: %s\n  interval: 50ms\n%s\n", s.url, regexp.MustCompile(`(?m)^`).ReplaceAllString(keys, "  ")))
}

func (s *shop) settings(text string) {
	s.Env["LAPSE_CONFIG"] = filepath.Join(s.T.TempDir(), "lapse.yaml")
	rig.Must(s.T, os.WriteFile(s.Env["LAPSE_CONFIG"], []byte(text), 0o600))
}

func (s *shop) awaitMirror(id, status string) (o order.View) {
	s.T.Helper()
	rig.Eventually(s.T, "a mirror of "+id, func() bool { return s.Do(http.MethodGet, "/v1/orders/"+url.PathEscape(id), "").Status == http.StatusOK })
	return s.AwaitStatus(id, status)
}

func (s *shop) report() (r api.WatchReport) {
	s.T.Helper()
	rig.Must(s.T, json.Unmarshal([]byte(s.MustRun(nil, "watch", "report", "shop", "--json")), &r))
	return r
}

// ago is a wall time in Shanghai.
func ago(d time.Duration) string {
	return time.Now().Add(-d).In(time.FixedZone("", 8*3600)).Format("2006-01-02 15:04:05.000000")
}

const storeTables = `CREATE TABLE shop_order (id bigint PRIMARY KEY, status int NOT NULL, create_time DATETIME, modify_time DATETIME,
		pay_amount decimal(10, 2) DEFAULT 25.90, delete_status int DEFAULT 0, sku varchar(40) DEFAULT 'cup', returned int DEFAULT 0);
	CREATE TABLE stock (sku varchar(40) PRIMARY KEY, returned int CHECK (returned >= 0));
	INSERT INTO stock VALUES ('cup', 0)`

const storeWatch = `table: shop_order
where: delete_status = 0
flow: purchase
time_zone: Asia/Shanghai
currency: CNY
columns: {order_id: id, status: status, since: create_time, amount_decimal: pay_amount, labels.sku: sku}
statuses: {WAIT_PAY: [0], PAID: [1, 2], CANCELLED: [4]}
items: SELECT sku, 2 AS quantity FROM shop_order WHERE id = :id
close:
  set: {status: 4}
  stamp: [modify_time]
  then:
    - UPDATE shop_order SET returned = returned + 1 WHERE id = :id
    - UPDATE stock SET returned = returned + 1 WHERE sku = :sku AND ':sku' <> ''
`

const live = "mode: live\n"

func (s *shop) order(id int, age time.Duration) {
	s.T.Helper()
	s.run(`INSERT INTO shop_order (id, status, create_time) VALUES (?, 0, ?)`, id, ago(age))
}

func (s *shop) row(id int) string {
	return fmt.Sprintf(`SELECT concat(status, '/', returned) FROM shop_order WHERE id = %d`, id)
}
