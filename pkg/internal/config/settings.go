package config

import (
	"errors"
	"fmt"
	"math"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // time_zone must work in an image that has no zone files

	"go.yaml.in/yaml/v3"

	"github.com/lapse/lapse/pkg/internal/adapter/redis"
	"github.com/lapse/lapse/pkg/internal/redact"
	"github.com/lapse/lapse/pkg/internal/scalar"
)

// setting ties one key to its field of a Config.
type setting struct {
	key      string
	fallback string
	codec
}

// codec reads a value into a field, and shows the field. Exactly one of parse,
// parseList and parseNode is set.
type codec struct {
	parse     func(text string) error
	parseList func(l *loader, key string, entries []*yaml.Node)
	parseNode func(l *loader, key string, node *yaml.Node)
	show      func() string
	// secret values may also come from the file named by key + "_file".
	secret bool
	// commas lets a YAML list stand for comma-separated text, and the reverse.
	commas bool
}

func (c *Config) settings() []setting {
	return []setting{
		{"database.url", "", secret(&c.Database.URL, checkDatabaseURL, maskDatabaseURL)},
		{"database.schema", "", text(&c.Database.Schema, nil)},
		{"database.migrate", "true", boolean(&c.Database.Migrate)},
		{"database.max_connections", "16", count(&c.Database.MaxConnections, 10_000)},
		{"database.timeout", "5s", duration(&c.Database.Timeout)},
		{"broker.url", "", brokerURLs(&c.Broker.URL)},
		{"broker.prefix", "lapse", text(&c.Broker.Prefix, checkPrefix)},
		{"broker.delay_mode", "auto", choice(&c.Broker.DelayMode, "auto", "plugin", "ladder")},
		{"broker.horizon", "1h", duration(&c.Broker.Horizon)},
		{"broker.tls.ca_file", "", text(&c.Broker.TLS.CAFile, nil)},
		{"broker.tls.cert_file", "", text(&c.Broker.TLS.CertFile, nil)},
		{"broker.tls.key_file", "", text(&c.Broker.TLS.KeyFile, nil)},
		{"redis.url", "", secret(&c.Redis.URL, withEscapeHint(redis.CheckURL), maskURL)},
		{"clock.mode", "real", choice(&c.Clock.Mode, "real", "test")},
		{"http.addr", "127.0.0.1:8080", text(&c.HTTP.Addr, checkAddr)},
		{"http.tls.cert_file", "", text(&c.HTTP.TLS.CertFile, nil)},
		{"http.tls.key_file", "", text(&c.HTTP.TLS.KeyFile, nil)},
		{"http.max_in_flight", "4096", count(&c.HTTP.MaxInFlight, 1_000_000)},
		{"monitor.addr", "127.0.0.1:8081", addrOrOff(&c.Monitor.Addr)},
		{"scan.enabled", "true", boolean(&c.Scan.Enabled)},
		{"scan.interval", "30s", duration(&c.Scan.Interval)},
		{"scan.grace", "5s", span(&c.Scan.Grace, orZero)},
		{"scan.batch_size", "1000", count(&c.Scan.BatchSize, 100_000)},
		{"timeouts.max_rate", "0", rate(&c.Timeouts.MaxRate, orZero)},
		{"retry.max_attempts", "5", count(&c.Retry.MaxAttempts, 10_000)},
		{"retry.backoff", "1s", duration(&c.Retry.Backoff)},
		{"upstream.park_for", "15m", duration(&c.Upstream.ParkFor)},
		{"upstream.max_holdoff", "2m", span(&c.Upstream.MaxHoldoff, orZero|orNever)},
		{"upstream.sources", "", list(&c.Upstream.Sources, (*loader).source, showSource)},
		{"flows.dir", "", text(&c.Flows.Dir, nil)},
		{"events.omit", "", omitted(&c.Events.Omit)},
		{"events.source", "/lapse", text(&c.Events.Source, checkEventSource)},
		{"payment.url", "", secret(&c.Payment.URL, checkEndpoint, maskURL)},
		{"payment.secret", "", secret(&c.Payment.Secret, redact.CheckSigningSecret, nil)},
		{"payment.max_checks", "6", count(&c.Payment.MaxChecks, 10_000)},
		{"payment.rate", "50", rate(&c.Payment.Rate, 0)},
		{"payment.concurrency", "16", count(&c.Payment.Concurrency, 10_000)},
		{"payment.timeout", "10s", duration(&c.Payment.Timeout)},
		{"payment.processing_wait", "5m", duration(&c.Payment.ProcessingWait)},
		{"payment.providers", "", list(&c.Payment.Providers, (*loader).provider, showProvider)},
		{"calendars", "", list(&c.Calendars, (*loader).calendar, showCalendar)},
		{"watches", "", list(&c.Watches, (*loader).watch, showWatch)},
		{"subscriptions", "", list(&c.Subscriptions, (*loader).subscription, showSubscription)},
		{"webhooks.timeout", "10s", duration(&c.Webhooks.Timeout)},
		{"webhooks.concurrency", "16", count(&c.Webhooks.Concurrency, 10_000)},
		{"auth.keys", "", list(&c.Auth.Keys, (*loader).apiKey, showKey)},
		{"auth.disabled", "false", boolean(&c.Auth.Disabled)},
		{"retention.orders", "never", span(&c.Retention.Orders, orNever)},
		{"retention.idempotency_keys", "7d", span(&c.Retention.IdempotencyKeys, orNever)},
		{"retention.dead_letters", "30d", span(&c.Retention.DeadLetters, orNever)},
		{"rides.window", "30d", duration(&c.Rides.Window)},
		{"rides.frequent_no_shows", "3", count(&c.Rides.FrequentNoShows, 1_000_000)},
		{"rides.review_compensations", "10", count(&c.Rides.ReviewCompensations, 1_000_000)},
		{"reconcile.interval", "24h", span(&c.Reconcile.Interval, orNever)},
		{"approvals.required", "false", boolean(&c.Approvals.Required)},
		{"shutdown.timeout", "10s", duration(&c.Shutdown.Timeout)},
		{"log.level", "info", choice(&c.Log.Level, "debug", "info", "warn", "error")},
		{"log.format", "json", choice(&c.Log.Format, "json", "console")},
		{"debug.pprof", "false", boolean(&c.Debug.Pprof)},
		{"time_zone", "", zone(&c.TimeZone)},
	}
}

func text(into *string, check func(string) error) codec {
	return codec{
		parse: func(s string) error {
			*into = s
			if check == nil {
				return nil
			}
			return check(s)
		},
		show: func() string { return *into },
	}
}

// shaped is a check whose error does not repeat the text.
func shaped(pattern, what string) func(string) error {
	form := regexp.MustCompile(pattern)
	return func(s string) error {
		if !form.MatchString(s) {
			return errors.New("is not " + what)
		}
		return nil
	}
}

// choice never repeats a bad value: a role may have changed places with its key.
func choice(into *string, choices ...string) codec {
	return text(into, func(s string) error {
		*into = strings.ToLower(s)
		if !slices.Contains(choices, *into) {
			return fmt.Errorf("must be one of %s", strings.Join(choices, ", "))
		}
		return nil
	})
}

func boolean(into *bool) codec {
	return codec{
		parse: func(s string) error {
			switch strings.ToLower(s) {
			case "true", "yes", "on", "1":
				*into = true
			case "false", "no", "off", "0":
				*into = false
			default:
				return fmt.Errorf("%q is not true or false", s)
			}
			return nil
		},
		show: func() string { return strconv.FormatBool(*into) },
	}
}

func count(into *int, most int64) codec {
	return codec{
		parse: func(s string) error {
			n, err := scalar.ParseWhole(s)
			if err == nil && (n < 1 || n > most) {
				return fmt.Errorf("%d is not between 1 and %d", n, most)
			}
			*into = int(n)
			return err
		},
		show: func() string { return strconv.Itoa(*into) },
	}
}

// allowed are the special values that a setting takes.
type allowed int

const (
	orZero allowed = 1 << iota
	orNever
)

func rate(into *float64, also allowed) codec {
	return codec{
		parse: func(s string) error {
			if strings.EqualFold(s, "none") {
				s = "0"
			}
			n, err := strconv.ParseFloat(strings.TrimSuffix(s, "/s"), 64)
			switch {
			case err != nil || math.IsNaN(n) || n < 0 || n > 1e9:
				return fmt.Errorf("%q is not a number for each second, such as 50 or 0.5", s)
			case n == 0 && also&orZero == 0:
				return errors.New("must be more than zero")
			}
			*into = n
			return nil
		},
		show: func() string { return strconv.FormatFloat(*into, 'f', -1, 64) },
	}
}

func duration(into *time.Duration) codec { return span(into, 0) }

func span[D time.Duration | scalar.Duration](into *D, also allowed) codec {
	return codec{
		parse: func(s string) error {
			d, err := scalar.ParseDuration(s)
			switch {
			case err != nil:
				return err
			case d == 0 && also&orZero == 0:
				return errors.New("must be longer than zero")
			case d == scalar.Never && also&orNever == 0:
				return errors.New("cannot be never")
			case d != 0 && d.Std() < time.Millisecond:
				return errors.New("must be at least 1ms")
			}
			*into = D(d)
			return nil
		},
		show: func() string { return scalar.Duration(*into).String() },
	}
}

func zone(into **time.Location) codec {
	return codec{
		parse: func(s string) (err error) {
			*into, err = time.LoadLocation(s)
			if err == nil && s != "Local" {
				return nil
			}
			if t, err := time.Parse("-07:00", s); err == nil {
				_, offset := t.Zone()
				*into = time.FixedZone(s, offset)
				return nil
			}
			// "Local" would let two machines read one event as two instants.
			return fmt.Errorf("%q is not a zone such as Asia/Shanghai, UTC or +08:00", s)
		},
		show: func() string {
			if *into == nil {
				return ""
			}
			return (*into).String()
		},
	}
}

func addrOrOff(into *string) codec {
	return codec{
		parse: func(s string) error {
			// Tools that write YAML 1.1 turn off into false.
			if strings.EqualFold(s, "off") || s == "false" {
				return nil
			}
			*into = s
			return checkAddr(s)
		},
		show: func() string {
			if *into == "" {
				return "off"
			}
			return *into
		},
	}
}

func checkAddr(s string) error {
	_, port, err := net.SplitHostPort(s)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return fmt.Errorf("%q is not an address such as 127.0.0.1:8080 or :8080", s)
	}
	return nil
}

var prefixForm = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.:-]{0,127}$`)

func checkPrefix(s string) error {
	if !prefixForm.MatchString(s) {
		return fmt.Errorf("%q is not a name of up to 128 letters, digits and _ . : -", s)
	}
	return checkQueue(s + ".")
}
