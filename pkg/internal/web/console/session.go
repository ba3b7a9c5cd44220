package console

import (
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
		Name:     name,
		Value:    value,
		Path:     "/",
		MaxAge:   int(life / time.Second),
		HttpOnly: true,
		SameSite: http.SameSiteStrictMode,
		Secure:   v.TLS != nil || v.Header.Get("X-Forwarded-Proto") == "https",
	})
}

// redirect goes to a page of the console, or to the overview if given anything else.
func (v *visit) redirect(to string) { v.redirectWith(http.StatusSeeOther, to) }

func (v *visit) redirectWith(status int, to string) {
	_, err := url.Parse(to)
	if err != nil || !strings.HasPrefix(to, "/") || strings.HasPrefix(to, "//") || strings.Contains(to, `\`) {
		to = "/"
	}
	v.w.Header().Set("Location", to)
	v.w.WriteHeader(status)
}

// signInPage may carry a form that was sent after its sign-in had ended.
type signInPage struct {
	Next string
	Held url.Values
}

func (v *visit) askToSignIn() error {
	if v.Method != http.MethodPost {
		v.redirect(link("/sign-in", "next", v.URL.RequestURI()))
		return nil
	}
	v.status = http.StatusForbidden
	v.frame.Notice = notice{warn, "Your sign-in had ended, so nothing is changed yet. What you entered is kept: " +
		"sign in, and it is sent again."}
	v.PostForm.Set("held", "on")
	return render(v, "sign-in", signInPage{v.URL.Path, v.PostForm})
}

func (c *Console) signInPage(v *visit) error {
	if v.frame.Caller.Role != 0 {
		v.redirect(v.form.text("next"))
		return nil
	}
	return render(v, "sign-in", signInPage{Next: v.form.text("next")})
}

func (c *Console) signIn(v *visit) error {
	key := v.form.text("key")
	p := signInPage{Next: v.form.text("next")}
	if v.Form.Has("kept") {
		p.Held = v.PostForm
		p.Held.Del("key")
		p.Held.Del("kept")
		p.Held.Del("next")
	}
	token, ok := c.Guard.StartSession(key, time.Now())
	if !ok {
		v.status = http.StatusForbidden
		v.frame.Caller = access.Caller{}
		v.frame.Notice = notice{bad, "Lapse does not know that key."}
		return render(v, "sign-in", p)
	}
	v.setCookie(sessionCookie, token, access.SessionLife)
	if p.Held == nil {
		v.redirect(p.Next)
	} else { // the browser sends the same form on
		v.redirectWith(http.StatusTemporaryRedirect, p.Next)
	}
	return nil
}

func (c *Console) signOut(v *visit) error {
	v.setCookie(sessionCookie, "", -time.Second)
	v.redirect("/sign-in")
	return nil
}
