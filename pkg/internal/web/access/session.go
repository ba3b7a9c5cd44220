package access

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"strconv"
	"strings"
	"time"
)

// SessionLife is how long a sign-in to the console lasts.
const SessionLife = 12 * time.Hour

// StartSession trades a key for a token. The token is its own expiry signed with
// the key, so any instance can check it, and it is void once the key is gone.
func (g *Guard) StartSession(presented string, now time.Time) (token string, ok bool) {
	if _, ok := g.Identify(presented); !ok {
		return "", false
	}
	return sessionToken(sha256.Sum256([]byte(presented)), now.Add(SessionLife).Unix()), true
}

// Session finds the owner of a token from StartSession.
func (g *Guard) Session(token string, now time.Time) (caller Caller, ok bool) {
	if g.Open() {
		return g.Identify("")
	}
	number, _, _ := strings.Cut(token, ".")
	expiry, err := strconv.ParseInt(number, 10, 64)
	if err != nil || expiry <= now.Unix() {
		return caller, false
	}
	for _, k := range g.keys {
		if subtle.ConstantTimeCompare([]byte(token), []byte(sessionToken(k.digest, expiry))) == 1 {
			caller = k.caller
			ok = true
		}
	}
	return caller, ok
}

func sessionToken(keyDigest [sha256.Size]byte, expiry int64) string {
	number := strconv.FormatInt(expiry, 10)
	mac := hmac.New(sha256.New, keyDigest[:])
	mac.Write([]byte("lapse console session until " + number))
	return number + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}
