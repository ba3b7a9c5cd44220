package redact

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestASecretIsHiddenFromEveryVerbAndFromJSON(t *testing.T) {
	settings := struct{ Key Secret }{"hush"}
	asJSON, err := json.Marshal(settings)
	if err != nil {
		t.Fatal(err)
	}
	printed := fmt.Sprintf("%v %+v %#v %d %s", settings, settings, settings, settings.Key, asJSON)
	if strings.Contains(printed, "hush") || strings.Count(printed, Placeholder) != 5 {
		t.Errorf("want the placeholder five times, got %s", printed)
	}
}

func TestASigningKeyIsDecodedIfItIsBase64(t *testing.T) {
	keys := map[Secret]string{"whsec_YWJj": "abc", "YWJj": "abc", "not base64": "not base64", "": ""}
	for secret, want := range keys {
		if got := string(secret.SigningKey()); got != want {
			t.Errorf("%q gives the key %q, want %q", secret.Reveal(), got, want)
		}
	}
}
