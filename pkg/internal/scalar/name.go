package scalar

import (
	"regexp"
	"strings"
)

// Fold gives the form in which names of flows, actions and statuses are
// compared: any letter case, and "_" for "-".
func Fold(name string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", "-")
}

var validName = regexp.MustCompile(`^\pL[\pL\pN_-]{0,47}$`)

// IsName reports whether a text can name a flow, a status, an action or a calendar.
func IsName(text string) bool { return validName.MatchString(text) }
