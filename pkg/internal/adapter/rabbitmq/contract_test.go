package rabbitmq

import (
	"testing"

	"go.uber.org/zap/zaptest"

	"github.com/lapse/lapse/pkg/internal/dev/messagetest"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/message"
)

func TestCarrierContractOnTheLadder(t *testing.T) {
	t.Parallel()
	messagetest.TestCarrier(t, func(t *testing.T) messagetest.Server {
		ns := testenv.Broker(t)
		server := contractServer(t, ns, ModeLadder)
		server.DeleteWaiting = func() { deleteQueue(t, admin(t, ns.URL), levelName(ns.Prefix, 7)) }
		return server
	})
}

func TestCarrierContractWithThePlugin(t *testing.T) {
	t.Parallel()
	messagetest.TestCarrier(t, func(t *testing.T) messagetest.Server {
		ns := testenv.PluginBroker(t)
		server := contractServer(t, ns, ModePlugin)
		server.DeleteWaiting = func() {
			messagetest.Must(t, admin(t, ns.URL).ExchangeDelete(delayedName(ns.Prefix), false, false))
		}
		return server
	})
}

func contractServer(t *testing.T, ns testenv.Namespace, mode string) messagetest.Server {
	return messagetest.Server{
		URL: ns.URL,
		Open: func(url string, onEmptied func()) message.Link {
			opts := options(ns, mode)
			opts.URLs = []string{url}
			opts.OnEmptied = onEmptied
			return New(opts, zaptest.NewLogger(t))
		},
		DeleteDue:    func() { deleteQueue(t, admin(t, ns.URL), NamesFor(ns.Prefix).Timers) },
		KeepsType:    true,
		Resubscribes: true,
	}
}

func TestSinkContractOfTheEventsExchange(t *testing.T) {
	t.Parallel()
	ns := testenv.Broker(t)
	inbox := ns.Name("inbox")
	subscriber := contractSubscriber(t, ns, inbox, message.Destination{})
	err := admin(t, ns.URL).QueueBind(inbox, "purchase.order.*", NamesFor(ns.Prefix).Events, false, nil)
	messagetest.Must(t, err)
	messagetest.TestSink(t, subscriber)
}

func TestSinkContractOfAQueue(t *testing.T) {
	t.Parallel()
	ns := testenv.Broker(t)
	inbox := ns.Name("inbox")
	subscriber := contractSubscriber(t, ns, inbox, message.Destination{Name: inbox})
	subscriber.Break = func(t *testing.T) { deleteQueue(t, admin(t, ns.URL), inbox) }
	messagetest.TestSink(t, subscriber)
}

// contractSubscriber sends to a destination, and reads the queue named inbox.
func contractSubscriber(
	t *testing.T, ns testenv.Namespace, inbox string, to message.Destination,
) messagetest.Subscriber {
	opts, proxy := proxied(t, ns)
	opts.Queues = []string{inbox}
	link := start(t, opts)
	arrivals, err := admin(t, ns.URL).Consume(inbox, "", true, false, false, false, nil)
	messagetest.Must(t, err)
	return messagetest.Subscriber{
		Sink:  link.Sink(to),
		Proxy: proxy,
		Next: func(t *testing.T) messagetest.Arrival {
			d := messagetest.Next(t, arrivals)
			trace := text(d.Headers["traceparent"])
			return messagetest.Arrival{ID: d.MessageId, TraceParent: trace, Body: string(d.Body)}
		},
		KeepsHeaders: true,
		OnBroker:     true,
	}
}
