package console

import (
	"encoding/base64"
	"strings"
	"time"
)

// notice is the outcome of a change, carried in a cookie to the page that follows it.
type notice struct {
	Tone string `json:"tone"`
	Text string `json:"text"`
}

const (
	good = "good"
	warn = "warn"
	bad  = "bad"
)

func (v *visit) leaveNotice(n notice) {
	const maxText = 2000 // a cookie holds 4 KiB
	if len(n.Text) > maxText {
		n.Text = strings.ToValidUTF8(n.Text[:maxText], "") + "…"
	}
	v.setCookie(noticeCookie, n.Tone+"."+base64.RawURLEncoding.EncodeToString([]byte(n.Text)), time.Minute)
}

func (v *visit) takeNotice() notice {
	tone, encoded, found := strings.Cut(v.cookie(noticeCookie), ".")
	text, err := base64.RawURLEncoding.DecodeString(encoded)
	if !found || err != nil {
		return notice{}
	}
	v.setCookie(noticeCookie, "", -time.Second)
	return notice{tone, string(text)}
}
