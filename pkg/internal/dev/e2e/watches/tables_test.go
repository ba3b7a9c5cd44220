package watches

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
)

func TestTablesAsTheyReallyAre(t *testing.T) {
	inEachDatabase(t, func(t *testing.T, s *shop) {
		old, fresh := time.Now().Add(-time.Hour), time.Now()
		instants := [2]string{old.UTC().Format("'2006-01-02 15:04:05") + s.either("'", "Z'"), fresh.UTC().Format("'2006-01-02 15:04:05") + s.either("'", "Z'")}
		s.run(s.either(`SELECT 1`, `CREATE TYPE state AS ENUM ('open', 'shut')`))
		shapes := []struct {
			key, status, since string
			keys, times        [2]string
			open, shut         string
		}{
			{s.either("bigint unsigned", "numeric(20)"), s.either("enum('open', 'shut')", "state"), "int",
				[2]string{"18446744073709551615", "18446744073709551614"}, [2]string{fmt.Sprint(old.Unix()), fmt.Sprint(fresh.Unix())}, "open", "shut"},
			{s.either("binary(2)", "uuid"), "char(8)", "bigint",
				[2]string{s.either("0xff00", "gen_random_uuid()"), s.either("0xff01", "gen_random_uuid()")}, [2]string{fmt.Sprint(old.UnixMilli()), fmt.Sprint(fresh.UnixMilli())}, "open", "shut"},
			{"varchar(20)", "boolean", s.either("timestamp NULL", "timestamptz"), [2]string{"'订单 ''1'", "'订单 ''2'"}, instants, "false", "true"},
		}
		settings := "watches:\n"
		for i, shape := range shapes {
			open := "'" + shape.open + "'"
			if shape.status == "boolean" {
				open = shape.open
			}
			for part := range 2 { // the table is split in two
				s.run(fmt.Sprintf(`CREATE TABLE "Order%d_%d" ("key" %s PRIMARY KEY, "Group" %s, "from" %s, "to" %[5]s, n int DEFAULT 0);
					CREATE INDEX by_time%[1]d_%[2]d ON "Order%[1]d_%[2]d" ("Group", "from");
					INSERT INTO "Order%[1]d_%[2]d" ("key", "Group", "from") VALUES (%[6]s, %[7]s, %[8]s)`, i, part, shape.key, shape.status, shape.since, shape.keys[part], open, shape.times[part]))
			}
			quote := s.either("`", `"`)
			settings += fmt.Sprintf(`- {name: w%d, url: %q, mode: live, table: [Order%[1]d_0, Order%[1]d_1], flow: purchase, id_prefix: w%[1]d-,
  columns: {order_id: key, status: group, since: from}, statuses: {wait_pay: %[3]s, cancelled: %[4]s},
  close: {set: {Group: %[4]s}, stamp: to, then: 'UPDATE %[5]sOrder%[1]d_0%[5]s SET n = n + 1 WHERE %[5]skey%[5]s = :key'}}
`, i, s.url, shape.open, shape.shut, quote)
		}
		s.settings(settings)
		s.MustRun(nil, "watch", "check")
		s.MustRun(nil, "--cron", "--once")
		for i, shape := range shapes {
			bound := map[int]string{0: `"to" - "from" BETWEEN 3600 AND 3700`, 1: `"to" - "from" BETWEEN 3600000 AND 3700000`,
				2: `"to" BETWEEN now() - interval '2' minute AND now() + interval '2' second`}[i]
			rig.Equal(t, shape.key+": closed and stamped, and left alone", s.column(fmt.Sprintf(
				`SELECT n FROM "Order%d_0" WHERE %s UNION ALL SELECT n FROM "Order%[1]d_1" WHERE "to" IS NULL`, i, bound)), "1 0")
		}
		rig.Equal(t, "mirrors", s.Count(`SELECT count(*) FROM orders`), 6)
		s.StartConsumer()
		rig.Eventually(t, "a quick pass of each", func() bool {
			return s.Count(`SELECT count(*) FROM watches WHERE leased_until > now() AND passed_at > now() - interval '100ms' AND error = ''`) > 0
		})
		s.MustRun(nil, "reconcile")
	})
}

func TestShadowModeNeedsOnlySelect(t *testing.T) {
	inEachDatabase(t, func(t *testing.T, s *shop) {
		s.run(storeTables)
		user := strings.ReplaceAll(testenv.UniqueName("r"), "-", "")
		s.run(s.either(
			fmt.Sprintf(`CREATE USER %s@'127.0.0.1' IDENTIFIED BY 'pw' REQUIRE SSL; GRANT SELECT ON shop_order TO %[1]s@'127.0.0.1'`, user),
			fmt.Sprintf(`CREATE USER %s PASSWORD 'pw'; GRANT SELECT ON shop_order TO %[1]s`, user)))
		s.url = regexp.MustCompile(`//[^@]*@`).ReplaceAllString(s.url, "//"+user+":pw@") + s.either("?ssl-ca="+mysql.CAFile, "")
		s.watch(storeWatch)
		hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("shadow mode called %s", r.URL) }))
		t.Cleanup(hook.Close)
		s.Env["LAPSE_PAYMENT_URL"] = hook.URL + "/check"
		s.Env["LAPSE_SUBSCRIPTIONS"] = fmt.Sprintf(`[{"name":"all","url":%q,"secret":"whsec_YQ=="}]`, hook.URL)
		for id := range 3 {
			s.order(id+1, time.Hour)
		}
		s.order(4, 0)
		if said := s.MustRun(nil, "watch", "check"); !strings.Contains(said, "before going live, mend close.set") ||
			!strings.Contains(said, "would close 3 at once") || !strings.Contains(said, "CREATE INDEX") {
			t.Errorf("watch check said: %s", said)
		}
		s.MustRun(nil, "--cron", "--once")
		s.run(`UPDATE shop_order SET status = 1 WHERE id = 1; UPDATE shop_order SET status = 4 WHERE id = 2`)
		s.MustRun(nil, "--cron", "--once")
		r := s.report()
		rig.Equal(t, "the report", r.WatchCounts, api.WatchCounts{WouldClose: 3, StillOpen: 1, ClosedByShop: 1, PaidAfterDeadline: 1})
		rig.Equal(t, "money and samples", fmt.Sprint(r.Money.WouldClose[0].Amount, r.Samples.PaidAfterDeadline), "7770 [1]")

		s.watch(live + storeWatch)
		if p, status := s.Run(nil, "watch", "check"); status == 0 {
			t.Errorf("live passed with no right to write: %s", p.Output())
		}
	})
}

func TestWhatCannotBeClosedSafelyIsRefused(t *testing.T) {
	t.Parallel()
	for cause, spoil := range map[string]func(*shop){
		"has no transactions; live needs": func(s *shop) { s.run(`ALTER TABLE shop_order ENGINE = MyISAM`) },
		"stock has no transactions":       func(s *shop) { s.run(`ALTER TABLE stock ENGINE = MyISAM`) },
		"the server is read-only":         func(s *shop) { s.url += "&default_transaction_read_only=on" },
		"has no column \"create_time\"":   func(s *shop) { s.run(`ALTER TABLE shop_order RENAME COLUMN create_time TO made`) },
		"certificate":                     func(s *shop) { s.url += "?tls=true" },
	} {
		s := newShop(t, !strings.Contains(cause, "read-only"))
		s.run(storeTables)
		s.order(1, time.Hour)
		spoil(s)
		s.watch(live + storeWatch)
		for _, command := range [][]string{{"watch", "check"}, {"--cron", "--once"}} {
			if p, status := s.Run(nil, command...); status == 0 || !strings.Contains(p.Output(), cause) {
				t.Errorf("%v: want %q, got exit %d: %s", command, cause, status, p.Output())
			}
		}
		rig.Equal(t, "the row", s.column(s.row(1)), "0/0")
	}
}

func TestADraftWorksAsItIsPrinted(t *testing.T) {
	inEachDatabase(t, func(t *testing.T, s *shop) {
		const comment = `'订单状态：0->待付款；1->待发货；4->已关闭'`
		s.run(storeTables + s.either(`; ALTER TABLE shop_order MODIFY status int COMMENT `, `; COMMENT ON COLUMN shop_order.status IS `) + comment)
		s.order(1, time.Hour)
		s.order(2, 0)
		draft := s.MustRun(rig.Env{"LAPSE_DATABASE_URL": ""}, "watch", "init", s.url)
		s.settings(strings.Replace(draft, "Asia/Shanghai", "UTC", 1))
		if said := s.MustRun(rig.Env{"LAPSE_DATABASE_URL": ""}, "watch", "check"); !strings.Contains(said, "time_zone looks wrong") {
			t.Errorf("with the wrong zone, watch check said: %s", said)
		}
		s.settings(strings.Replace(draft, "mode: shadow", "mode: live", 1))
		s.MustRun(nil, "--cron", "--once")
		rig.Equal(t, "the rows, by this draft:\n"+draft, s.column(`SELECT status FROM shop_order ORDER BY id`), "4 0")
	})
}
