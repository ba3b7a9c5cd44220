package rabbitmq

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/dev/messagetest"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/message"
)

func TestNextURLIsTriedWhenOneIsDown(t *testing.T) {
	t.Parallel()
	opts := options(testenv.Broker(t), ModeAuto)
	opts.URLs = []string{"amqp://" + testenv.FreeAddr(), opts.URLs[0]}
	b := launch(t, opts)
	b.sendUpstream(t, "event")
	b.consume(t, b.Names().Upstream, 1).Expect(t, "event")
}

func TestFailureToConnectNeverShowsThePassword(t *testing.T) {
	t.Parallel()
	ns := testenv.Broker(t)
	u, err := url.Parse(ns.URL)
	messagetest.Must(t, err)
	down := testenv.FreeAddr()
	for _, ns.URL = range []string{
		"amqp://guest:hunter2@" + u.Host,
		"amqp://guest:hunter2@" + down,
		"amqp://guest:hunter2%zz@" + down,
		"amqp://guest:hunter2/x@" + down,
		"amqp://" + down + "/hunter2@" + down,
		"guest:hunter2@" + down,
	} {
		b := launch(t, options(ns, ModeAuto))
		results := b.Publisher().PublishDelayed(t.Context(), []message.Delayed{{}})
		_, err := Backlog(t.Context(), options(ns, ModeAuto))
		messagetest.WantResults(t, append(results, err), message.ErrUnavailable, message.ErrUnavailable)
		messagetest.Eventually(t, "a warning", func() bool { return b.logs.Len() > 0 })
		b.stop()
		said := fmt.Sprint(results, err, b.logs.All()[0].ContextMap())
		if strings.Contains(said, "hunter2") {
			t.Errorf("the password is in %s", said)
		}
		s := b.Status()
		if s != (message.Status{}) {
			t.Errorf("status is %+v, want zero", s)
		}
	}
}

// flood is more than the socket's buffers take, so that writing it blocks once the broker stops reading.
func flood(b *running) []message.Outgoing {
	return slices.Repeat([]message.Outgoing{{Exchange: b.Names().Events, Body: make([]byte, 1<<20)}}, 32)
}

func wantAllUnavailable(t *testing.T, results []error) {
	t.Helper()
	messagetest.WantResults(t, results, slices.Repeat([]error{message.ErrUnavailable}, max(len(results), 1))...)
}

func TestStalledConnectionIsReplaced(t *testing.T) {
	testenv.LongOnly(t)
	t.Parallel()
	opts, proxy := proxied(t, testenv.Broker(t))
	b := start(t, opts)
	in := b.consume(t, b.Names().Upstream, 1)
	first := messagetest.Next(t, in.Subscriptions)
	small := b.Publisher()
	large := b.Publisher()
	messagetest.Must(t, small.PublishDelayed(t.Context(), []message.Delayed{{}})...)
	messagetest.Must(t, large.PublishDelayed(t.Context(), []message.Delayed{{}})...)

	proxy.Stall()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	messagetest.WantResults(t, small.PublishDelayed(ctx, []message.Delayed{{}}), context.DeadlineExceeded)
	wantAllUnavailable(t, large.Publish(t.Context(), flood(b)))
	messagetest.Eventually(t, "the connection to be dropped", func() bool { return !b.Status().Connected })
	messagetest.Next(t, first.Done())

	proxy.Resume()
	b.awaitConnects(t, 2)
	messagetest.Must(t, small.Publish(t.Context(), b.upstreamMessages("small"))...)
	messagetest.Must(t, large.Publish(t.Context(), b.upstreamMessages("large"))...)
	in.Expect(t, "small", "large")
}

func TestStallDoesNotHoldUpShutdown(t *testing.T) {
	t.Parallel()
	opts, proxy := proxied(t, testenv.Broker(t))
	b := start(t, opts)
	in := b.consume(t, b.Names().Upstream, 1)
	messagetest.Next(t, in.Subscriptions)
	p := b.Publisher()
	messagetest.Must(t, p.PublishDelayed(t.Context(), []message.Delayed{{}})...)

	proxy.Stall()
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	wantAllUnavailable(t, p.Publish(ctx, flood(b)))
	in.Stop()
	b.stop()

	ctx, cancel = context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := Backlog(ctx, opts); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Backlog in a stalled handshake returned %v, want its context's error", err)
	}
}

func TestAlarmAndReplacementOfTheBroker(t *testing.T) {
	testenv.LongOnly(t)
	t.Parallel()
	server := testenv.PrivateRabbit(t, testenv.RabbitOptions{})
	opts := Options{URLs: []string{server.URL()}, Prefix: "lapse", DelayMode: ModeAuto}
	b := start(t, opts)
	leaving := start(t, opts)
	p := b.Publisher()
	in := b.consume(t, b.Names().Timers, 1)
	messagetest.Next(t, in.Subscriptions)
	messagetest.Next(t, b.emptied)

	messagetest.Must(t, server.MemoryAlarm(t.Context(), true))
	for _, r := range []*running{b, leaving} {
		probe := r.Publisher()
		messagetest.Eventually(t, "the alarm", func() bool {
			results := probe.Publish(t.Context(), []message.Outgoing{{Exchange: r.Names().Events}})
			return errors.Is(results[0], errBlocked)
		})
		s := r.Status()
		if !s.Connected || !s.Blocked {
			t.Fatalf("status is %+v, want connected and blocked", s)
		}
	}
	messagetest.WantResults(t, p.PublishDelayed(t.Context(), wakeUp(0, "refused")), message.ErrUnavailable)
	leaving.stop()

	// A consumer can restore its queue even now.
	deleteQueue(t, admin(t, server.URL()), b.Names().Timers)
	messagetest.Next(t, in.Subscriptions)
	messagetest.Next(t, b.emptied)

	messagetest.Must(t, server.MemoryAlarm(t.Context(), false))
	messagetest.Eventually(t, "the alarm to clear", func() bool { return !b.Status().Blocked })
	messagetest.Must(t, p.PublishDelayed(t.Context(), wakeUp(0, "after the alarm"))...)
	in.Expect(t, "after the alarm")
	n := b.Status().Connects
	if n != 1 {
		t.Errorf("connected %d times, want once", n)
	}

	messagetest.Must(t, server.Empty(t.Context()))
	messagetest.Next(t, b.emptied)
	messagetest.Must(t, p.PublishDelayed(t.Context(), wakeUp(time.Second, "on the new broker"))...)
	in.Expect(t, "on the new broker")
}

func TestAMQPSVerifiesTheBroker(t *testing.T) {
	testenv.LongOnly(t)
	t.Parallel()
	certFile, keyFile, roots := loopbackCertificate(t)
	addr := testenv.FreeAddr()
	testenv.PrivateRabbit(t, testenv.RabbitOptions{Config: fmt.Sprintf(
		"listeners.ssl.1 = %s\nssl_options.certfile = %s\nssl_options.keyfile = %s\nssl_options.verify = verify_none\n",
		addr, certFile, keyFile)})
	opts := Options{URLs: []string{"amqps://guest:guest@" + addr}, Prefix: "lapse", DelayMode: ModeAuto}

	opts.TLS = &tls.Config{RootCAs: roots}
	b := start(t, opts)
	b.sendUpstream(t, "event")
	b.consume(t, b.Names().Upstream, 1).Expect(t, "event")
	if opts.TLS.ServerName != "" {
		t.Errorf("the shared TLS config now names %q, which would be wrong for another URL", opts.TLS.ServerName)
	}

	opts.TLS = nil
	if _, err := Backlog(t.Context(), opts); !errors.As(err, new(*tls.CertificateVerificationError)) {
		t.Errorf("connecting without the authority gave %v, want a certificate error", err)
	}
}

// loopbackCertificate writes out the standard library's test certificate for 127.0.0.1.
func loopbackCertificate(t *testing.T) (certFile, keyFile string, roots *x509.CertPool) {
	t.Helper()
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	messagetest.Must(t, err)
	dir := t.TempDir()
	certFile = filepath.Join(dir, "cert.pem")
	keyFile = filepath.Join(dir, "key.pem")
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
	messagetest.Must(t, os.WriteFile(certFile, certPEM, 0o600), os.WriteFile(keyFile, keyPEM, 0o600))
	roots = x509.NewCertPool()
	roots.AddCert(server.Certificate())
	return certFile, keyFile, roots
}
