package cli

import (
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// escape writes as \uXXXX each character that a terminal might act on instead of showing: control characters, and
// format characters such as those that reverse the direction of text. JSON has the same escapes, so it keeps its
// meaning. Characters in keep are left as they are.
func escape(text, keep string) string {
	unsafe := func(r rune) bool {
		return r == utf8.RuneError || !unicode.IsGraphic(r) && !strings.ContainsRune(keep, r)
	}
	if !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if !unsafe(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// oneLine makes a sender's text safe to print, with no way to forge a line or a column.
func oneLine(text string) string { return escape(text, "") }

// safeWriter escapes what is written through it, except line breaks and tabs. A write must not end in the middle
// of a character.
type safeWriter struct{ io.Writer }

func (w safeWriter) Write(p []byte) (int, error) {
	if _, err := io.WriteString(w.Writer, escape(string(p), "\n\t")); err != nil {
		return 0, err
	}
	return len(p), nil
}
