package messagetest

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/message"
)

// Subscriber is a sink that is ready to send, and the other end of it.
type Subscriber struct {
	Sink message.Sink
	// Proxy stands between the sink and its server.
	Proxy *testenv.Proxy
	// Next waits for the next event that reaches the subscriber.
	Next func(*testing.T) Arrival
	// Break makes the subscriber unable to take events while its server stays up. It is nil if that cannot happen.
	Break func(*testing.T)
	// KeepsHeaders says that an event arrives with its id and its trace.
	KeepsHeaders bool
	// OnBroker says that the server is one of Lapse's own brokers, so that its outage is not the subscriber's fault.
	OnBroker bool
}

// Arrival is what a subscriber gets of an event.
type Arrival struct {
	ID          string
	TraceParent string
	Body        string
}

// TestSink tests a sink. The subtests share the subscriber, and the last one breaks it.
func TestSink(t *testing.T, s Subscriber) {
	t.Run("events arrive whole and in order", s.eventsArriveInOrder)
	t.Run("calls side by side lose nothing", s.concurrentCallsLoseNothing)
	t.Run("nothing counts as delivered in an outage", s.nothingIsDeliveredInAnOutage)
	if s.Break != nil {
		t.Run("a broken subscriber is not an outage", s.brokenSubscriberIsNotAnOutage)
	}
}

func newEvents(label string, count int) []message.Event {
	events := make([]message.Event, count)
	for i := range events {
		id := fmt.Sprintf("%s-%d", label, i)
		events[i] = message.Event{ID: id, Key: "purchase.order.created", Body: fmt.Appendf(nil, `{"id": %q}`, id)}
	}
	return events
}

// deliver sends events, and checks that they are the next to arrive.
func (s Subscriber) deliver(t *testing.T, events []message.Event) {
	t.Helper()
	WantResults(t, s.Sink.Send(t.Context(), events), make([]error, len(events))...)
	for _, event := range events {
		want := Arrival{Body: string(event.Body)}
		if s.KeepsHeaders {
			want.ID = event.ID
			want.TraceParent = event.TraceParent
		}
		got := s.Next(t)
		if got != want {
			t.Fatalf("received %+v, want %+v", got, want)
		}
	}
}

// fail sends events, checks that each of them fails, and returns the results.
func (s Subscriber) fail(t *testing.T) []error {
	t.Helper()
	results := s.Sink.Send(t.Context(), newEvents("lost", 2))
	if len(results) != 2 || results[0] == nil || results[1] == nil {
		t.Fatalf("the results are %v, want two failures", results)
	}
	return results
}

func (s Subscriber) eventsArriveInOrder(t *testing.T) {
	events := newEvents("ordered", 20)
	events[1].TraceParent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	events[2].Body = []byte("not JSON: 订单 \x00\xff")
	s.deliver(t, events)
}

func (s Subscriber) concurrentCallsLoseNothing(t *testing.T) {
	const perCall = 10
	if s.Sink.Concurrency() < 1 {
		t.Fatalf("Concurrency is %d", s.Sink.Concurrency())
	}
	missing := map[string]bool{}
	results := make([][]error, s.Sink.Concurrency())
	var calls sync.WaitGroup
	for i := range results {
		events := newEvents(fmt.Sprint("call", i), perCall)
		for _, event := range events {
			missing[string(event.Body)] = true
		}
		calls.Go(func() { results[i] = s.Sink.Send(t.Context(), events) })
	}
	calls.Wait()
	for _, got := range results {
		WantResults(t, got, make([]error, perCall)...)
	}
	for len(missing) > 0 {
		body := s.Next(t).Body
		if !missing[body] {
			t.Fatalf("received %s, which was not sent or has come already", body)
		}
		delete(missing, body)
	}
}

func (s Subscriber) nothingIsDeliveredInAnOutage(t *testing.T) {
	restore := cutOff(s.Proxy)
	if s.OnBroker {
		Eventually(t, "the sink to say that it is unreachable", func() bool { return s.Sink.Unreachable() != "" })
	}
	for _, err := range s.fail(t) {
		if errors.Is(err, message.ErrUnavailable) != s.OnBroker {
			t.Errorf("the result is %q; it should be ErrUnavailable on a broker, and only there", err)
		}
	}
	restore()
	Eventually(t, "the sink to be reachable", func() bool { return s.Sink.Unreachable() == "" })
	// The sink may still have an idle connection that was cut. The relay tries again, and so does this test.
	probe := newEvents("probe", 1)
	Eventually(t, "a delivery", func() bool { return s.Sink.Send(t.Context(), probe)[0] == nil })
	got := s.Next(t)
	if got.Body != string(probe[0].Body) {
		t.Fatalf("received %s after the outage, want %s", got.Body, probe[0].Body)
	}
	s.deliver(t, newEvents("after", 2))
}

func (s Subscriber) brokenSubscriberIsNotAnOutage(t *testing.T) {
	s.Break(t)
	for _, err := range s.fail(t) {
		if errors.Is(err, message.ErrUnavailable) {
			t.Errorf("the result is %q, so the event would be tried for ever", err)
		}
	}
	if s.Sink.Unreachable() != "" {
		t.Errorf("the sink says %q", s.Sink.Unreachable())
	}
}
