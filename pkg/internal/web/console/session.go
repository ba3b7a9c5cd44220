package console

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/lapse/lapse/pkg/internal/web/access"
)

const (
	sessionCookie = "lapse_session"
	noticeCookie  = "lapse_notice"
)

func (v *visit) cookie(name string) string {
	if cookie, err := v.Cookie(name); err == nil {
		return cookie.Value
	}
	return ""
}

// setCookie removes the cookie if life is negative.
func (v *visit) setCookie(name, value string, life time.Duration) {
	http.SetCookie(v.w, &http.Cookie{
		Name: name, Value: value, Path: "/", MaxAge: int(life / time.Second), HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: v.TLS != nil || v.Header.Get("X-Forwarded-Proto") == "https",
	})
}

// redirect goes to a page of the console, or to the overview if given anything else.
func (v *visit) redirect(to string) {
	if _, err := url.Parse(to); err != nil || !strings.HasPrefix(to, "/") || strings.HasPrefix(to, "//") || strings.Contains(to, `\`) {
		to = "/"
	}
	v.w.Header().Set("Location", to)
	v.w.WriteHeader(http.StatusSeeOther)
}

func (v *visit) askToSignIn() {
	next := v.PostForm.Get("back")
	if v.Method == http.MethodGet {
		next = v.URL.RequestURI()
	}
	v.redirect(link("/sign-in", "next", next))
}

func (c *Console) signInPage(v *visit) error {
	if v.frame.Caller.Role != 0 {
		v.redirect(v.field("next"))
		return nil
	}
	return render(v, "sign-in", v.field("next"))
}

func (c *Console) signIn(v *visit) error {
	token, ok := c.Guard.StartSession(v.field("key"), time.Now())
	if !ok {
		v.status, v.frame.Notice = http.StatusForbidden, notice{bad, "That key is not in auth.keys."}
		return render(v, "sign-in", v.field("next"))
	}
	v.setCookie(sessionCookie, token, access.SessionLife)
	v.redirect(v.field("next"))
	return nil
}

func (c *Console) signOut(v *visit) error {
	v.setCookie(sessionCookie, "", -time.Second)
	v.redirect("/sign-in")
	return nil
}

// notice is the outcome of a change, carried in a cookie to the page that follows it.
type notice struct{ Tone, Text string }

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

// link gives a path with one parameter. Ids go in the query because a browser
// would resolve an id such as ".." in a path.
func link(path, name, value string) string { return path + "?" + url.Values{name: {value}}.Encode() }
