package wechat

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/lapse/lapse/pkg/internal/provider"
)

// signedText is the text that a signature covers: each part on a line of its own.
func signedText(parts ...string) string { return strings.Join(parts, "\n") + "\n" }

func (a *account) addSignedHeaders(r *http.Request, body string) error {
	signedAt := strconv.FormatInt(time.Now().Unix(), 10)
	nonce := rand.Text()
	signature, err := a.settings.Keys.Sign(signedText(r.Method, r.URL.RequestURI(), signedAt, nonce, body))
	if err != nil {
		return err
	}
	r.Header.Set("Authorization", fmt.Sprintf(
		`WECHATPAY2-SHA256-RSA2048 mchid=%q,nonce_str=%q,signature=%q,timestamp=%q,serial_no=%q`,
		a.settings.MerchantID, nonce, signature, signedAt, a.settings.Serial))
	r.Header.Set("Accept", "application/json")
	r.Header.Set("Content-Type", "application/json")
	if a.settings.PublicKeyID != "" {
		r.Header.Set("Wechatpay-Serial", a.settings.PublicKeyID)
	}
	return nil
}

// verify checks that a reply or a notice is WeChat Pay's, and is fresh.
func (a *account) verify(header http.Header, body []byte) error {
	signedAt := header.Get("Wechatpay-Timestamp")
	text := signedText(signedAt, header.Get("Wechatpay-Nonce"), string(body))
	if err := a.settings.Keys.Verify(text, header.Get("Wechatpay-Signature")); err != nil {
		return err
	}
	return provider.CheckFresh(signedAt)
}
