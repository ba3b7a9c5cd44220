package stripe_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/dev/providertest"
	"github.com/lapse/lapse/pkg/internal/dev/standin"
	"github.com/lapse/lapse/pkg/internal/provider"
)

// signedWith gives a header that has one signature of a body for each secret.
func signedWith(body string, secrets ...string) http.Header {
	now := time.Now().Unix()
	parts := []string{fmt.Sprint("t=", now)}
	for _, secret := range secrets {
		mac := hmac.New(sha256.New, []byte(secret))
		fmt.Fprintf(mac, "%d.%s", now, body)
		parts = append(parts, fmt.Sprintf("v1=%x", mac.Sum(nil)))
	}
	return http.Header{"Stripe-Signature": {strings.Join(parts, ",")}}
}

func paidEvent(eventType string, live bool) string {
	const intent = `{"id":"pi_1","status":"succeeded","amount":500,"currency":"eur"}`
	return fmt.Sprintf(`{"id":"evt_1","type":%q,"livemode":%t,"data":{"object":%s}}`, eventType, live, intent)
}

func TestOnlyAPaymentEventOfTheKeysOwnModePays(t *testing.T) {
	for _, c := range []struct {
		key  string
		body string
		pays bool
	}{
		{"sk_test_1", paidEvent("payment_intent.succeeded", false), true},
		{"rk_live_1", paidEvent("payment_intent.succeeded", true), true},
		{"sk_live_1", paidEvent("payment_intent.succeeded", false), false},
		{"sk_test_1", paidEvent("payment_intent.succeeded", true), false},
		{"sk_test_1", paidEvent("setup_intent.succeeded", false), false},
	} {
		p := providertest.StartWith(t, standin.Stripe, map[string]string{"key": c.key})
		notice, err := p.Account.ReadNotice(signedWith(c.body, standin.StripeNoticeSecret), []byte(c.body))
		pays := notice != nil
		if err != nil || pays != c.pays {
			t.Errorf("%s with %s: got %+v and the error %v", c.body, c.key, notice, err)
		}
	}
}

func TestEitherSignatureServesWhileASecretIsReplaced(t *testing.T) {
	p := providertest.Start(t, standin.Stripe)
	body := paidEvent("payment_intent.succeeded", false)
	for _, header := range []http.Header{
		signedWith(body, standin.StripeNoticeSecret, "whsec_other"),
		signedWith(body, "whsec_other", standin.StripeNoticeSecret),
	} {
		notice, err := p.Account.ReadNotice(header, []byte(body))
		if notice == nil || err != nil {
			t.Errorf("%v: got %+v and the error %v", header, notice, err)
		}
	}
}

func TestWithoutANoticeSecretAnEmptyKeyVerifiesNothing(t *testing.T) {
	p := providertest.StartWith(t, standin.Stripe, map[string]string{"notice_secret": ""})
	body := paidEvent("payment_intent.succeeded", false)
	notice, err := p.Account.ReadNotice(signedWith(body, ""), []byte(body))
	if notice != nil || !errors.Is(err, provider.ErrNotGenuine) {
		t.Errorf("got %+v and the error %v, want it refused", notice, err)
	}
}
