package upstream

import (
	"time"

	"github.com/lapse/lapse/pkg/internal/message"
)

// A marker is a message with the database's time that Lapse sends itself through
// the upstream queue. When all that the consumer got before it has committed, that
// time becomes the watermark.
//
// Brokers deliver by priority, so a marker could overtake events that wait in the
// queue. It is therefore sent only when none is waiting, and its header says so.
const (
	markerType    = "lapse.marker.v1"
	drainedHeader = "lapse-drained"
)

func newMarker(at time.Time) message.Outgoing {
	return message.Outgoing{
		Type: markerType, ContentType: "text/plain", Headers: map[string]string{drainedHeader: "true"},
		Body: at.AppendFormat(nil, time.RFC3339Nano),
	}
}

// readMarker gives the time that a marker vouches for, or zero if it vouches for
// none. since is when this consumer got its first message: an older marker may have
// been sent while another consumer had events, which have since come back to the queue.
func readMarker(d message.Delivery, since time.Time) (at time.Time, isMarker bool) {
	if d.Type != markerType {
		return time.Time{}, false
	}
	at, err := time.Parse(time.RFC3339Nano, string(d.Body))
	if err != nil || d.Header(drainedHeader) == "" || !at.After(since) {
		return time.Time{}, err == nil
	}
	return at, true
}
