package rabbitmq

import (
	"crypto/tls"
	"fmt"
	"regexp"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"
)

// The values of Options.DelayMode. Status.Mode is never ModeAuto.
const (
	ModeAuto   = "auto"
	ModePlugin = "plugin"
	ModeLadder = "ladder"
)

// Options says which broker to use and what to declare on it.
type Options struct {
	// URLs are tried in turn.
	URLs []string
	// Prefix starts the name of each of Lapse's exchanges and queues.
	Prefix string
	// DelayMode is ModeAuto, ModePlugin or ModeLadder.
	DelayMode string
	// TLS, if set, is used for amqps URLs.
	TLS *tls.Config
	// Name labels the connections in the broker's tools.
	Name string
	// Queues are subscribers' queues. At each connect a missing one is declared durable, with no arguments.
	Queues []string
	// QuorumQueues are those of Queues that are declared as quorum queues.
	QuorumQueues []string
	// Bindings feed the upstream queue from exchanges that belong to others, and that are never declared here.
	Bindings []Binding
	// OnEmptied is called after something that stores delayed messages was found missing and has been declared.
	// It must not block, and may be called from several goroutines.
	OnEmptied func()
}

// Binding names an existing exchange and the routing key to take from it.
type Binding struct {
	Exchange   string
	RoutingKey string
}

// nextURL finds the comma between two URLs. A comma in a password does not match.
var nextURL = regexp.MustCompile(`(?i)\s*,\s*(amqps?://)`)

// SplitURLs splits a list of URLs that has commas between them.
func SplitURLs(list string) []string {
	list = strings.Trim(list, ", \t\n")
	if list == "" {
		return nil
	}
	return strings.Split(nextURL.ReplaceAllString(list, "\n$1"), "\n")
}

// CheckURLs says what is wrong with a list of URLs. The error never repeats a URL.
func CheckURLs(list string) error {
	for i, url := range SplitURLs(list) {
		uri, err := amqp.ParseURI(url)
		wellFormed := err == nil && strings.Contains(url, "://")
		if !wellFormed || strings.Contains(uri.Host, ",") || strings.Contains(url, "#") {
			return fmt.Errorf("entry %d is not a URL such as amqp://user:password@host:5672/vhost", i+1)
		}
	}
	return nil
}
