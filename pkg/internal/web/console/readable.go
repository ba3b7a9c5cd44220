package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxShown = 64 << 10

// readable writes a message for a person. JSON is indented, and characters that would be invisible or would
// reorder the text around them are escaped.
func readable(message []byte) string {
	var indented bytes.Buffer
	// Indenting multiplies the size of what is deeply nested.
	if len(message) <= maxShown && bytes.Count(message, []byte("["))+bytes.Count(message, []byte("{")) <= 1000 &&
		json.Indent(&indented, message, "", "  ") == nil {
		message = indented.Bytes()
	}
	var text strings.Builder
	for len(message) > 0 && text.Len() < maxShown {
		r, size := utf8.DecodeRune(message)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&text, `\x%02x`, message[0])
		case r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)):
			fmt.Fprintf(&text, `\u%04x`, r)
		default:
			text.WriteRune(r)
		}
		message = message[size:]
	}
	if len(message) > 0 {
		text.WriteString("\n… and " + counted(len(message), "more byte"))
	}
	return text.String()
}
