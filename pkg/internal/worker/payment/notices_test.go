package payment

import (
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/standin"
	"github.com/lapse/lapse/pkg/internal/operator"
	"github.com/lapse/lapse/pkg/internal/order/expiry"
	"github.com/lapse/lapse/pkg/internal/wire"
)

func TestANoticeThatComesBeforeItsOrderIsKeptUntilItIsApplied(t *testing.T) {
	const keptNotices = `SELECT count(*) FROM notices`
	atEachProvider(t, func(s *shop, kind standin.Kind) {
		lookForOrders := func() {
			s.Move(time.Minute)
			_, err := s.notices.Pass(t.Context())
			rig.Must(t, err)
		}
		p := s.startPayment(kind, "early", standin.Paid)
		p.notify()
		lookForOrders()
		s.Want("1", keptNotices)

		p.createOrder()
		lookForOrders()
		p.wantPaidOnce()
		s.Want("0", keptNotices)
	})
}

func TestReplayingANoticesLetterGivesEachOrderOnlyItsShare(t *testing.T) {
	s := newShop(t, nil, standin.Alipay)
	named := s.buy(standin.Alipay, "named", standin.Paid)
	other := named.shareWith("other")

	s.Exec(`UPDATE orders SET flow = 'one that this process has no file for'`)
	named.notify()
	s.Want("2", `SELECT count(*) FROM dead_letters`)
	s.Exec(`UPDATE orders SET flow = 'purchase'`)

	service := operator.New(s.DB, s.Engine, wire.Decoder{}, false)
	_, err := service.Replay(t.Context(), "support", api.Letters{All: true}, nil)
	rig.Must(t, err)
	s.Want("replayed replayed", `SELECT state FROM dead_letters`)
	named.wantPaidOnce()
	s.after(timeToPay)
	other.wantHeld(expiry.SharedPayment)
}
