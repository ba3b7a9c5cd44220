package watches

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/standin"
	"github.com/lapse/lapse/pkg/internal/dev/testshop"
	"github.com/lapse/lapse/pkg/internal/order/expiry"
)

func TestARowKeepsEveryPaymentThatItHasNamed(t *testing.T) {
	s := newSite(t, testshop.PostgreSQL)
	provider := standin.Start(standin.Alipay)
	t.Cleanup(provider.Close)
	maps.Copy(s.Env, rig.TestClock)
	s.Env["LAPSE_PAYMENT_PROVIDERS"] = "[" + provider.Settings() + "]"
	s.shop.CreateStore()
	s.shop.Exec(`ALTER TABLE shop_order ADD trade_no text`)
	const paymentColumns = `payment.provider: "'alipay'", payment.reference: trade_no`
	s.watch(testshop.Live + strings.Replace(testshop.StoreWatch, "labels.sku: sku", paymentColumns, 1))
	s.StartAPI()
	s.StartConsumer()
	offer := func(id int, trade string, state standin.State) {
		provider.Set(trade, 2590, state)
		s.shop.Exec(`INSERT INTO shop_order (id, status, create_time, trade_no) VALUES (?, 0, ?, ?)
			ON CONFLICT (id) DO UPDATE SET trade_no = excluded.trade_no`, id, testshop.WallTime(time.Now()), trade)
		s.AwaitStatus(fmt.Sprint(id), "WAIT_PAY")
		rig.Eventually(t, "the mirror to name "+trade, func() bool {
			return s.Order(fmt.Sprint(id)).Payment.Reference == trade
		})
	}
	offer(1, "left", standin.Payable)
	offer(1, "paid", standin.Paid)
	offer(1, "last", standin.Payable)
	offer(2, "only", standin.Paid)
	s.Advance("31m")

	t.Run("an overwritten reference that was paid holds the row, and the others are closed", func(t *testing.T) {
		rig.Equal(t, "the rows", s.shop.Column(testshop.Orders), "1=0/0 2=0/0")
		rig.Equal(t, "why", s.Order("1").HeldReason, expiry.RowNotPaid)
		rig.Equal(t, "the unpaid attempts", []standin.State{provider.State("left"), provider.State("last")},
			[]standin.State{standin.Closed, standin.Closed})
	})
	t.Run("a release closes the row and lists the payment for refund, once", func(t *testing.T) {
		s.MustRun(nil, "release", "2")
		s.Advance("1h")
		rig.Equal(t, "the rows", s.shop.Column(testshop.Orders), "1=0/0 2=4/1")
		rig.Equal(t, "refunds", s.Refunds("2"), []string{"late_payment 2590"})
	})
}
