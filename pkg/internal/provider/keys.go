package provider

import (
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"strings"
)

// der takes PEM, or the bare base64 that Alipay's key tool gives.
func der(text string) []byte {
	if block, _ := pem.Decode([]byte(text)); block != nil {
		return block.Bytes
	}
	bare, _ := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), "")) // what is not base64 is no key either
	return bare
}

// PrivateKey reads PKCS #8 or PKCS #1. Its error has nothing of the text.
func PrivateKey(text string) (*rsa.PrivateKey, error) {
	key, err := x509.ParsePKCS1PrivateKey(der(text))
	if err != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(der(text))
		key, _ = parsed.(*rsa.PrivateKey)
	}
	if key == nil || key.N.BitLen() < 2048 {
		return nil, errors.New("is not an unencrypted RSA private key of 2048 bits or more, in PEM or base64")
	}
	return key, nil
}

// PublicKey reads a public key, or a certificate.
func PublicKey(text string) (*rsa.PublicKey, error) {
	parsed, _ := x509.ParsePKIXPublicKey(der(text))
	if certificate, err := x509.ParseCertificate(der(text)); err == nil {
		parsed = certificate.PublicKey
	}
	if key, ok := parsed.(*rsa.PublicKey); ok {
		return key, nil
	}
	return nil, errors.New("is not an RSA public key or a certificate, in PEM or base64")
}

// Keys are the merchant's private key and the provider's public one.
type Keys struct {
	Private *rsa.PrivateKey
	Public  *rsa.PublicKey
}

// Sign gives SHA256-with-RSA, in base64.
func (k Keys) Sign(text string) (string, error) {
	digest := sha256.Sum256([]byte(text))
	signature, err := rsa.SignPKCS1v15(nil, k.Private, crypto.SHA256, digest[:])
	return base64.StdEncoding.EncodeToString(signature), err
}

// Verify checks such a signature of the provider's.
func (k Keys) Verify(text, signature string) error {
	digest := sha256.Sum256([]byte(text))
	raw, err := base64.StdEncoding.DecodeString(signature)
	if err != nil || rsa.VerifyPKCS1v15(k.Public, crypto.SHA256, digest[:], raw) != nil {
		return NotGenuine("its signature does not verify with public_key")
	}
	return nil
}
