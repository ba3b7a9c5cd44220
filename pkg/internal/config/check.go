package config

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/lapse/lapse/pkg/internal/scalar"
)

// check applies the rules that span keys.
func (l *loader) check(c *Config) {
	l.checkPair("broker.tls", c.Broker.TLS.CertFile, c.Broker.TLS.KeyFile)
	l.checkPair("http.tls", c.HTTP.TLS.CertFile, c.HTTP.TLS.KeyFile)
	plain := slices.ContainsFunc(c.Broker.URLs(), func(u string) bool {
		return !strings.HasPrefix(strings.ToLower(u), "amqps:")
	})
	if plain && c.Broker.TLS != (BrokerTLS{}) {
		l.warn("broker.tls", "applies only to amqps:// URLs; the connection to an amqp:// URL is not encrypted")
	}
	if c.Payment.URL != "" && c.Payment.Secret == "" {
		l.warn("payment.secret", "is not set, so payment checks are unsigned")
	}
	l.checkVerifiable("payment.secret", c.Payment.Secret)
	l.unique("payment.providers", len(c.Payment.Providers), func(i int) string {
		return strings.ToLower(c.Payment.Providers[i].Name)
	})
	l.unique("watches", len(c.Watches), func(i int) string { return c.Watches[i].Name })
	l.unique("calendars", len(c.Calendars), func(i int) string { return scalar.Fold(c.Calendars[i].Name) })
	l.unique("upstream.sources", len(c.Upstream.Sources), func(i int) string { return c.Upstream.Sources[i].Name })
	// Two keys may share a name: that is how a key is rotated.
	for i, k := range c.Auth.Keys {
		if j := slices.IndexFunc(c.Auth.Keys, func(o Key) bool { return o.Key == k.Key }); j < i && k.Key != "" {
			l.fail(fmt.Sprintf("auth.keys[%d].key", i), "is the same as that of auth.keys[%d]", j)
		}
	}
	if c.Auth.Disabled && len(c.Auth.Keys) > 0 {
		l.warn("auth.disabled", "is true although auth.keys is set; remove one of the two")
	}
}

func (l *loader) checkPair(section, certFile, keyFile string) {
	switch {
	case certFile != "" && keyFile == "":
		l.fail(section+".key_file", "is required with %s.cert_file", section)
	case certFile == "" && keyFile != "":
		l.fail(section+".cert_file", "is required with %s.key_file", section)
	}
}

// CheckAPI applies the rules that bind only a process that serves the API. They
// are not part of Load, since a consumer may share the file.
func (c *Config) CheckAPI() error {
	var problems []error
	if len(c.Auth.Keys) == 0 && !c.Auth.Disabled && !isLoopback(c.HTTP.Addr) {
		problems = append(problems, fmt.Errorf(
			"auth.keys: is required, since other machines can reach http.addr %s; to serve without keys, set "+
				"auth.disabled",
			c.HTTP.Addr))
	}
	_, err := c.HTTP.TLS.Certificate()
	return errors.Join(append(problems, err)...)
}

// Certificate reads the files under http.tls. It gives nil if none is set.
func (s ServerTLS) Certificate() (*tls.Certificate, error) {
	if s.CertFile == "" {
		return nil, nil
	}
	pair, err := loadPair("http.tls", s.CertFile, s.KeyFile)
	if err != nil {
		return nil, err
	}
	return &pair, nil
}

func isLoopback(addr string) bool {
	host, _, _ := net.SplitHostPort(addr)
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}

// TLSConfig reads the files under broker.tls. It gives nil if none is set.
func (b Broker) TLSConfig() (*tls.Config, error) {
	if b.TLS == (BrokerTLS{}) {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if b.TLS.CAFile != "" {
		roots, err := readText(b.TLS.CAFile)
		if err != nil {
			return nil, fmt.Errorf("broker.tls.ca_file: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(roots) {
			return nil, errors.New("broker.tls.ca_file: the file has no certificate in PEM form")
		}
	}
	if b.TLS.CertFile != "" {
		pair, err := loadPair("broker.tls", b.TLS.CertFile, b.TLS.KeyFile)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func loadPair(section, certFile, keyFile string) (tls.Certificate, error) {
	cert, err := readText(certFile)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("%s.cert_file: %w", section, err)
	}
	key, err := readText(keyFile)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("%s.key_file: %w", section, err)
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("%s: %w", section, err)
	}
	return pair, nil
}

// Describe prints the settings in effect, with secrets masked.
func (c *Config) Describe(w io.Writer) {
	for _, s := range c.settings() {
		shown := s.show()
		switch {
		case shown == "":
			shown = " (none)"
		case shown[0] != '\n':
			shown = " " + shown
		}
		_, _ = fmt.Fprintf(w, "%s:%s\n", s.key, shown)
	}
}
