package wechat

import (
	"regexp"

	"github.com/lapse/lapse/pkg/internal/provider"
	"github.com/lapse/lapse/pkg/internal/redact"
)

// Type is WeChat Pay, for the list of provider types.
var Type = provider.Type{
	Name:        "wechat",
	NewSettings: func() provider.Settings { return new(Settings) },
}

const liveURL = "https://api.mch.weixin.qq.com"

var apiKeyForm = regexp.MustCompile(`^[!-~]{32}$`)

// Settings describe one directly connected merchant.
type Settings struct {
	MerchantID string
	// Serial is the serial number of the merchant's certificate.
	Serial string
	// PublicKeyID names WeChat Pay's public key. It is empty where a platform certificate is used.
	PublicKeyID string
	Keys        provider.Keys
	// APIKey decrypts notices.
	APIKey redact.Secret
	// ExpiresByDeadline promises that every payment page expires by its order's deadline.
	ExpiresByDeadline bool
}

// Fields lists the keys of the settings.
func (s *Settings) Fields() []provider.Field {
	return []provider.Field{
		{Key: "merchant_id", Required: true, Read: provider.ReadWord(&s.MerchantID)},
		{Key: "serial", Required: true, Read: provider.ReadWord(&s.Serial)},
		{Key: "public_key_id", Read: provider.ReadWord(&s.PublicKeyID)},
		s.Keys.PrivateField(),
		s.Keys.PublicField(),
		{
			Key:      "api_key",
			Required: true,
			Secret:   true,
			Read:     provider.ReadSecret(&s.APIKey, apiKeyForm, "an APIv3 key, which has 32 characters"),
		},
		{Key: "expires_by_deadline", Flag: &s.ExpiresByDeadline},
	}
}

// NewAccount makes the adapter.
func (s *Settings) NewAccount(c provider.Connection) provider.Account {
	return &account{Client: provider.NewClient(c, liveURL), settings: s}
}
