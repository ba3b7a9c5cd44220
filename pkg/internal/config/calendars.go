package config

import (
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/lapse/lapse/pkg/internal/order/calendar"
)

func (l *loader) calendar(path string, node *yaml.Node) (c calendar.Calendar) {
	if l.entry(path, node, []setting{
		{"name", "", text(&c.Name, checkName)},
		{"time_zone", "", text(&c.TimeZone, nil)},
		{"days", "", texts(&c.Days, nil)},
		{"hours", "", text(&c.Hours, nil)},
		{"holidays", "", texts(&c.Holidays, nil)},
		{"workdays", "", texts(&c.Workdays, nil)},
	}) {
		_, err := c.Compile()
		if e, bad := errors.AsType[*calendar.KeyError](err); bad {
			l.fail(join(path, e.Key), "%s", e.Message)
		}
	}
	return c
}

func showCalendar(c calendar.Calendar) string {
	return fmt.Sprintf("name: %s, time_zone: %s, days: %v, hours: %q, %d holidays, %d workdays",
		c.Name, c.TimeZone, c.Days, c.Hours, len(c.Holidays), len(c.Workdays))
}
