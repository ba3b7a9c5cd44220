package scalar

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	lineEnd     = regexp.MustCompile(`\r\n?|\n`)
	beforeValue = regexp.MustCompile(`^[-\t \x{a0}]*([\w.]+:[\t \x{a0}]*)?`)
)

// Text decodes a file or body: UTF-8, or UTF-16 with its byte order mark.
func Text(file []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	return bytes.TrimLeft(text, "\ufeff"), err
}

// YAML decodes a file as an editor saved it. Each tab in a line's indentation, which
// YAML forbids, becomes two spaces. So that text copied from a web page works, no-break
// spaces before a line's value become plain ones.
func YAML(file []byte) (text []byte, err error) {
	file, err = Text(file)
	if err != nil {
		return nil, err
	}
	for i, line := range lineEnd.Split(string(file), -1) {
		if !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return nil, fmt.Errorf("line %d is not text in UTF-8; save the file as UTF-8", i+1)
		}
		start := beforeValue.FindString(line)
		line = strings.ReplaceAll(start, "\u00a0", " ") + line[len(start):]
		rest := strings.TrimLeft(line, " \t")
		text = append(text, strings.ReplaceAll(line[:len(line)-len(rest)], "\t", "  ")+rest+"\n"...)
	}
	return text[:len(text)-1], nil
}
