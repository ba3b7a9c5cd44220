package relay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/jq"
	"github.com/lapse/lapse/pkg/internal/message"
)

var (
	// errNoBody is the result of an event for which the subscription's program gave nothing.
	errNoBody = errors.New("the body program gave no output, so nothing was sent")
	// errBody starts the result of an event on which that program failed.
	errBody = errors.New("body")
)

// deliver sends rows in one call, and leaves their outcomes to be recorded.
func (s *sender) deliver(ctx context.Context, rows []leasedRow) {
	var events []message.Event
	for _, row := range rows {
		for _, e := range row.Read {
			event := message.Event{ID: e.ID.String(), TraceParent: e.TraceParent, Key: e.Key, Body: e.Body}
			events = append(events, event)
		}
	}
	results := s.send(ctx, events)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.markSending(rows, false)
	for _, row := range rows {
		stopping := ctx.Err() != nil
		s.addOutcome(row, s.decideOutcome(row, results[:len(row.Read)], stopping))
		results = results[len(row.Read):]
	}
}

// send is Sink.Send, with the subscription's program applied to each body.
func (s *sender) send(ctx context.Context, events []message.Event) []error {
	if s.Body == nil {
		return s.Sink.Send(ctx, events)
	}
	results := make([]error, len(events))
	// A program may make bodies much larger, so they are sent whenever enough bytes have gathered.
	var (
		batch   []message.Event
		indexes []int // in events, of each member of batch
		bytes   int
	)
	for i, e := range events {
		e.Body, results[i] = makeBody(s.Body, e.Body)
		if results[i] == nil {
			batch = append(batch, e)
			indexes = append(indexes, i)
			bytes += len(e.Body)
		}
		if len(batch) > 0 && (bytes > maxLeaseBytes || i == len(events)-1) {
			for n, err := range s.Sink.Send(ctx, batch) {
				results[indexes[n]] = err
			}
			batch = nil
			indexes = nil
			bytes = 0
		}
	}
	return results
}

// makeBody runs a program over an event. A string that it gives is sent as it is,
// without quotes, so that a body need not be JSON.
func makeBody(program *jq.Program, event []byte) ([]byte, error) {
	value, err := jq.Parse(event)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errBody, err)
	}
	outputs, err := program.Run(value)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w: %w", errBody, err)
	case len(outputs) == 0:
		return nil, errNoBody
	case len(outputs) > 1:
		return nil, fmt.Errorf("%w: the program gave %d outputs, and an event has one body; put them in an array",
			errBody, len(outputs))
	case outputs[0][0] != '"':
		return outputs[0], nil
	}
	var text string
	err = json.Unmarshal(outputs[0], &text)
	return []byte(text), err
}

// testEventFormat takes the id, the source in JSON, the type and the time.
const testEventFormat = `{"specversion":"1.0","id":"%s","source":%s,"type":"%s","subject":"test","time":"%s",` +
	`"datacontenttype":"application/json",` +
	`"data":{"order":{"id":"test","flow":"test","status":"TEST","version":1},"action":"test","source":"operator"}}`

// sendTestEvent sends the test event that an operator asked for, unless another relay has taken it.
func (s *sender) sendTestEvent(ctx context.Context) error {
	id, err := s.DB.Subscriptions.TakeTest(ctx, s.Name)
	if err != nil || id == uuid.Nil {
		return err
	}
	source, _ := json.Marshal(s.Source) // a string always encodes
	now := s.DB.Now().UTC().Format(time.RFC3339Nano)
	event := message.Event{
		ID:   id.String(),
		Key:  "test." + api.TestEvent,
		Body: fmt.Appendf(nil, testEventFormat, id, source, api.TestEvent, now),
	}
	result := api.SubscriptionTest{Delivered: true, Detail: "the test event was delivered"}
	if err := s.send(ctx, []message.Event{event})[0]; err != nil {
		result = api.SubscriptionTest{Detail: err.Error()}
	}
	return s.DB.Subscriptions.FinishTest(ctx, id, result)
}
