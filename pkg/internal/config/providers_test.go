package config

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"
)

func providersFile(t *testing.T, entries ...string) string {
	t.Helper()
	return write(t, "payment: {providers: ["+strings.Join(entries, ", ")+"]}")
}

func TestABadProviderIsRefusedByTheNameOfItsField(t *testing.T) {
	const stripe = "name: a, type: stripe, key: sk_1"
	for entry, want := range map[string]string{
		"name: a":                                  "type: is required",
		"type: stripe, key: sk_1":                  "name: is required",
		"name: a, type: hush, key: sk_1":           "type: must be one of stripe, alipay, wechat",
		"name: a, type: stripe":                    "key: is required",
		"name: a, type: stripe, key: pk_hush":      "key: is not a secret or restricted key",
		"name: a, type: stripe, key_file: /hush":   "key_file: cannot read the file",
		"name: a, type: alipay":                    "app_id: is required",
		"name: a, type: alipay, app_id: hush!":     "app_id: is not made of letters and digits",
		"name: a, type: alipay, private_key: hush": "private_key: is not an unencrypted RSA private key",
		"name: a, type: alipay, public_key: hush":  "public_key: is not an RSA public key",
		"name: a, type: wechat":                    "api_key: is required",
		"name: a, type: wechat, api_key: hush":     "api_key: is not an APIv3 key",
		stripe + ", notice_secret: hush":           "notice_secret: is not a signing secret",
		stripe + ", app_id: 1":                     "app_id: has no use with the type stripe",
		stripe + ", expires_by_deadline: yes":      "expires_by_deadline: has no use with the type stripe",
		stripe + ", kay: hush":                     "kay: is not a setting (line 1); did you mean key?",
	} {
		_, _, err := LoadWithoutDatabase(providersFile(t, "{"+entry+"}"), nil)
		got := fmt.Sprint(err)
		if !strings.Contains(got, "payment.providers[0]."+want) || strings.Contains(got, "hush") {
			t.Errorf("%s: got %s, want %s", entry, got, want)
		}
	}
}

func TestAProviderMayHaveTheKeysOfOtherTypesIfTheyAreEmptyOrFalse(t *testing.T) {
	entry := `{name: a, TYPE: " Stripe", key: sk_1, app_id: "", private_key_file: ~, expires_by_deadline: no}`
	contains(t, describe(load(t, providersFile(t, entry), database)), "- name: a, type: stripe, rate: 20\n")
}

func TestAProvidersKeysComeFromFilesAndAreNeverShown(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	private := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	public, err := x509.MarshalPKIXPublicKey(&key.PublicKey)
	if err != nil {
		t.Fatal(err)
	}
	file := providersFile(t,
		fmt.Sprintf("{name: s, type: stripe, key_file: %s, notice_secret: whsec_hush}", write(t, "sk_hush\n")),
		fmt.Sprintf("{name: w, type: wechat, merchant_id: 1, serial: 2, api_key: %s, "+
			"private_key_file: %s, public_key: %s}",
			strings.Repeat("hush", 8), write(t, string(private)), base64.StdEncoding.EncodeToString(public)))

	c, warnings, err := LoadWithoutDatabase(file, nil)
	if err != nil {
		t.Fatal(err)
	}
	contains(t, strings.Join(warnings, "\n"), "payment.providers[1].public_key: is the merchant's own")
	asJSON, err := json.Marshal(c)
	if err != nil {
		t.Fatal(err)
	}
	output := describe(c) + string(asJSON)
	for _, p := range c.Payment.Providers {
		output += fmt.Sprintf("%+v %#v", p.Settings, p.Settings)
	}
	if strings.Contains(output, "hush") || strings.Contains(output, key.D.String()) {
		t.Errorf("a secret is in:\n%s", output)
	}
}
