package config

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
)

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
