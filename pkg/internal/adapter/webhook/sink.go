package webhook

import (
	"context"
	"maps"
	"net/http"
	"time"

	"github.com/lapse/lapse/pkg/internal/message"
)

// SinkOptions says where and how a subscription's events are posted.
type SinkOptions struct {
	URL string
	// Key signs the requests. With none, they go unsigned.
	Key []byte
	// Header is sent with every request, in place of Lapse's own of the same name.
	Header http.Header
	// ContentType, if set, replaces application/json.
	ContentType string
	// Timeout is the longest that one request takes.
	Timeout     time.Duration
	Concurrency int
}

// sink posts each event in a request of its own.
type sink struct {
	endpoint    *Endpoint
	concurrency int
}

// NewSink makes the message.Sink of a subscription that has a URL.
func NewSink(opts SinkOptions) (message.Sink, error) {
	endpoint, err := New(opts.URL, opts.Key, opts.Timeout, opts.Concurrency)
	if err != nil {
		return nil, err
	}
	endpoint.Header = http.Header{}
	maps.Copy(endpoint.Header, opts.Header)
	if opts.ContentType != "" {
		endpoint.Header.Set("Content-Type", opts.ContentType)
	}
	return sink{endpoint: endpoint, concurrency: opts.Concurrency}, nil
}

func (s sink) Concurrency() int { return s.concurrency }

// Unreachable is always "": only a call tells whether an endpoint is there.
func (sink) Unreachable() string { return "" }

// Send posts events one after another, and gives a result for each.
func (s sink) Send(ctx context.Context, events []message.Event) []error {
	results := make([]error, len(events))
	for i, event := range events {
		_, err := s.endpoint.Post(ctx, Message{ID: event.ID, TraceParent: event.TraceParent, Body: event.Body})
		if err != nil {
			results[i] = s.endpoint.inPlainWords(err)
		}
	}
	return results
}
