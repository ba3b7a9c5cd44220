package config

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	amqp "github.com/rabbitmq/amqp091-go"
)

// No error here wraps a parser's own: those quote the URL, password and all.

const escapeHint = "in a password, write characters such as @ / ? # % in percent-encoding"

var (
	// A comma in a password does not start another URL.
	nextBrokerURL = regexp.MustCompile(`(?i)\s*,\s*(amqps?://)`)
	dsnPair       = regexp.MustCompile(`^\s*(\w+)\s*=\s*('(?:[^'\\]|\\.)*'|(?:[^\s'\\]|\\.)*)(?:\s+|$)`)

	// harmless are the parameters whose values are shown.
	harmless = []string{
		"host", "hostaddr", "port", "dbname", "user", "sslmode", "sslrootcert", "sslcert", "sslkey", "search_path",
		"application_name", "connect_timeout", "target_session_attrs", "binary_parameters",
		"heartbeat", "connection_timeout", "channel_max",
	}
)

// URLs gives the brokers in the order written, with their passwords.
func (b Broker) URLs() []string { return splitBrokerURLs(b.URL.Reveal()) }

func splitBrokerURLs(s string) []string {
	if s = strings.Trim(s, ", \t\n"); s == "" {
		return nil
	}
	return strings.Split(nextBrokerURL.ReplaceAllString(s, "\n$1"), "\n")
}

func brokerURLs(into *Secret) codec {
	c := secret(into, checkBrokerURLs, func(s string) string {
		urls := splitBrokerURLs(s)
		for i := range urls {
			urls[i] = maskURL(urls[i])
		}
		return strings.Join(urls, ",")
	})
	c.commas = true
	return c
}

func checkBrokerURLs(s string) error {
	for i, one := range splitBrokerURLs(s) {
		uri, err := amqp.ParseURI(one)
		if err != nil || !strings.Contains(one, "://") || strings.Contains(uri.Host, ",") || strings.Contains(one, "#") {
			return fmt.Errorf("entry %d is not a URL such as amqp://user:password@host:5672/vhost; %s", i+1, escapeHint)
		}
	}
	return nil
}

func checkRedisURL(s string) error {
	if _, err := redis.ParseURL(s); err != nil || strings.Contains(s, "#") {
		return errors.New("is not a URL such as redis://:password@host:6379/0; " + escapeHint)
	}
	return nil
}

func checkEndpoint(s string) error {
	u, err := url.Parse(s)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return errors.New("is not a URL such as https://host/path; " + escapeHint)
	}
	return nil
}

func isPostgresURL(s string) bool {
	return strings.HasPrefix(s, "postgres://") || strings.HasPrefix(s, "postgresql://")
}

func checkDatabaseURL(s string) error {
	if !isPostgresURL(s) {
		if _, ok := maskDSN(s); !ok {
			return errors.New("is neither a postgres:// URL nor a list of key=value; quote a value that has spaces")
		}
		return nil
	}
	// net/url does not know lists of hosts, so it is shown a single one.
	_, rest, _ := strings.Cut(s, "://")
	end := strings.IndexAny(rest+"/", "/?")
	hosts := strings.LastIndexByte(rest[:end], '@') + 1
	for host := range strings.SplitSeq(rest[hosts:end], ",") {
		if _, err := url.Parse("postgres://" + rest[:hosts] + host + rest[end:]); err != nil || strings.Contains(s, "#") {
			return errors.New("is not a URL such as postgres://user:password@host:5432/name; " + escapeHint)
		}
	}
	return nil
}

func maskDatabaseURL(s string) string {
	if isPostgresURL(s) {
		return maskURL(s)
	}
	masked, _ := maskDSN(s)
	return masked
}

func maskDSN(s string) (string, bool) {
	var pairs []string
	for s != "" {
		m := dsnPair.FindStringSubmatch(s)
		if m == nil {
			return redacted, false
		}
		pairs, s = append(pairs, maskParameter(m[1]+"="+m[2])), s[len(m[0]):]
	}
	return strings.Join(pairs, " "), true
}

func maskParameter(pair string) string {
	name, value, ok := strings.Cut(pair, "=")
	switch {
	case !ok:
		return redacted
	// After "user=" with no value, the next pair is read as the value.
	case slices.Contains(harmless, name) && !strings.Contains(value, "="):
		return pair
	}
	return name + "=" + redacted
}

// maskURL works on the text, so that a password that was not escaped stays hidden.
func maskURL(s string) string {
	scheme, rest, ok := strings.Cut(s, "://")
	if !ok {
		return redacted
	}
	masked := scheme + "://"
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		user, _, hasPassword := strings.Cut(rest[:at], ":")
		switch {
		case strings.ContainsAny(rest[:at], "?#"):
			return masked + redacted
		case hasPassword:
			masked += user + ":" + redacted + "@"
		case strings.HasPrefix(strings.ToLower(scheme), "http"):
			// A lone user name there is a token.
			masked += redacted + "@"
		default:
			masked += user + "@"
		}
		rest = rest[at+1:]
	}
	rest, _, _ = strings.Cut(rest, "#")
	rest, query, hasQuery := strings.Cut(rest, "?")
	if !hasQuery {
		return masked + rest
	}
	pairs := strings.Split(query, "&")
	for i := range pairs {
		pairs[i] = maskParameter(pairs[i])
	}
	return masked + rest + "?" + strings.Join(pairs, "&")
}
