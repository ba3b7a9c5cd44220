package relay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/jq"
	"github.com/lapse/lapse/pkg/internal/message"
)

// The outcomes that are counted.
const (
	delivered = "delivered"
	skipped   = "skipped"
	failed    = "failed"
	dead      = "dead"
)

var (
	// errNoBody is the result of an event for which the subscription's program gave nothing.
	errNoBody = errors.New("the body program gave no output, so nothing was sent")
	errBody   = errors.New("body")
)

// deliver sends parcels in one call, and leaves their outcomes to be settled.
func (c *courier) deliver(ctx context.Context, load []parcel) {
	var events []message.Event
	for _, p := range load {
		for _, e := range p.Read {
			events = append(events, message.Event{ID: e.ID.String(), TraceParent: e.TraceParent, Key: e.Key, Body: e.Body})
		}
	}
	results := c.send(ctx, events)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.markSending(load, false)
	for _, p := range load {
		c.finish(p, c.judge(p, results[:len(p.Read)], ctx.Err() != nil))
		results = results[len(p.Read):]
	}
}

// send is Sink.Send, with the subscription's program applied to each body.
func (c *courier) send(ctx context.Context, events []message.Event) []error {
	if c.Body == nil {
		return c.Sink.Send(ctx, events)
	}
	var (
		results = make([]error, len(events))
		made    []message.Event
		places  []int
		bytes   int
	)
	for i, e := range events {
		if e.Body, results[i] = makeBody(c.Body, e.Body); results[i] == nil {
			made, places, bytes = append(made, e), append(places, i), bytes+len(e.Body)
		}
		if len(made) > 0 && (bytes > readBytes || i == len(events)-1) {
			for n, err := range c.Sink.Send(ctx, made) {
				results[places[n]] = err
			}
			made, places, bytes = nil, nil, 0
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
		return nil, fmt.Errorf("%w: the program gave %d outputs, and an event has one body; put them in an array", errBody, len(outputs))
	case outputs[0][0] != '"':
		return outputs[0], nil
	}
	var text string
	err = json.Unmarshal(outputs[0], &text)
	return []byte(text), err
}

// sendTest sends the test event that an operator asked for, unless another relay does.
func (c *courier) sendTest(ctx context.Context) error {
	id, err := c.DB.Subscriptions.TakeTest(ctx, c.Name)
	if err != nil || id == uuid.Nil {
		return err
	}
	source, _ := json.Marshal(c.Source) // a string always encodes
	body := fmt.Appendf(nil, `{"specversion":"1.0","id":"%s","source":%s,"type":"%s","subject":"test","time":"%s","datacontenttype":"application/json",`+
		`"data":{"order":{"id":"test","flow":"test","status":"TEST","version":1},"action":"test","source":"operator"}}`,
		id, source, api.TestEvent, c.DB.Now().UTC().Format(time.RFC3339Nano))
	result := api.SubscriptionTest{Delivered: true, Detail: "the test event was delivered"}
	if err := c.send(ctx, []message.Event{{ID: id.String(), Key: "test." + api.TestEvent, Body: body}})[0]; err != nil {
		result = api.SubscriptionTest{Detail: err.Error()}
	}
	return c.DB.Subscriptions.FinishTest(ctx, id, result)
}

// handBack returns a parcel to the outbox untried.
func (c *courier) handBack(p parcel) {
	c.finish(p, postgres.Outcome{ParcelID: p.ID, Again: untried(c.Route, p.Leased, 0)})
}
