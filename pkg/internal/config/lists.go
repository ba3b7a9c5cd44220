package config

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/redact"
	"github.com/lapse/lapse/pkg/internal/wire"
)

const (
	maxAMQPName = 255
	shortKey    = 16
)

var eventTypes = []string{
	order.EventCreated, order.EventChanged, order.EventCancelled, order.EventReopened,
	order.EventExpiring, order.EventOverdue, order.EventRefundRequired, order.EventRefundWithdrawn,
}

func list[T any](into *[]T, read func(l *loader, key string, node *yaml.Node) T, show func(T) string) codec {
	return codec{
		parseList: func(l *loader, key string, entries []*yaml.Node) {
			*into = nil
			for i, node := range entries {
				*into = append(*into, read(l, fmt.Sprintf("%s[%d]", key, i), resolve(node)))
			}
		},
		show: func() string {
			var lines strings.Builder
			for _, entry := range *into {
				lines.WriteString("\n  - " + show(entry))
			}
			return lines.String()
		},
	}
}

func texts(into *[]string, check func(string) error) codec {
	c := list(into, func(l *loader, key string, node *yaml.Node) string {
		s := l.scalar(key, node)
		if err := text(&s, check).parse(s); err != nil {
			l.fail(key, "%v", err)
		}
		return s
	}, func(s string) string { return s })
	c.commas = true
	return c
}

// entry reads one member of a list, and reports whether it did so cleanly.
func (l *loader) entry(path string, node *yaml.Node, settings []setting) bool {
	before := len(l.problems)
	found := l.flatten(path, node, keysOf(settings))
	for _, s := range settings {
		given := value{node: found[s.key]}
		if given.node == nil {
			given.node = scalarNode(s.fallback)
		}
		l.read(join(path, s.key), s.codec, given, value{node: found[s.key+fileSuffix]})
	}
	return len(l.problems) == before
}

// require takes keys and their values in turn, and reports those that are empty.
func (l *loader) require(path string, pairs ...string) {
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] == "" {
			l.fail(join(path, pair[0]), "is required")
		}
	}
}

// unique reports the members of a list that have the name of an earlier one.
func (l *loader) unique(key string, n int, name func(int) string) {
	first := map[string]int{}
	for i := range n {
		if j, taken := first[name(i)]; taken {
			l.fail(fmt.Sprintf("%s[%d].name", key, i), "%q is also the name of %s[%d]", name(i), key, j)
		} else if name(i) != "" {
			first[name(i)] = i
		}
	}
}

func omitted(into *[]string) codec {
	return texts(into, func(s string) error {
		if !slices.Contains(eventTypes, s) {
			return fmt.Errorf("%q is not an event type; the types are %s", s, strings.Join(eventTypes, ", "))
		}
		return nil
	})
}

func checkEventSource(s string) error {
	if _, err := url.Parse(s); err != nil || len(s) > maxAMQPName || strings.ContainsFunc(s, unicode.IsSpace) {
		return fmt.Errorf("%q is not a URI reference such as /lapse", s)
	}
	return nil
}

func checkName(s string) error {
	if e, ok := errors.AsType[*order.Error](wire.CheckID("name", s)); ok {
		return errors.New(e.Message)
	}
	return nil
}

func checkAMQPName(s string) error {
	if len(s) > maxAMQPName || strings.ContainsFunc(s, unicode.IsControl) {
		return fmt.Errorf("must be at most %d bytes, with no control characters", maxAMQPName)
	}
	return nil
}

func checkQueue(s string) error {
	if strings.HasPrefix(s, "amq.") {
		return errors.New(`the broker keeps names that start with "amq." for itself`)
	}
	return checkAMQPName(s)
}

func (l *loader) apiKey(path string, node *yaml.Node) (k Key) {
	clean := l.entry(path, node, []setting{
		{"name", "", text(&k.Name, checkName)},
		{"role", "", choice(&k.Role, RoleViewer, RoleService, RoleOperator)},
		{"key", "", secret(&k.Key, checkBearer, nil)},
	})
	if !clean {
		return k
	}
	l.require(path, "name", k.Name, "role", k.Role, "key", k.Key.Reveal())
	if k.Key != "" && len(k.Key) < shortKey {
		l.warn(path+".key", "is shorter than %d characters, and so can be guessed", shortKey)
	}
	return k
}

func checkBearer(s string) error {
	if strings.ContainsFunc(s, unicode.IsControl) {
		return errors.New("has a line break or another character that cannot be sent in a header")
	}
	return nil
}

func showKey(k Key) string { return fmt.Sprintf("name: %s, role: %s, key: %s", k.Name, k.Role, k.Key) }

func (l *loader) source(path string, node *yaml.Node) (s wire.Source) {
	clean := l.entry(path, node, []setting{
		{"name", "", text(&s.Name, checkName)},
		{"jq", "", text(&s.JQ, nil)},
		{"signature.header", "", text(&s.Signature.Header, checkHeaderName)},
		{"signature.secret", "", secret((*redact.Secret)(&s.Signature.Secret), checkBearer, nil)},
		{"exchange", "", text(&s.Exchange, checkAMQPName)},
		{"routing_key", "#", text(&s.RoutingKey, checkAMQPName)},
		{"action", "", text(&s.Action, checkName)},
		{"flow", "", text(&s.Flow, checkName)},
		{"fields", "", mapping(&s.Fields, (*loader).scalar)},
	})
	if clean {
		for _, problem := range s.Check() {
			l.fail(join(path, problem.Field), "%s", problem.Message)
		}
	}
	return s
}

// mapping reads names that the user chooses, in the letter case written.
func mapping[T any](into *map[string]T, read func(l *loader, key string, node *yaml.Node) T) codec {
	return codec{parseNode: func(l *loader, key string, node *yaml.Node) {
		if node.Kind != yaml.MappingNode {
			l.fail(key, "must hold keys and values")
			return
		}
		*into = map[string]T{}
		for pair := range slices.Chunk(node.Content, 2) {
			name := pair[0].Value
			if _, twice := (*into)[name]; twice {
				l.fail(join(key, name), "is given twice")
			}
			(*into)[name] = read(l, join(key, name), pair[1])
		}
	}}
}

func showSource(s wire.Source) string {
	var pairs []string
	for target, path := range s.Fields {
		pairs = append(pairs, target+": "+path)
	}
	slices.Sort(pairs)
	route := fmt.Sprintf("exchange: %s, routing_key: %q", s.Exchange, s.RoutingKey)
	mapping := "fields: {" + strings.Join(pairs, ", ") + "}"
	if s.Exchange == "" {
		route = "name: " + s.Name
	}
	if s.JQ != "" {
		mapping = fmt.Sprintf("jq: %.60q", s.JQ)
	}
	return fmt.Sprintf("%s, action: %q, flow: %q, %s", route, s.Action, s.Flow, mapping)
}
