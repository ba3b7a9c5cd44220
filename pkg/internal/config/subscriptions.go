package config

import (
	"errors"
	"fmt"
	"mime"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/jq"
	"github.com/lapse/lapse/pkg/internal/redact"
	"github.com/lapse/lapse/pkg/internal/wire"
)

// Subscription delivers events to one of a queue, a URL and a Redis stream.
type Subscription struct {
	Name      string
	Events    []string
	Queue     string
	QueueType string
	Stream    string
	URL       Secret
	Secret    Secret
	// RetryFor is 0 where retry.max_attempts rules.
	RetryFor    time.Duration
	Headers     Headers
	Body        string // a jq program
	ContentType string
}

const defaultRetryFor = 3 * 24 * time.Hour

// Header is one that is sent with each call or message.
type Header struct {
	Name  string
	Value Secret
}

// Headers are kept in the order written.
type Headers []Header

// HTTP reveals the headers.
func (hs Headers) HTTP() http.Header {
	all := http.Header{}
	for _, h := range hs {
		all.Add(h.Name, h.Value.Reveal())
	}
	return all
}

// headers reads a list of names and values, or a plain mapping.
func headers(into *Headers) codec {
	return codec{parseNode: func(l *loader, key string, node *yaml.Node) {
		entries := node.Content
		if node.Kind == yaml.MappingNode {
			entries = nil
			for pair := range slices.Chunk(node.Content, 2) {
				entries = append(entries, &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{scalarNode("name"), pair[0], scalarNode("value"), pair[1]}})
			}
		} else if node.Kind != yaml.SequenceNode {
			l.fail(key, "must be a list of names and values")
		}
		for i, entry := range entries {
			path, h := fmt.Sprintf("%s[%d]", key, i), Header{}
			if l.entry(path, entry, []setting{{"name", "", text(&h.Name, checkHeaderName)}, {"value", "", secret(&h.Value, checkBearer, nil)}}) {
				l.require(path, "name", h.Name, "value", h.Value.Reveal())
			}
			*into = append(*into, h)
		}
	}}
}

var headerName = regexp.MustCompile(`^[\w.-]+$`)

func checkHeaderName(s string) error {
	if !headerName.MatchString(s) {
		return errors.New("is not the name of a header, such as Authorization")
	}
	return nil
}

func (l *loader) subscription(path string, node *yaml.Node) (s Subscription) {
	clean := l.entry(path, node, []setting{
		{"name", "", text(&s.Name, checkName)},
		{"events", "#", texts(&s.Events, checkPattern)},
		{"queue", "", text(&s.Queue, checkQueue)},
		{"queue_type", "", choice(&s.QueueType, "classic", "quorum")},
		{"stream", "", text(&s.Stream, checkAMQPName)},
		{"url", "", secret(&s.URL, checkEndpoint, nil)},
		{"secret", "", secret(&s.Secret, redact.CheckSigningSecret, nil)},
		{"retry_for", "", duration(&s.RetryFor)},
		{"headers", "", headers(&s.Headers)},
		{"body", "", text(&s.Body, func(program string) error {
			_, err := jq.Compile(program)
			return err
		})},
		{"content_type", "", text(&s.ContentType, func(value string) error {
			if kind, _, err := mime.ParseMediaType(value); err != nil || !strings.Contains(kind, "/") {
				return fmt.Errorf("%q is not a media type such as application/cloudevents+json", value)
			}
			return nil
		})},
	})
	if !clean {
		return s
	}
	if l.require(path, "name", s.Name); strings.EqualFold(s.Name, api.Exchange) {
		l.fail(path+".name", "%q is reserved for delivery to the events exchange", s.Name)
	}
	switch places := slices.DeleteFunc([]string{s.Queue, s.URL.Reveal(), s.Stream}, func(p string) bool { return p == "" }); {
	case len(places) != 1:
		l.fail(path, "needs exactly one of queue, url and stream")
	case s.URL != "" && s.Secret == "" && len(s.Headers) == 0:
		l.fail(path+".secret", "is required with url, to sign the calls, unless headers carry a key")
	case s.URL == "" && s.Secret != "":
		l.fail(path+".secret", "has no use without url")
	case s.Queue == "" && s.QueueType != "":
		l.fail(path+".queue_type", "has no use without queue")
	case s.Stream != "" && (len(s.Headers) > 0 || s.ContentType != ""):
		l.fail(path+".stream", "has no headers and no content_type")
	}
	if len(s.Events) == 0 {
		l.fail(path+".events", "is empty; leave it out to get every event")
	}
	if slices.Contains(s.Events, "order.#") {
		l.warn(path+".events", `"order.#" matches only a flow named order; "#" matches every event`)
	}
	l.checkVerifiable(path+".secret", s.Secret)
	return s
}

// checkSubscriptions applies the rules that reach past one subscription.
func (l *loader) checkSubscriptions(c *Config, attemptsGiven bool) {
	l.unique("subscriptions", len(c.Subscriptions), func(i int) string { return c.Subscriptions[i].Name })
	for i, s := range c.Subscriptions {
		switch path := fmt.Sprintf("subscriptions[%d]", i); {
		case s.Queue != "" && c.Broker.URL == "":
			l.warn(path+".queue", "is left to a process that has broker.url")
		case s.Stream != "" && c.Redis.URL == "":
			l.warn(path+".stream", "is left to a process that has redis.url")
		}
		if s.RetryFor == 0 && !attemptsGiven {
			c.Subscriptions[i].RetryFor = defaultRetryFor
		}
	}
}

func (l *loader) checkVerifiable(key string, s Secret) {
	if _, err := redact.DecodeSigningKey(s.Reveal()); s != "" && err != nil {
		l.warn(key, "is not base64, so the Standard Webhooks libraries cannot verify with it as it stands; make one with: echo whsec_$(openssl rand -base64 24)")
	}
}

func showSubscription(s Subscription) string {
	switch shown := fmt.Sprintf("name: %s, events: %q, ", s.Name, s.Events); {
	case s.Queue != "":
		return shown + "queue: " + s.Queue
	case s.Stream != "":
		return shown + "stream: " + s.Stream
	default:
		return shown + fmt.Sprintf("url: %s, secret: %s", maskURL(s.URL.Reveal()), s.Secret)
	}
}

// matchesEvent reports whether the pattern matches some event of the flow.
func matchesEvent(pattern, flow string) bool {
	return slices.ContainsFunc(eventTypes, func(t string) bool { return wire.MatchTopic(pattern, flow+"."+t) })
}
func canMatch(pattern string) bool {
	// The flow is the first word that is not "#", or a wildcard stands for it.
	flow, _, _ := strings.Cut(strings.TrimLeft(pattern, "#."), ".")
	return !strings.Contains(strings.TrimPrefix(flow, "*"), "*") && matchesEvent(pattern, flow)
}
func checkPattern(pattern string) error {
	if err := checkAMQPName(pattern); err != nil || canMatch(pattern) {
		return err
	}
	fixes := []string{"*." + pattern, "*.order." + pattern, strings.TrimSuffix(pattern, ".*") + ".#"}
	if i := slices.IndexFunc(fixes, canMatch); i >= 0 {
		return fmt.Errorf("%q matches no event, since a routing key is <flow>.<type>; write %q", pattern, fixes[i])
	}
	return fmt.Errorf("%q matches no event: a routing key is <flow>.<type>, and the types are %s",
		pattern, strings.Join(eventTypes, ", "))
}
