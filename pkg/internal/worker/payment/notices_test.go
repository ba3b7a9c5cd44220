package payment

import (
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/standin"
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
