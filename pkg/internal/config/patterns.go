package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lapse/lapse/pkg/internal/wire"
)

// checkPattern refuses a subscription's pattern that no event can match, and suggests one that can.
func checkPattern(pattern string) error {
	if err := checkAMQPName(pattern); err != nil {
		return err
	}
	if canMatch(pattern) {
		return nil
	}
	for _, fix := range []string{"*." + pattern, "*.order." + pattern, strings.TrimSuffix(pattern, ".*") + ".#"} {
		if canMatch(fix) {
			return fmt.Errorf("%q matches no event, since a routing key is <flow>.<type>; write %q", pattern, fix)
		}
	}
	return fmt.Errorf("%q matches no event: a routing key is <flow>.<type>, and the types are %s",
		pattern, strings.Join(eventTypes, ", "))
}

// canMatch reports whether the pattern matches some event of some flow.
func canMatch(pattern string) bool {
	// The pattern's first word that is not "#" is taken for the flow's name. It may be a lone "*".
	flow, _, _ := strings.Cut(strings.TrimLeft(pattern, "#."), ".")
	if strings.Contains(strings.TrimPrefix(flow, "*"), "*") {
		return false
	}
	return slices.ContainsFunc(eventTypes, func(t string) bool { return wire.MatchTopic(pattern, flow+"."+t) })
}
