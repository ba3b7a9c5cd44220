package watches

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
)

// A pooler in transaction mode hands a server's connection to another client between
// two round trips. Values sent apart from their statement are then bound to that client's.
func TestAWatchThatSharesAPoolerLeavesTheShopsStatementsAlone(t *testing.T) {
	t.Parallel()
	s := newShop(t, false)
	s.run(storeTables)
	const rows, busyRow = 50, 1000
	for id := range rows {
		s.order(id, time.Hour)
	}
	s.run(`INSERT INTO shop_order (id, status) VALUES (?, 1)`, busyRow)
	pooler, err := testenv.StartPgBouncer(t.Context(), s.url)
	rig.Must(t, err)
	t.Cleanup(func() { _ = pooler.Close() })
	s.url = pooler.URL()

	application := sqlx.MustOpen("postgres", s.url+"&binary_parameters=yes")
	var working sync.WaitGroup
	t.Cleanup(func() {
		working.Wait()
		_ = application.Close()
	})
	for range 2 {
		working.Go(func() {
			for t.Context().Err() == nil {
				_, _ = application.Exec(`UPDATE shop_order SET returned = returned + 1 WHERE id = $1`, busyRow) //nolint:noctx // a cancel would go through the pooler too
			}
		})
	}

	changed := fmt.Sprintf(`SELECT count(*) FROM shop_order WHERE id <> %d AND returned <> 0`, busyRow)
	s.watch(storeWatch)
	for range 3 {
		p, status := s.Run(nil, "--cron", "--once")
		rig.Equal(t, "rows changed in shadow mode", s.column(changed), "0")
		if status != 0 {
			t.Fatalf("exit %d: %s", status, p.Output())
		}
	}
	s.watch(live + storeWatch)
	s.StartConsumer()
	s.await(`SELECT count(*) FROM shop_order WHERE status = 4 AND returned = 1`, fmt.Sprint(rows))
}

func TestShadowModeCannotWriteEvenIfItsSettingsDo(t *testing.T) {
	inEachDatabase(t, func(t *testing.T, s *shop) {
		s.run(storeTables)
		s.order(1, time.Hour)
		s.run(s.either(
			`CREATE FUNCTION restock() RETURNS int DETERMINISTIC BEGIN UPDATE stock SET returned = 1; RETURN 1; END`,
			`CREATE FUNCTION restock() RETURNS int LANGUAGE sql AS 'UPDATE stock SET returned = 1 RETURNING 1'`))
		s.watch(strings.Replace(storeWatch, "2 AS quantity", "restock() AS quantity", 1))
		s.Run(nil, "--cron", "--once")
		rig.Equal(t, "the stock", s.column(`SELECT returned FROM stock`), "0")
	})
}

// MySQL compares a number with a text as two doubles, which have 16 digits.
func TestAThenStatementFindsOneRowByALongID(t *testing.T) {
	t.Parallel()
	const unpaid, paid = "1873000000000000001", "1873000000000000002"
	for _, idType := range []string{"bigint", "decimal(20)", "varchar(20)"} {
		t.Run(idType, func(t *testing.T) {
			t.Parallel()
			s := newShop(t, true)
			s.run(`CREATE TABLE orders (id ` + idType + ` PRIMARY KEY, status int, at int, n int, fee decimal(10, 2));
				CREATE TABLE coupons (as_text varchar(20), as_number bigint, as_decimal decimal(20), freed int, worth decimal(18, 2));
				INSERT INTO orders VALUES (` + unpaid + `, 0, 1700000000, 1, 0.01), (` + paid + `, 1, 1700000000, 1, 0.01);
				INSERT INTO coupons SELECT id, id, id, 0, 1234567890123456.01 FROM orders`)
			s.watch(live + `table: orders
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
			rig.Equal(t, "the coupons", s.column(`SELECT concat(freed, '/', worth) FROM coupons ORDER BY as_number`),
				"7/1234567890123457.02 0/1234567890123456.01")
		})
	}
}
