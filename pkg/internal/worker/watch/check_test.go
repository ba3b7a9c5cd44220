package watch

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/testshop"
)

func TestWhatCannotBeClosedSafelyIsRefused(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		cause     string
		dialect   testshop.Dialect
		statement string
		urlSuffix string
	}{
		{"has no transactions; live needs", testshop.MySQL, `ALTER TABLE shop_order ENGINE = MyISAM`, ""},
		{"stock has no transactions", testshop.MySQL, `ALTER TABLE stock ENGINE = MyISAM`, ""},
		{`has no column "create_time"`, testshop.MySQL, `ALTER TABLE shop_order RENAME COLUMN create_time TO made`, ""},
		{"certificate", testshop.MySQL, `SELECT 1`, "?tls=true"},
		{"the server is read-only", testshop.PostgreSQL, `SELECT 1`, "&default_transaction_read_only=on"},
	} {
		t.Run(c.cause, func(t *testing.T) {
			f := newFixture(t, c.dialect)
			f.shop.CreateStore()
			f.shop.PlaceOrder(1, f.now().Add(-time.Hour))
			f.shop.Exec(c.statement)
			f.shop.URL += c.urlSuffix
			f.useSettings(f.shop.Settings(testshop.Live + testshop.StoreWatch))

			printed, failed := f.check()
			rig.Equal(t, "the check fails", failed, true)
			wantText(t, printed, c.cause)
			wantText(t, fmt.Sprint(f.worker.ReadOnce(t.Context())), c.cause)
			f.closeAfter(time.Second)
			f.shop.Want("1=0/0", testshop.Orders)
		})
	}
}

func TestADraftWorksAsItIsPrinted(t *testing.T) {
	inEachDialect(t, func(t *testing.T, f *fixture) {
		f.shop.CreateStore()
		setComment := f.shop.Either(
			`ALTER TABLE shop_order MODIFY status int COMMENT `,
			`COMMENT ON COLUMN shop_order.status IS `)
		f.shop.Exec(setComment + `'订单状态：0->待付款；1->待发货；4->已关闭'`)
		f.shop.PlaceOrder(1, f.now().Add(-time.Hour))
		f.shop.PlaceOrder(2, f.now())
		draft, err := Draft(t.Context(), f.shop.URL, "", f.lapse.Engine.Flows())
		rig.Must(t, err)
		t.Log(draft)

		f.useSettings(strings.Replace(draft, "Asia/Shanghai", "UTC", 1))
		printed, failed := f.check()
		rig.Equal(t, "the check fails", failed, false)
		wantText(t, printed, "time_zone looks wrong")

		f.useSettings(strings.Replace(draft, "mode: shadow", "mode: live", 1))
		f.scan()
		f.shop.Want("1=4/0 2=0/0", testshop.Orders)
	})
}
