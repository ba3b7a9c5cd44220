package rabbitmq

import "github.com/prometheus/client_golang/prometheus"

var (
	upMetric = prometheus.NewDesc("lapse_broker_up",
		"Whether this process is connected to the broker.", nil, nil)
	blockedMetric = prometheus.NewDesc("lapse_broker_blocked",
		"Whether the broker is refusing to take messages.", nil, nil)
	connectsMetric = prometheus.NewDesc("lapse_broker_connects_total",
		"Connections made to the broker.", nil, nil)
	delayModeMetric = prometheus.NewDesc("lapse_delay_mode",
		"1 for the delay mode in use.", []string{"mode"}, nil)
)

// Collect implements message.Link.
func (l *Link) Collect(out chan<- prometheus.Metric) {
	status := l.Status()
	out <- flagGauge(upMetric, status.Connected)
	out <- flagGauge(blockedMetric, status.Blocked)
	out <- prometheus.MustNewConstMetric(connectsMetric, prometheus.CounterValue, float64(status.Connects))
	out <- flagGauge(delayModeMetric, status.Mode == ModePlugin, ModePlugin)
	out <- flagGauge(delayModeMetric, status.Mode == ModeLadder, ModeLadder)
}

// flagGauge is 1 or 0.
func flagGauge(metric *prometheus.Desc, on bool, labels ...string) prometheus.Metric {
	var value float64
	if on {
		value = 1
	}
	return prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, value, labels...)
}
