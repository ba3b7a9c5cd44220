package alipay_test

import (
	"net/url"
	"testing"

	"github.com/lapse/lapse/pkg/internal/dev/providertest"
	"github.com/lapse/lapse/pkg/internal/dev/standin"
	"github.com/lapse/lapse/pkg/internal/provider"
)

func TestContract(t *testing.T) {
	providertest.Contract{Kind: standin.Alipay, UnderWayLooksPayable: true, Taken: "success"}.Run(t)
}

func TestEachStatusHasItsState(t *testing.T) {
	providertest.Start(t, standin.Alipay).WantStatuses(map[string]provider.State{
		"WAIT_BUYER_PAY": provider.Payable,
		"TRADE_SUCCESS":  provider.Paid,
		"TRADE_FINISHED": provider.Paid,
		"TRADE_CLOSED":   provider.Closed,
	})
}

func TestATradeThatDoesNotExistIsExpiringIfTheSettingsPromiseIt(t *testing.T) {
	p := providertest.StartWith(t, standin.Alipay, map[string]string{"expires_by_deadline": "true"})
	p.WantState("unscanned", provider.NotFoundAndExpiring)
}

func TestARefusedApplicationIsNotTakenForAMissingTrade(t *testing.T) {
	p := providertest.StartWith(t, standin.Alipay, map[string]string{"app_id": "7", "expires_by_deadline": "true"})
	p.WantError("o", "isv.invalid-signature")
}

func TestAForgedReplyIsNoVerdict(t *testing.T) {
	p := providertest.Start(t, standin.Alipay)
	p.StandIn.Set("paid", providertest.Amount, standin.Paid)
	p.StandIn.ForgeReplies()
	p.WantError("paid", "does not verify with public_key")
	p.WantError("missing", "does not verify with public_key")
}

func TestAReplyAboutAnotherTradeIsNoVerdict(t *testing.T) {
	p := providertest.Start(t, standin.Alipay)
	p.StandIn.Set("o", providertest.Amount, standin.Closed)
	p.StandIn.Describe("o", standin.Details{ReportedAs: "other"})
	p.WantError("o", "another trade")
}

func TestANoticeNamesTheOrderAndAlipaysOwnID(t *testing.T) {
	p := providertest.Start(t, standin.Alipay)
	p.StandIn.Set("o", providertest.Amount, standin.Paid)
	body, _ := p.StandIn.Notice("o", standin.Genuine)
	fields, err := url.ParseQuery(body)
	if err != nil {
		t.Fatal(err)
	}
	notice, err := p.Account.ReadNotice(nil, []byte(body))
	if err != nil {
		t.Fatal(err)
	}
	if notice.OrderID != "o" || notice.Payment.Aliases[0] != fields.Get("trade_no") {
		t.Errorf("got %+v from %s", notice, body)
	}
}
