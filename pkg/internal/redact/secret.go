// Package redact keeps passwords and keys out of logs, errors and printed settings.
package redact

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"
)

// Placeholder is printed in place of a secret.
const Placeholder = "[redacted]"

const signingPrefix = "whsec_"

// Secret is text that prints, marshals and logs as Placeholder, or as "" when it is empty.
type Secret string

// Reveal gives the text itself.
func (s Secret) Reveal() string { return string(s) }

func (s Secret) String() string {
	if s == "" {
		return ""
	}
	return Placeholder
}

// Format hides the text from every verb, %#v and %d included.
func (s Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, s.String()) }

// MarshalText hides the text from JSON, YAML and loggers.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// SigningKey gives the key with which a Standard Webhooks library that was handed
// the same text verifies: base64 is decoded, with or without "whsec_". Other
// text is used as it stands.
func (s Secret) SigningKey() []byte {
	key, err := DecodeSigningKey(string(s))
	if err != nil {
		return []byte(s)
	}
	return key
}

// CheckSigningSecret refuses text that starts with "whsec_" and does not go on in base64.
func CheckSigningSecret(text string) error {
	if !strings.HasPrefix(text, signingPrefix) {
		return nil
	}
	_, err := DecodeSigningKey(text)
	return err
}

// DecodeSigningKey reads base64, with or without "whsec_" before it.
func DecodeSigningKey(text string) ([]byte, error) {
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(text, signingPrefix))
	if err != nil || len(key) == 0 {
		return nil, errors.New("starts with " + signingPrefix + ", so the rest must be padded base64")
	}
	return key, nil
}
