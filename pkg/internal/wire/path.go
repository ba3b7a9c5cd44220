package wire

import (
	"bytes"
	"strconv"
	"strings"
)

var brackets = strings.NewReplacer("[", ".", "]", "")

// find gives the value at a dotted path, or nil. It reads no further than it
// must, so it also serves for a body that breaks off later.
func find(body []byte, path string) []byte {
	switch {
	case path == ".":
		return body
	case path == "":
		return nil
	case strings.Contains(path, "["):
		path = strings.TrimPrefix(brackets.Replace(path), ".")
	}
	r := open(body, syntaxOnly...)
	defer r.close()
	for path != "" {
		var found bool
		path, found = r.descend(path)
		if !found {
			return nil
		}
	}
	value, _ := r.raw()
	return value
}

// descend moves to the member that begins the path, and gives the rest of the
// path. A key may itself contain dots.
func (r *reader) descend(path string) (rest string, found bool) {
	kind := r.kind()
	if kind != '{' && kind != '[' || r.step() != nil {
		return "", false
	}
	for i := 0; r.kind() != '}' && r.kind() != ']'; i++ {
		var key []byte
		if kind == '[' {
			key = strconv.AppendInt(nil, int64(i), 10)
		} else if quoted, err := r.raw(); err == nil {
			key, _ = unquote(quoted)
		} else {
			break
		}
		if string(key) == path {
			return "", true
		}
		nested := r.kind() == '{' || r.kind() == '['
		if nested && len(key) < len(path) && path[len(key)] == '.' && bytes.HasPrefix([]byte(path), key) {
			return path[len(key)+1:], true
		}
		if r.dec.SkipValue() != nil {
			break
		}
	}
	return "", false
}
