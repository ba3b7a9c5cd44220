package upstream

import (
	"time"

	"github.com/lapse/lapse/pkg/internal/message"
)

// A marker is a message with the database's time that Lapse sends itself through
// the upstream queue. When all that the consumer got before it has committed, that
// time becomes the watermark.
//
// A marker has no priority. RabbitMQ may deliver it ahead of events of a low priority that wait
// in the queue. It is therefore sent only when no event is waiting, and its header says so.
const (
	markerType    = "lapse.marker.v1"
	drainedHeader = "lapse-drained"
)

func newMarker(at time.Time) message.Outgoing {
	return message.Outgoing{
		Type:        markerType,
		ContentType: "text/plain",
		Headers:     map[string]string{drainedHeader: "true"},
		Body:        at.AppendFormat(nil, time.RFC3339Nano),
	}
}

// readMarker reports whether a message is a marker, and gives its time. The time is zero if the marker
// cannot be trusted.
//
// activeSince is when this consumer got its first message. An older marker may have been sent while
// another consumer had unacked events, which have since come back to the queue.
func readMarker(d message.Delivery, activeSince time.Time) (at time.Time, isMarker bool) {
	if d.Type != markerType {
		return time.Time{}, false
	}
	at, err := time.Parse(time.RFC3339Nano, string(d.Body))
	if err != nil {
		return time.Time{}, false
	}
	if d.Header(drainedHeader) == "" || !at.After(activeSince) {
		return time.Time{}, true
	}
	return at, true
}
