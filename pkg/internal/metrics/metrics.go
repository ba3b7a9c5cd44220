// Package metrics defines what Lapse reports to Prometheus. Every label takes
// its values from a fixed list or from the operator's own files.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/lapse/lapse/pkg/internal/order"
)

// Metrics counts what this process has done.
type Metrics struct {
	Registry *prometheus.Registry

	Timeouts       *prometheus.CounterVec
	Lateness       *prometheus.HistogramVec
	Failures       prometheus.Counter
	HoldoffExpired prometheus.Counter
	UpstreamEvents *prometheus.CounterVec
	Notices        *prometheus.CounterVec
	Deliveries     *prometheus.CounterVec
	PaymentChecks  *prometheus.CounterVec
	TimerMessages  *prometheus.CounterVec
	Requests       *prometheus.HistogramVec
}

// New makes a registry of its own, with the Go runtime's metrics in it.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	m := &Metrics{
		Registry: registry,
		Timeouts: counters("lapse_timeouts_total", "Orders that timed out, by what woke them.", "flow", "source"),
		Lateness: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "lapse_timeout_lateness_seconds", Help: "Time from a deadline to the commit of its timeout.",
			Buckets: []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300, 1800},
		}, []string{"flow"}),
		Failures: counters("lapse_timeout_failures_total",
			"Tries of a timer that failed for a reason other than an outage.").WithLabelValues(),
		HoldoffExpired: counters("lapse_upstream_holdoff_expired_total",
			"Timeouts that went ahead after upstream.max_holdoff, with upstream events perhaps unread.").
			WithLabelValues(),
		Notices: counters("lapse_provider_notices_total", "Notices from payment providers.",
			"provider", "outcome"),
		UpstreamEvents: counters("lapse_upstream_events_total",
			"Events taken from the upstream queue or posted to a source.", "outcome"),
		Deliveries:    counters("lapse_deliveries_total", "Tries to deliver an event.", "subscription", "outcome"),
		PaymentChecks: counters("lapse_payment_checks_total", "Calls to the payment endpoint.", "verdict"),
		TimerMessages: counters("lapse_timer_messages_total", "Delayed messages sent to the broker.", "outcome"),
		Requests: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "lapse_http_request_duration_seconds", Help: "Time to answer an API request.",
			Buckets: []float64{.005, .025, .1, .5, 2.5, 10},
		}, []string{"operation", "status"}),
	}
	// A series that starts at zero lets rate() see its first increase.
	for _, outcome := range []order.Outcome{order.Applied, order.Duplicate, order.Waiting, order.Rejected} {
		m.UpstreamEvents.WithLabelValues(string(outcome))
	}
	for _, verdict := range []string{"unpaid", "paid", "processing", "no_answer"} {
		m.PaymentChecks.WithLabelValues(verdict)
	}
	m.TimerMessages.WithLabelValues("confirmed")
	m.TimerMessages.WithLabelValues("failed")
	return m
}

// AddFlow starts a flow's series at zero.
func (m *Metrics) AddFlow(flow string) {
	m.Lateness.WithLabelValues(flow)
	for _, source := range []order.Source{order.FromTimer, order.FromScan, order.FromReplay} {
		m.Timeouts.WithLabelValues(flow, string(source))
	}
}

// Handler serves /metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.Registry, promhttp.HandlerOpts{
		ErrorHandling:       promhttp.ContinueOnError,
		MaxRequestsInFlight: 8,
	})
}

// Skipped is the outcome of a message for which a source's program gave no event.
const Skipped = "skipped"
