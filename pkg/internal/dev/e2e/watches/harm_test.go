package watches

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/jmoiron/sqlx"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/dev/testshop"
)

// A pooler in transaction mode hands a server's connection to another client between
// two round trips. Values sent apart from their statement are then bound to that client's.
func TestAWatchThatSharesAPoolerLeavesTheShopsStatementsAlone(t *testing.T) {
	s := newSite(t, testshop.PostgreSQL)
	s.shop.CreateStore()
	const rows = 50
	const busyRow = 1000
	for id := range rows {
		s.shop.PlaceOrder(id, anHourAgo())
	}
	s.shop.Exec(`INSERT INTO shop_order (id, status) VALUES (?, 1)`, busyRow)
	pooler, err := testenv.StartPgBouncer(t.Context(), s.shop.URL)
	rig.Must(t, err)
	t.Cleanup(func() { _ = pooler.Close() })
	s.shop.URL = pooler.URL()

	application := sqlx.MustOpen("postgres", s.shop.URL+"&binary_parameters=yes")
	var working sync.WaitGroup
	t.Cleanup(func() {
		working.Wait()
		_ = application.Close()
	})
	for range 2 {
		working.Go(func() {
			for t.Context().Err() == nil {
				//nolint:noctx // a cancel would go through the pooler too
				_, _ = application.Exec(`UPDATE shop_order SET returned = returned + 1 WHERE id = $1`, busyRow)
			}
		})
	}

	changed := fmt.Sprintf(`SELECT count(*) FROM shop_order WHERE id <> %d AND returned <> 0`, busyRow)
	s.watch(testshop.StoreWatch)
	for range 3 {
		p, status := s.Run(nil, "--cron", "--once")
		rig.Equal(t, "rows changed in shadow mode", s.shop.Column(changed), "0")
		if status != 0 {
			t.Fatalf("exit %d: %s", status, p.Output())
		}
	}
	s.watch(testshop.Live + testshop.StoreWatch)
	s.StartConsumer()
	s.awaitShop(fmt.Sprint(rows), `SELECT count(*) FROM shop_order WHERE status = 4 AND returned = 1`)
}

func TestShadowModeCannotWriteEvenIfItsSettingsDo(t *testing.T) {
	inEachDialect(t, func(t *testing.T, s *site) {
		s.shop.CreateStore()
		s.shop.PlaceOrder(1, anHourAgo())
		s.shop.Exec(s.shop.Either(
			`CREATE FUNCTION restock() RETURNS int DETERMINISTIC BEGIN UPDATE stock SET returned = 1; RETURN 1; END`,
			`CREATE FUNCTION restock() RETURNS int LANGUAGE sql AS 'UPDATE stock SET returned = 1 RETURNING 1'`))
		s.watch(strings.Replace(testshop.StoreWatch, "2 AS quantity", "restock() AS quantity", 1))
		s.Run(nil, "--cron", "--once")
		rig.Equal(t, "the stock", s.shop.Column(`SELECT returned FROM stock`), "0")
	})
}

// MySQL compares a number with a text as two doubles, which have 16 digits.
func TestAThenStatementFindsOneRowByALongID(t *testing.T) {
	t.Parallel()
	const unpaid = "1873000000000000001"
	const paid = "1873000000000000002"
	for _, idType := range []string{"bigint", "decimal(20)", "varchar(20)"} {
		t.Run(idType, func(t *testing.T) {
			s := newSite(t, testshop.MySQL)
			s.shop.Exec(`
				CREATE TABLE orders (id ` + idType + ` PRIMARY KEY, status int, at int, n int, fee decimal(10, 2));
				CREATE TABLE coupons (as_text varchar(20), as_number bigint, as_decimal decimal(20),
					freed int, worth decimal(18, 2));
				INSERT INTO orders VALUES
					(` + unpaid + `, 0, 1700000000, 1, 0.01),
					(` + paid + `, 1, 1700000000, 1, 0.01);
				INSERT INTO coupons SELECT id, id, id, 0, 1234567890123456.01 FROM orders`)
			s.watch(testshop.Live + `table: orders
flow: purchase
columns: {order_id: id, status: status, since: at}
statuses: {WAIT_PAY: [0], PAID: [1], CANCELLED: [4]}
close:
  set: {status: 4}
  then:
    - UPDATE coupons SET freed = freed + :n WHERE as_text = :id
    - UPDATE coupons SET freed = freed + :n WHERE as_number = :id
    - UPDATE coupons SET freed = freed + :n WHERE as_decimal = :id
    - UPDATE coupons SET freed = freed + :n WHERE :id = as_text
    - UPDATE coupons SET freed = freed + :n WHERE as_text IN (:id, :n)
    - UPDATE coupons SET freed = freed + :n WHERE as_number IN (:id, :n)
    - UPDATE coupons SET freed = freed + COALESCE(:n, 0) WHERE as_text = COALESCE(:id, 0)
    - UPDATE coupons SET worth = worth + :fee + :n WHERE as_text = :id LIMIT :n`)
			s.MustRun(nil, "--cron", "--once")
			s.shop.Want("7/1234567890123457.02 0/1234567890123456.01",
				`SELECT concat(freed, '/', worth) FROM coupons ORDER BY as_number`)
		})
	}
}
