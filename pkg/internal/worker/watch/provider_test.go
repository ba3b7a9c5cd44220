package watch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/core"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/testshop"
	"github.com/lapse/lapse/pkg/internal/installation"
	"github.com/lapse/lapse/pkg/internal/order/expiry"
	"github.com/lapse/lapse/pkg/internal/order/ledger"
	"github.com/lapse/lapse/pkg/internal/provider"
	"github.com/lapse/lapse/pkg/internal/worker/payment"
)

// bank is a provider with a payment under each of some numbers.
type bank struct {
	states map[string]provider.State
	// paidDuringClose has the numbers whose buyers pay just before a close.
	paidDuringClose []string
}

func (b *bank) Query(_ context.Context, attempt provider.Attempt) (provider.Finding, error) {
	finding := provider.Finding{State: b.states[attempt.Number]}
	if finding.State == provider.Paid {
		finding.Payment = &ledger.Payment{Provider: "bank", Reference: attempt.Number, Amount: new(int64(2590))}
	}
	return finding, nil
}

func (b *bank) Close(_ context.Context, attempt provider.Attempt) error {
	if slices.Contains(b.paidDuringClose, attempt.Number) {
		b.states[attempt.Number] = provider.Paid
		return errors.New("it is paid")
	}
	b.states[attempt.Number] = provider.Closed
	return nil
}

func (*bank) Resting() bool { return false }

func TestAProvidersWordHoldsARowThatIsNotPaid(t *testing.T) {
	f := newFixture(t, testshop.MySQL)
	// The provider knows a payment by the row's own id, without the prefix.
	b := &bank{
		states:          map[string]provider.State{"1": provider.Payable, "2": provider.Payable, "3": provider.Payable},
		paidDuringClose: []string{"2", "3"},
	}
	f.addPart(installation.PartID{Kind: installation.PartProvider, Name: "bank"})
	checker := &payment.Checker{
		DB:          f.lapse.DB,
		Engine:      f.lapse.Engine,
		Parties:     []payment.Party{{Provider: b, ID: expiry.Party{Kind: expiry.Provider, Name: "bank"}, Rate: 1}},
		Concurrency: 1,
		Timeout:     time.Minute,
		Metrics:     f.lapse.Metrics,
		Log:         zap.NewNop(),
	}
	scanAndAsk := func() {
		f.scan()
		_, err := checker.Drain(t.Context())
		rig.Must(t, err)
		f.closeAfter(time.Second)
	}
	f.shop.CreateStore()
	keys := strings.Replace(testshop.StoreWatch, "labels.sku: sku", `payment.provider: "'bank'"`, 1)
	f.useSettings(f.shop.Settings(testshop.Live + "id_prefix: m-\n" + keys))
	f.shop.PlaceOrder(1, f.now().Add(-time.Hour))
	f.shop.PlaceOrder(2, f.now().Add(-time.Hour))
	f.shop.PlaceOrder(3, f.now())

	scanAndAsk()
	f.lapse.Want("m-1=CANCELLED m-2=WAIT_PAY m-3=WAIT_PAY", core.Orders)
	f.shop.Want("1=4/1 2=0/0 3=0/0", testshop.Orders)
	rig.Equal(t, "the payment of the closed row", b.states["1"], provider.Closed)
	rig.Equal(t, "why m-2 is held", f.mirror("m-2").HeldReason, expiry.RowNotPaid)

	f.shop.Exec(`UPDATE shop_order SET status = 1 WHERE id = 2; UPDATE shop_order SET status = 4 WHERE id = 3`)
	scanAndAsk()
	f.lapse.Want("m-1=CANCELLED m-2=PAID m-3=CANCELLED", core.Orders)
	refunds, err := f.lapse.DB.Refunds.List(t.Context(), api.RefundFilter{}, 0, 10)
	rig.Must(t, err)
	var due []string
	for _, refund := range refunds {
		due = append(due, fmt.Sprintf("%s %s %d", refund.OrderID, refund.Reason, *refund.Amount))
	}
	rig.Equal(t, "the refunds", due, []string{"m-3 late_payment 2590"})
}
