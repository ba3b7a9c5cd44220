package testenv

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

const ladderLevels = 12

// A Namespace is one test's share of a broker: the names under Prefix.
type Namespace struct {
	URL    string
	Prefix string

	extra *suffixes
}

type suffixes struct {
	sync.Mutex
	list []string
}

// Broker returns a namespace on the shared broker, which has no delayed-message plugin.
// It is deleted when the test ends.
func Broker(t testing.TB) Namespace {
	t.Helper()
	n := NewNamespace(required(t, EnvBrokerURL), "test")
	cleanup(t, n.Delete)
	return n
}

// PluginBroker is Broker on the shared broker that has the plugin. It skips the test
// if neither such a broker nor the plugin has been named.
func PluginBroker(t testing.TB) Namespace {
	t.Helper()
	if os.Getenv(EnvPluginBrokerURL) == "" && os.Getenv(EnvPluginDir) == "" {
		t.Skipf("set %s to a folder with the delayed-message plugin to run this test", EnvPluginDir)
	}
	n := NewNamespace(required(t, EnvPluginBrokerURL), "test")
	cleanup(t, n.Delete)
	return n
}

// NewNamespace returns a namespace whose prefix is unique and starts with label.
func NewNamespace(url, label string) Namespace {
	return Namespace{URL: url, Prefix: UniqueName(label + "-"), extra: &suffixes{}}
}

// Name returns "<prefix>.<suffix>". A queue or exchange of that name is deleted with the namespace.
func (n Namespace) Name(suffix string) string {
	n.extra.Lock()
	defer n.extra.Unlock()
	n.extra.list = append(n.extra.list, suffix)
	return n.Prefix + "." + suffix
}

// Delete removes Lapse's queues and exchanges under the prefix, and those named through Name.
func (n Namespace) Delete() error {
	n.extra.Lock()
	both := append([]string{"timers", "upstream", "dead"}, n.extra.list...)
	n.extra.Unlock()
	for level := range ladderLevels {
		both = append(both, "delay."+strconv.Itoa(level))
	}

	conn, err := amqp.Dial(n.URL)
	if err != nil {
		return fmt.Errorf("delete %s.*: %w", n.Prefix, err)
	}
	defer conn.Close()
	ch, err := conn.Channel()
	if err != nil {
		return fmt.Errorf("delete %s.*: %w", n.Prefix, err)
	}
	// Highest level first, so that no queue is left dead-lettering into one that has gone.
	for _, suffix := range slices.Backward(both) {
		if _, err := ch.QueueDelete(n.Prefix+"."+suffix, false, false, false); err != nil {
			return fmt.Errorf("delete queue %s.%s: %w", n.Prefix, suffix, err)
		}
	}
	for _, suffix := range append(both, "events", "delayed", "queues") {
		if err := ch.ExchangeDelete(n.Prefix+"."+suffix, false, false); err != nil {
			return fmt.Errorf("delete exchange %s.%s: %w", n.Prefix, suffix, err)
		}
	}
	return nil
}
