package wire

import (
	"cmp"
	"strings"
	"time"

	"github.com/lapse/lapse/pkg/internal/scalar"
)

// Period reads the two ends of a span of time. Each is a time, a date, a duration
// before now, or empty. A date as the end includes that day.
func (d Decoder) Period(since, until string, now time.Time) (from, to time.Time, err error) {
	from, err = d.moment("since", since, now, 0)
	if err != nil {
		return from, to, err
	}
	to, err = d.moment("until", until, now, 1)
	return from, to, err
}

func (d Decoder) moment(field, text string, now time.Time, daysLater int) (time.Time, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return time.Time{}, nil
	}
	if day, err := time.ParseInLocation(time.DateOnly, text, cmp.Or(d.Zone, time.UTC)); err == nil {
		return day.AddDate(0, 0, daysLater), nil
	}
	if ago, err := scalar.ParseDuration(text); err == nil && ago != scalar.Never {
		return now.Add(-ago.Std()), nil
	}
	return d.Time(field, text)
}
