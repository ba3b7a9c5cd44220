package access

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/config"
	"github.com/lapse/lapse/pkg/internal/redact"
)

func TestASessionLastsTwelveHoursAndNoLongerThanItsKey(t *testing.T) {
	guardOf := func(role string, key redact.Secret) *Guard {
		return New(config.Auth{
			Keys: []config.Key{
				{Name: "other", Role: config.RoleOperator, Key: "other-key"}, {Name: "letters", Role: role, Key: key},
			},
		})
	}
	start := time.Unix(1_800_000_000, 0)
	guard := guardOf(config.RoleOperator, "letters-key")
	if _, ok := guard.StartSession("wrong-key", start); ok {
		t.Error("an unknown key started a session")
	}
	token, _ := guard.StartSession("letters-key", start)
	_, signature, _ := strings.Cut(token, ".")
	for name, c := range map[string]struct {
		guard *Guard
		token string
		after time.Duration
		want  Caller
	}{
		"at its last second":    {guard, token, SessionLife - time.Second, Caller{"letters", Operator}},
		"after its end":         {guard, token, SessionLife, Caller{}},
		"with the role lowered": {guardOf(config.RoleViewer, "letters-key"), token, 0, Caller{"letters", Viewer}},
		"with the key replaced": {guardOf(config.RoleOperator, "new-key"), token, 0, Caller{}},
		"with a later end": {
			guard, strconv.FormatInt(start.Add(2*SessionLife).Unix(), 10) + "." + signature, 0, Caller{},
		},
		"the key itself": {guard, "letters-key", 0, Caller{}},
		"nothing":        {guard, "", 0, Caller{}},
	} {
		if got, ok := c.guard.Session(c.token, start.Add(c.after)); got != c.want || ok != (c.want != Caller{}) {
			t.Errorf("%s: got %+v and %v, want %+v", name, got, ok, c.want)
		}
	}
}
