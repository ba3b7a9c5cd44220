package config

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

const minSafeKeyLength = 16

func (l *loader) apiKey(path string, node *yaml.Node) (k Key) {
	clean := l.entry(path, node, []setting{
		{"name", "", text(&k.Name, checkName)},
		{"role", "", choice(&k.Role, RoleViewer, RoleService, RoleOperator)},
		{"key", "", secret(&k.Key, checkHeaderValue, nil)},
	})
	if !clean {
		return k
	}
	l.require(path, "name", k.Name, "role", k.Role, "key", k.Key.Reveal())
	if k.Key != "" && len(k.Key) < minSafeKeyLength {
		l.warn(path+".key", "is shorter than %d characters, and so can be guessed", minSafeKeyLength)
	}
	return k
}

func showKey(k Key) string { return fmt.Sprintf("name: %s, role: %s, key: %s", k.Name, k.Role, k.Key) }
