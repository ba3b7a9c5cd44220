package config

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/lapse/lapse/pkg/internal/order"
)

var eventTypes = []string{
	order.EventCreated, order.EventChanged, order.EventCancelled, order.EventReopened,
	order.EventExpiring, order.EventOverdue, order.EventRefundRequired, order.EventRefundWithdrawn,
}

func eventTypeList(into *[]string) codec {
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
