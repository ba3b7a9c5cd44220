package config

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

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

// entry reads one member of a list, and reports whether it had no problems.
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

// checkUniqueNames reports the members of a list that have the name of an earlier one.
func (l *loader) checkUniqueNames(key string, n int, name func(int) string) {
	first := map[string]int{}
	for i := range n {
		if j, taken := first[name(i)]; taken {
			l.fail(fmt.Sprintf("%s[%d].name", key, i), "%q is also the name of %s[%d]", name(i), key, j)
		} else if name(i) != "" {
			first[name(i)] = i
		}
	}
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
