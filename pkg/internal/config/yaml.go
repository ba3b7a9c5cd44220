package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parseYAML gives nil for a text with no content.
func parseYAML(text []byte) (*yaml.Node, error) {
	var root *yaml.Node
	for dec := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := dec.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil && bytes.HasPrefix(bytes.TrimSpace(text), []byte("```")):
			return nil, errors.New("not valid YAML: remove the Markdown fences (```) around it")
		case err != nil && strings.Contains(err.Error(), "anchor"):
			// The parser's errors about anchors are its only ones that quote the text, which may be a secret.
			return nil, errors.New("not valid YAML: put quotes around a value that starts with * or &")
		case err != nil:
			return nil, fmt.Errorf("not valid YAML: %s", strings.TrimPrefix(err.Error(), "yaml: "))
		case len(document.Content) == 0 || isEmpty(document.Content[0]):
		case root != nil:
			return nil, fmt.Errorf("line %d: a second YAML document would be ignored", document.Line)
		default:
			root = document.Content[0]
		}
	}
}

func scalarNode(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

func resolve(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isEmpty(node *yaml.Node) bool {
	return node == nil || node.Tag == "!!null" && node.Anchor == "" ||
		node.Tag == "!!str" && node.Kind == yaml.ScalarNode && strings.TrimSpace(node.Value) == ""
}

// scalar gives a value's text as written, so a key of 0123 or 1e3 stays itself.
func (l *loader) scalar(key string, node *yaml.Node) string {
	node = resolve(node)
	switch {
	case node.Kind != yaml.ScalarNode:
		l.fail(key, "must be a single value")
	case !strings.HasPrefix(node.Tag, "!!") || node.Tag == "!!null" && node.Anchor != "":
		l.fail(key, "needs quotes, since it starts with ! or &")
	case isEmpty(node):
		l.fail(key, "must not be empty")
	default:
		return strings.TrimSpace(node.Value)
	}
	return ""
}

// flatten gives the values under a mapping by dotted key, and reports the keys
// that are not among the known ones. path is where the mapping stands.
func (l *loader) flatten(path string, node *yaml.Node, known []string) map[string]*yaml.Node {
	found := map[string]*yaml.Node{}
	var walk func(section string, node *yaml.Node)
	walk = func(section string, node *yaml.Node) {
		if isEmpty(node) {
			return
		}
		if node.Kind != yaml.MappingNode {
			l.fail(cmp.Or(join(path, section), "the file"), "must hold keys and values")
			return
		}
		for pair := range slices.Chunk(node.Content, 2) {
			key := join(section, strings.ToLower(pair[0].Value))
			isSection := slices.ContainsFunc(known, func(k string) bool { return strings.HasPrefix(k, key+".") })
			switch {
			case found[key] != nil:
				l.fail(join(path, key), "is given twice")
			case slices.Contains(known, key):
				found[key] = resolve(pair[1])
			case isSection && key != section:
				walk(key, resolve(pair[1]))
			default:
				l.reportUnknownKey(path, section, pair[0], known)
			}
		}
	}
	walk("", resolve(node))
	maps.DeleteFunc(found, func(_ string, node *yaml.Node) bool { return isEmpty(node) })
	return found
}

func join(path, key string) string {
	if path == "" || key == "" {
		return path + key
	}
	return path + "." + key
}

// keyForm is the part of an unknown key that is safe to repeat. In "key:s3cret",
// with its space forgotten, YAML takes the secret as part of the key.
var keyForm = regexp.MustCompile(`^[\w.-]{0,64}`)

func (l *loader) reportUnknownKey(path, section string, name *yaml.Node, known []string) {
	key := join(section, cmp.Or(keyForm.FindString(name.Value), "?"))
	var candidates []string
	for _, k := range known {
		// Compare only as many parts as were written, so that a misspelt section is compared with sections.
		parts := strings.Split(k, ".")
		candidates = append(candidates, strings.Join(parts[:min(len(parts), strings.Count(key, ".")+1)], "."))
	}
	hint := suggest(strings.ToLower(key), candidates)
	if path != "" && hint == "" {
		hint = "; the keys are " + strings.Join(known, ", ")
		if strings.HasPrefix(path, "auth.") {
			// The name is hidden, since it is an API key if someone wrote {s3cret: viewer}.
			key = "?"
		}
	}
	l.fail(join(path, key), "is not a setting (line %d)%s", name.Line, hint)
}

// suggest gives a "did you mean" hint if a known name is within two edits of name, and otherwise "".
func suggest(name string, known []string) string {
	best := ""
	least := 3
	for _, k := range known {
		if d := editDistance(name, k); d < least {
			best = k
			least = d
		}
	}
	switch {
	case best == "":
		return ""
	case least == 0:
		return "; is a space missing after the colon?"
	}
	return "; did you mean " + best + "?"
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
