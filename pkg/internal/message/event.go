package message

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Event is an event on its way to a subscriber.
type Event struct {
	ID          string
	TraceParent string
	// Key is its routing key: the flow, a dot and the type.
	Key  string
	Body []byte
}

// EventType gives the type that a routing key ends with.
func EventType(key string) string {
	_, name, _ := strings.Cut(key, ".")
	return name
}

// ErrGone means that the subscriber will never take the event.
var ErrGone = errors.New("the endpoint answered 410 Gone")

// LaterError is a subscriber's request to be sent nothing for a while.
type LaterError struct {
	Cause error
	Wait  time.Duration
}

func (e *LaterError) Error() string {
	return e.Cause.Error() + ", and asked for a wait of " + e.Wait.Round(time.Second).String()
}

// longestWait bounds a Retry-After, so that one wrong header cannot outlast the retries.
const longestWait = 24 * time.Hour

// RetryAfter reads the Retry-After header, in seconds or as a date. It gives 0 or less for none.
func RetryAfter(h http.Header) time.Duration {
	after := h.Get("Retry-After")
	seconds, err := strconv.ParseFloat(after, 64)
	if err == nil {
		return time.Duration(min(seconds, longestWait.Seconds()) * float64(time.Second))
	}
	date, err := http.ParseTime(after)
	if err == nil {
		return min(time.Until(date), longestWait)
	}
	return 0
}
