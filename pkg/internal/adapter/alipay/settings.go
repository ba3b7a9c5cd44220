package alipay

import "github.com/lapse/lapse/pkg/internal/provider"

// Type is Alipay, for the list of provider types.
var Type = provider.Type{
	Name:        "alipay",
	NewSettings: func() provider.Settings { return new(Settings) },
}

const liveURL = "https://openapi.alipay.com/gateway.do"

// Settings describe one Alipay application, which must be in public key mode.
type Settings struct {
	AppID string
	Keys  provider.Keys
	// ExpiresByDeadline promises that every payment page expires by its order's deadline.
	ExpiresByDeadline bool
}

// Fields lists the keys of the settings.
func (s *Settings) Fields() []provider.Field {
	return []provider.Field{
		{Key: "app_id", Required: true, Read: provider.ReadWord(&s.AppID)},
		s.Keys.PrivateField(),
		s.Keys.PublicField(),
		{Key: "expires_by_deadline", Flag: &s.ExpiresByDeadline},
	}
}

// NewAccount makes the adapter.
func (s *Settings) NewAccount(c provider.Connection) provider.Account {
	return &account{Client: provider.NewClient(c, liveURL), settings: s}
}
