package client_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lapse/lapse/pkg/client"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/scalar"
)

func TestImportsNoServerCode(t *testing.T) {
	t.Parallel()
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps",
		"-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", ".").Output()
	rig.Must(t, err)
	same(t, slices.Sorted(strings.FieldsSeq(string(out))), []string{
		"github.com/cenkalti/backoff/v5",
		"github.com/lapse/lapse/pkg/client",
		"github.com/standard-webhooks/standard-webhooks/libraries/go",
	})
}

// gateway gives the answers that something in front of Lapse might, the last of
// them for ever.
type gateway struct {
	answers []answer
	keys    []string
	times   []time.Time
}

type answer struct {
	status           int
	retryAfter, body string
}

func (g *gateway) RoundTrip(r *http.Request) (*http.Response, error) {
	a := g.answers[min(len(g.keys), len(g.answers)-1)]
	g.keys = append(g.keys, r.Header.Get("Idempotency-Key"))
	g.times = append(g.times, time.Now())
	if a.status == 0 {
		return nil, io.ErrUnexpectedEOF
	}
	header := http.Header{"Retry-After": {a.retryAfter}, "Location": {"/elsewhere"}}
	return &http.Response{StatusCode: a.status, Header: header, Body: io.NopCloser(strings.NewReader(a.body))}, nil
}

func behind(t *testing.T, retryFor time.Duration, answers ...answer) (*client.Client, *gateway) {
	g := &gateway{answers: answers}
	return connect(t, "http://127.0.0.1", client.Options{HTTPClient: &http.Client{Transport: g}, RetryFor: retryFor}), g
}

func TestRetriesKeepTheKeyAndHonourRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		later := time.Now().Add(20 * time.Second)
		c, g := behind(t, 0, answer{503, "7", ""}, answer{}, answer{502, later.UTC().
			Format(http.TimeFormat), "<html>"}, answer{201, "", `{"id":"o"}`})
		same(t, must(c.CreateOrder(t.Context(), purchase("")))(t).ID, "o")
		same(t, g.keys, slices.Repeat(g.keys[:1], 4))
		if g.times[1].Sub(g.times[0]) < 7*time.Second || g.times[3].Before(later) {
			t.Errorf("tried at %v", g.times)
		}
		must(c.CreateOrder(t.Context(), purchase("")))(t)
		if g.keys[0] == "" || g.keys[4] == g.keys[0] {
			t.Errorf("two calls sent the keys %q", g.keys)
		}
	})
}

func TestRetriesEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		c, g := behind(t, time.Minute, answer{503, "1", ""})
		_, err := c.Order(t.Context(), "o")
		is(t, err, client.ErrUnavailable)
		if took := time.Since(start); took > time.Minute || took < 50*time.Second || len(g.keys) > 30 {
			t.Errorf("%d tries in %s", len(g.keys), took)
		}

		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		start = time.Now()
		_, err = c.Order(ctx, "o")
		is(t, err, context.DeadlineExceeded)
		same(t, time.Since(start), 5*time.Second)

		c, g = behind(t, -1, answer{503, "", ""})
		_, err = c.Order(t.Context(), "o")
		is(t, err, client.ErrUnavailable)
		same(t, len(g.keys), 1)
	})
}

func TestOtherAnswersAreErrorsAndNotRepeated(t *testing.T) {
	t.Parallel()
	for _, a := range []answer{{301, "", ""}, {404, "", "no such host"}, {500, "", "{}"}, {200, "", "<html>"}} {
		c, g := behind(t, 0, a, answer{200, "", "{}"})
		_, err := c.CreateOrder(t.Context(), purchase("o"))
		if err == nil || errors.Is(err, client.ErrNotFound) || len(g.keys) != 1 {
			t.Errorf("%v: %d tries, then %v", a, len(g.keys), err)
		}
	}
}

func TestBadArgumentsAreRefusedBeforeSending(t *testing.T) {
	t.Parallel()
	for _, base := range []string{"", "127.0.0.1:8080", "amqp://127.0.0.1", "http://", "http://127.0.0.1/?a=b"} {
		if _, err := client.New(base, client.Options{}); err == nil {
			t.Errorf("accepted the base URL %q", base)
		}
	}
	c, g := behind(t, 0, answer{200, "", "{}"})
	_, err := c.Act(t.Context(), "", "pay", client.Action{})
	is(t, err, client.ErrInvalid)
	_, err = c.Act(t.Context(), "o", "pay", client.Action{IdempotencyKey: "a\nb"})
	is(t, err, client.ErrInvalid)
	_, err = c.UpdateOrder(t.Context(), "o", client.OrderUpdate{Metadata: []byte("{")})
	is(t, err, client.ErrInvalid)
	same(t, len(g.keys), 0)
}

func TestDurationsAgreeWithTheServer(t *testing.T) {
	t.Parallel()
	for _, d := range []time.Duration{
		0,
		1500,
		90 * time.Second,
		scalar.Day,
		10*scalar.Day + time.Hour + time.Millisecond,
		scalar.MaxDuration,
		scalar.Never.Std(),
	} {
		same(t, must(scalar.ParseDuration(client.Duration(d).String()))(t).Std(), d)
		var read client.Duration
		rig.Must(t, read.UnmarshalText([]byte(scalar.Duration(d).String())))
		same(t, time.Duration(read), d)
	}
	for _, text := range []string{"", "30", "d", "1d2d", "soon"} {
		if new(client.Duration).UnmarshalText([]byte(text)) == nil {
			t.Errorf("read %q", text)
		}
	}
}

func TestVerifierRefusesWhatLapseDidNotJustSend(t *testing.T) {
	t.Parallel()
	const body = `{"id":"e-1","type":"order.created"}`
	v := must(client.NewVerifier("the old secret", secret))(t)
	same(t, must(v.Event(signed(time.Now(), body)))(t).Type, client.OrderCreated)

	changed := signed(time.Now(), body)
	changed.Body = io.NopCloser(strings.NewReader(strings.Replace(body, "created", "cancelled", 1)))
	unsigned := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader(body))
	for _, r := range []*http.Request{changed, unsigned, signed(time.Now().Add(-time.Hour), body)} {
		_, err := v.Event(r)
		is(t, err, client.ErrSignature)
	}
	for _, other := range []*client.Verifier{must(client.NewVerifier("another secret"))(t), {}} {
		_, err := other.Event(signed(time.Now(), body))
		is(t, err, client.ErrSignature)
	}
	_, err := v.PaymentCheck(signed(time.Now(), body))
	is(t, err, client.ErrInvalid)
	_, err = v.Event(signed(time.Now(), `{"order":{"id":"o"}}`))
	is(t, err, client.ErrInvalid)
	_, err = v.Event(signed(time.Now(), body+strings.Repeat(" ", 8<<20)))
	is(t, err, client.ErrTooLarge)

	for _, secrets := range [][]string{nil, {""}, {"whsec_"}, {secret, "whsec_?"}} {
		if _, err := client.NewVerifier(secrets...); err == nil {
			t.Errorf("accepted the secrets %q", secrets)
		}
	}
}
