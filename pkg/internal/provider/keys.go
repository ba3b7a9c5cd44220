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

const minKeyBits = 2048

// Keys are the merchant's private RSA key and the provider's public one. They are
// unexported pointers, so that printing or marshalling the settings shows neither.
type Keys struct {
	private *rsa.PrivateKey
	public  *rsa.PublicKey
}

// PrivateField is the setting private_key.
func (k *Keys) PrivateField() Field {
	return Field{Key: "private_key", Required: true, Secret: true, Read: k.readPrivate}
}

// PublicField is the setting public_key.
func (k *Keys) PublicField() Field {
	return Field{Key: "public_key", Required: true, Secret: true, Read: k.readPublic, Warning: k.warnOfOwnPublicKey}
}

// readPrivate takes PKCS #1 or PKCS #8.
func (k *Keys) readPrivate(text string) error {
	der := decodeKey(text)
	key, err := x509.ParsePKCS1PrivateKey(der)
	if err != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(der) // a failure leaves key nil
		key, _ = parsed.(*rsa.PrivateKey)
	}
	if key == nil || key.N.BitLen() < minKeyBits {
		return errors.New("is not an unencrypted RSA private key of 2048 bits or more, in PEM or base64")
	}
	k.private = key
	return nil
}

// readPublic takes a public key, or a certificate.
func (k *Keys) readPublic(text string) error {
	der := decodeKey(text)
	parsed, _ := x509.ParsePKIXPublicKey(der) // a failure leaves parsed nil
	certificate, err := x509.ParseCertificate(der)
	if err == nil {
		parsed = certificate.PublicKey
	}
	key, isRSA := parsed.(*rsa.PublicKey)
	if !isRSA {
		return errors.New("is not an RSA public key or a certificate, in PEM or base64")
	}
	k.public = key
	return nil
}

// decodeKey gives the DER bytes of PEM, or of the bare base64 that Alipay's key tool writes.
func decodeKey(text string) []byte {
	block, _ := pem.Decode([]byte(text))
	if block != nil {
		return block.Bytes
	}
	unspaced := strings.Join(strings.Fields(text), "")
	der, _ := base64.StdEncoding.DecodeString(unspaced) // what is not base64 will not parse as a key
	return der
}

func (k *Keys) warnOfOwnPublicKey() string {
	if k.private == nil || k.public == nil || !k.private.PublicKey.Equal(k.public) {
		return ""
	}
	return "is the merchant's own; replies and notices are verified with the provider's"
}

// Sign gives the merchant's SHA256-with-RSA signature of a text, in base64.
func (k *Keys) Sign(text string) (string, error) {
	digest := sha256.Sum256([]byte(text))
	signature, err := rsa.SignPKCS1v15(nil, k.private, crypto.SHA256, digest[:])
	return base64.StdEncoding.EncodeToString(signature), err
}

// Verify checks the provider's SHA256-with-RSA signature of a text, given in base64.
func (k *Keys) Verify(text, signature string) error {
	digest := sha256.Sum256([]byte(text))
	raw, err := base64.StdEncoding.DecodeString(signature)
	if err != nil || rsa.VerifyPKCS1v15(k.public, crypto.SHA256, digest[:], raw) != nil {
		return NotGenuine("its signature does not verify with public_key")
	}
	return nil
}
