package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/lapse/lapse/pkg/internal/provider"
)

// The values of Provider.Type.
const (
	Stripe = "stripe"
	Alipay = "alipay"
	WeChat = "wechat"
)

// Provider is an account at a payment provider.
type Provider struct {
	Name, Type string
	URL        string // "" for the live one
	Rate       float64

	Key, NoticeSecret Secret

	AppID, MerchantID, Serial, PublicKeyID string
	PrivateKey, PublicKey, APIKey          Secret
	ExpiresByDeadline                      bool
}

// Keys gives the RSA keys, which Load has checked.
func (p Provider) Keys() provider.Keys {
	private, _ := provider.PrivateKey(p.PrivateKey.Reveal())
	public, _ := provider.PublicKey(p.PublicKey.Reveal())
	return provider.Keys{Private: private, Public: public}
}

// providerKeys lists what each type needs, and what it may have besides.
var providerKeys = map[string]struct{ needs, takes []string }{
	Stripe: {[]string{"key"}, []string{"notice_secret"}},
	Alipay: {[]string{"app_id", "private_key", "public_key"}, []string{"expires_by_deadline"}},
	WeChat: {[]string{"merchant_id", "serial", "private_key", "public_key", "api_key"}, []string{"public_key_id", "expires_by_deadline"}},
}

// shaped is a check whose error does not repeat the text.
func shaped(pattern, what string) func(string) error {
	return func(s string) error {
		if !regexp.MustCompile(pattern).MatchString(s) {
			return errors.New("is not " + what)
		}
		return nil
	}
}

func (l *loader) provider(path string, node *yaml.Node) (p Provider) {
	word := shaped(`^[\w-]+$`, "made of letters and digits")
	typed := []setting{
		{"key", "", secret(&p.Key, shaped(`^[sr]k_\w+$`, "a secret or restricted key, which starts with sk_ or rk_"), nil)},
		{"notice_secret", "", secret(&p.NoticeSecret, shaped(`^whsec_\S+$`, "a signing secret, which starts with whsec_"), nil)},
		{"app_id", "", text(&p.AppID, word)},
		{"merchant_id", "", text(&p.MerchantID, word)},
		{"serial", "", text(&p.Serial, word)},
		{"public_key_id", "", text(&p.PublicKeyID, word)},
		{"private_key", "", secret(&p.PrivateKey, func(s string) error { _, err := provider.PrivateKey(s); return err }, nil)},
		{"public_key", "", secret(&p.PublicKey, func(s string) error { _, err := provider.PublicKey(s); return err }, nil)},
		{"api_key", "", secret(&p.APIKey, shaped(`^[!-~]{32}$`, "an APIv3 key, which has 32 characters"), nil)},
		{"expires_by_deadline", "", boolean(&p.ExpiresByDeadline)},
	}
	if !l.entry(path, node, append([]setting{
		{"name", "", text(&p.Name, checkName)},
		{"type", "", choice(&p.Type, Stripe, Alipay, WeChat)},
		{"url", "", text(&p.URL, checkEndpoint)},
		{"rate", "20", rate(&p.Rate, 0)},
	}, typed...)) {
		return p
	}
	if l.require(path, "name", p.Name, "type", p.Type); p.Type == "" {
		return p
	}
	for _, s := range typed {
		switch keys, given := providerKeys[p.Type], s.show() != "" && s.show() != "false"; {
		case slices.Contains(keys.needs, s.key):
			l.require(path, s.key, s.show())
		case given && !slices.Contains(keys.takes, s.key):
			l.fail(join(path, s.key), "has no use with the type %s", p.Type)
		}
	}
	if keys := p.Keys(); keys.Private != nil && keys.Public != nil && keys.Private.PublicKey.Equal(keys.Public) {
		l.warn(path+".public_key", "is the merchant's own; replies and notices are verified with the provider's")
	}
	return p
}

func showProvider(p Provider) string {
	shown := fmt.Sprintf("name: %s, type: %s, rate: %g", p.Name, p.Type, p.Rate)
	if p.URL != "" {
		shown += ", url: " + maskURL(p.URL)
	}
	return shown
}
