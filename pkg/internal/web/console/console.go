// Package console serves the operators' web pages. They are rendered on the server,
// and every change is a form that goes through package operator.
package console

import (
	"context"
	"embed"
	"html/template"
	"net/http"
	"time"

	"github.com/lapse/lapse/pkg/internal/message"

	"go.uber.org/zap"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/engine"
	"github.com/lapse/lapse/pkg/internal/operator"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/web/access"
)

//go:embed static templates
var files embed.FS

// Console holds what the pages need.
type Console struct {
	DB              *postgres.DB
	Engine          *engine.Engine
	Operator        *operator.Service
	Guard           *access.Guard
	Broker          func() message.Status // nil in a process that has none
	UpstreamBacklog func(context.Context) (int, error)
	Zone            *time.Location // of the times shown; UTC if nil
	ScanInterval    time.Duration
	Timeout         time.Duration // for the database to answer a page's reads
	Version         string
	Log             *zap.Logger

	mux      *http.ServeMux
	pages    map[string]*template.Template
	activity activity
}

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Handler serves the console at /. Guard.CheckSite must come before it.
func (c *Console) Handler() http.Handler {
	c.mux, c.pages = http.NewServeMux(), c.parsePages()
	c.mux.Handle("GET /static/{file}", http.FileServerFS(files))
	c.route("GET /sign-in", anyone, "", c.signInPage)
	c.route("POST /sign-in", anyone, "", c.signIn)
	c.route("POST /sign-out", anyone, "", c.signOut)
	c.route("/", anyone, "", func(*visit) error { return order.Errorf(order.NotFound, "there is no such page") })

	c.route("GET /{$}", access.Viewer, "overview", c.overview)
	c.route("GET /orders", access.Viewer, "orders", c.orders)
	c.route("GET /order", access.Viewer, "orders", c.order)
	c.route("GET /dead-letters", access.Viewer, "dead-letters", c.deadLetters)
	c.route("GET /dead-letter", access.Viewer, "dead-letters", c.deadLetter)
	c.route("GET /refunds", access.Viewer, "refunds", c.refunds)
	c.route("GET /policies", access.Viewer, "policies", c.policies)
	c.route("GET /policy", access.Viewer, "policies", c.policy)
	c.route("GET /approvals", access.Viewer, "approvals", c.approvals)
	c.route("GET /audit", access.Viewer, "audit", c.audit)

	c.route("POST /orders/preview", access.Operator, "orders", func(v *visit) error { return c.bulk(v, true) })
	c.route("POST /orders/apply", access.Operator, "orders", func(v *visit) error { return c.bulk(v, false) })
	c.route("POST /policy", access.Operator, "policies", c.savePolicy)
	c.change("/policy/delete", c.deletePolicy)
	c.change("/pause", c.pause)
	c.change("/resume", c.resume)
	c.change("/order/extend", c.extend)
	c.change("/order/time-out", c.timeOut)
	c.change("/order/cancel", c.cancel)
	c.change("/order/reopen", c.reopen)
	c.change("/dead-letters/replay", c.replay)
	c.change("/dead-letters/discard", c.discard)
	c.change("/refunds/resolve", c.resolveRefund)
	c.change("/approvals/approve", c.approve)
	c.change("/approvals/reject", c.reject)

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("X-Frame-Options", "DENY")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin") // with no-referrer, a form's Origin is null
		h.Set("Cache-Control", "no-store")
		c.mux.ServeHTTP(w, r)
	})
}

const (
	anyone access.Role = 0
	// longestChange bounds a replay or a correction of many orders.
	longestChange = 10 * time.Minute
)

func (c *Console) route(pattern string, role access.Role, section string, handler func(*visit) error) {
	c.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		v := &visit{Request: r, console: c, w: w, status: http.StatusOK}
		caller, known := c.Guard.Session(v.cookie(sessionCookie), time.Now())
		v.frame = frame{
			Section: section, Here: r.URL.RequestURI(), Caller: caller, Open: c.Guard.Open(),
			MayChange: caller.Role >= access.Operator, Zone: c.zone().String(), Version: c.Version,
		}
		err := v.readForm()
		switch {
		case err != nil:
		case role == anyone:
			err = handler(v)
		case !known:
			v.askToSignIn()
		case caller.Role < role:
			err = order.Errorf(forbidden, "this needs the role %s, and key %s has %s", role, caller.Name, caller.Role)
		default:
			err = c.serve(v, handler)
		}
		if err != nil {
			v.fail(err)
		}
	})
}

// serve completes the frame and runs the handler, each under its time limit.
func (c *Console) serve(v *visit, handler func(*visit) error) (err error) {
	ctx, cancel := context.WithTimeout(v.Context(), c.Timeout)
	defer cancel()
	if v.frame.Attention, err = c.DB.Attention(ctx); err != nil {
		return err
	}
	if v.frame.Guarded, err = c.Operator.ApprovalsRequired(ctx); err != nil {
		return err
	}
	if v.Method == http.MethodPost {
		// A closed tab must not leave a correction half made.
		var stop context.CancelFunc
		ctx, stop = context.WithTimeout(context.WithoutCancel(ctx), longestChange)
		defer stop()
		// If this fails, only the reply to a long run is lost.
		_ = http.NewResponseController(v.w).SetWriteDeadline(time.Now().Add(longestChange + time.Minute))
		v.frame.Here = v.Form.Get("back")
	} else {
		v.frame.Notice = v.takeNotice()
	}
	v.Request = v.WithContext(ctx)
	return handler(v)
}

// change registers a form that goes back to its page with a word on how it went.
func (c *Console) change(path string, act func(*visit) (notice, error)) {
	c.route("POST "+path, access.Operator, "", func(v *visit) error {
		n, err := act(v)
		if err != nil {
			n = notice{bad, v.refusal(err).Error()}
		}
		v.leaveNotice(n)
		v.redirect(v.Form.Get("back"))
		return nil
	})
}
