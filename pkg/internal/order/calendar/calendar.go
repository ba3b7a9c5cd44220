// Package calendar counts working time.
package calendar

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lapse/lapse/pkg/internal/scalar"
)

// Calendar says when work is done. Its JSON is a stored format.
type Calendar struct {
	Name     string   `json:"name"`
	TimeZone string   `json:"time_zone"`
	Days     []string `json:"days,omitempty"`  // by default, Monday to Friday
	Hours    string   `json:"hours,omitempty"` // by default, the whole day
	Holidays []string `json:"holidays,omitempty"`
	Workdays []string `json:"workdays,omitempty"` // worked whatever their day of the week
}

// WorkingTime is a calendar that is ready to count in.
type WorkingTime struct {
	zone        *time.Location
	days        [7]bool
	open, close int                // minutes into the day
	exceptions  map[time.Time]bool // by date in UTC, whether it is worked
}

// maxCalendarDates is far more than ten years of holidays.
const maxCalendarDates = 5000

var (
	workingHours = regexp.MustCompile(`^(\d{1,2})(?:[:：]([0-5]\d))? *[-–~] *(\d{1,2})(?:[:：]([0-5]\d))?$`)
	// A YAML parser may have turned a date into its midnight.
	calendarDate = regexp.MustCompile(`^(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})(?:[T ]00:00:00(?:Z| \+0000 UTC)?)?$`)
)

// None, as a calendar's name, sets aside the one that would be inherited.
const None = "none"

// KeyError is a key of a calendar that has a wrong value.
type KeyError struct{ Key, Message string }

func (e *KeyError) Error() string { return e.Key + ": " + e.Message }

func invalid(key, format string, args ...any) error {
	return &KeyError{Key: key, Message: fmt.Sprintf(format, args...)}
}

// Compile makes a calendar ready to count in. It fails with a *KeyError.
func (c *Calendar) Compile() (*WorkingTime, error) {
	w := &WorkingTime{close: 24 * 60, exceptions: map[time.Time]bool{}}
	var err error
	w.zone, err = time.LoadLocation(strings.TrimSpace(c.TimeZone))
	switch {
	case !scalar.IsName(c.Name) || scalar.Fold(c.Name) == None:
		return nil, invalid("name",
			"%q is not a name: a letter, then up to 47 letters, digits, - or _, and not %s", c.Name, None)
	case err != nil || c.TimeZone == "" || w.zone == time.Local:
		return nil, invalid("time_zone", "%q is not a time zone such as Asia/Shanghai", c.TimeZone)
	case len(c.Holidays)+len(c.Workdays) > maxCalendarDates:
		return nil, invalid("holidays", "with workdays, has more than the limit of %d dates", maxCalendarDates)
	}
	for _, read := range []func() error{
		func() error { return w.readDays(c.Days) },
		func() error { return w.readHours(c.Hours) },
		func() error { return w.readDates("holidays", c.Holidays, false) },
		func() error { return w.readDates("workdays", c.Workdays, true) },
	} {
		if err := read(); err != nil {
			return nil, err
		}
	}
	return w, nil
}

func (w *WorkingTime) readDays(names []string) error {
	if len(names) == 0 {
		names = []string{"mon", "tue", "wed", "thu", "fri"}
	}
	for _, name := range names {
		found := false
		for day := time.Sunday; day <= time.Saturday; day++ {
			short := scalar.Fold(strings.TrimSpace(name))
			if len(short) >= 3 && strings.HasPrefix(scalar.Fold(day.String()), short) {
				w.days[day] = true
				found = true
			}
		}
		if !found {
			return invalid("days", "%.64q is not one of mon, tue, wed, thu, fri, sat and sun", name)
		}
	}
	return nil
}

func (w *WorkingTime) readHours(text string) error {
	if text == "" {
		return nil
	}
	n := numbersIn(workingHours, text)
	if n != nil {
		w.open = n[0]*60 + n[1]
		w.close = n[2]*60 + n[3]
	}
	if n == nil || w.open >= w.close || w.close > 24*60 {
		return invalid("hours", "%.64q is not a span within one day, such as 09:00-18:00", text)
	}
	return nil
}

func (w *WorkingTime) readDates(key string, dates []string, worked bool) error {
	for _, text := range dates {
		n := numbersIn(calendarDate, text)
		if n == nil {
			return invalid(key, "%.64q is not a date such as 2026-10-01", text)
		}
		date := time.Date(n[0], time.Month(n[1]), n[2], 0, 0, 0, 0, time.UTC)
		switch was, listed := w.exceptions[date]; {
		case int(date.Month()) != n[1]:
			return invalid(key, "there is no date %.64q", text)
		case listed && was != worked:
			return invalid(key, "%.64q is also a holiday", text)
		}
		w.exceptions[date] = worked
	}
	return nil
}

// numbersIn gives a pattern's groups as numbers, with 0 for one that is empty, or nil.
func numbersIn(pattern *regexp.Regexp, text string) (numbers []int) {
	if groups := pattern.FindStringSubmatch(strings.TrimSpace(text)); groups != nil {
		for _, group := range groups[1:] {
			n, _ := strconv.Atoi(group)
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// Spans gives the start and end of each day's work, from a moment on, without end.
func (w *WorkingTime) Spans(from time.Time) iter.Seq2[time.Time, time.Time] {
	return func(yield func(start, end time.Time) bool) {
		year, month, day := from.In(w.zone).Date()
		for date := time.Date(year, month, day, 0, 0, 0, 0, time.UTC); ; date = date.AddDate(0, 0, 1) {
			if worked, listed := w.exceptions[date]; !worked && (listed || !w.days[date.Weekday()]) {
				continue
			}
			start := w.clock(date, w.open)
			end := w.clock(date, w.close)
			if start.Before(from) {
				start = from
			}
			if end.After(start) && !yield(start, end) {
				return
			}
		}
	}
}

// clock is when the wall clock shows a time of day. For one that a change of the
// clocks skips, it is the moment of the change.
func (w *WorkingTime) clock(date time.Time, minutes int) time.Time {
	wanted := date.Add(time.Duration(minutes) * time.Minute)
	t := time.Date(date.Year(), date.Month(), date.Day(), 0, minutes, 0, 0, w.zone)
	_, offset := t.Zone()
	began, ends := t.ZoneBounds()
	switch shown := t.Add(time.Duration(offset) * time.Second); shown.Compare(wanted) {
	case -1:
		t = ends
	case 1:
		t = began
	}
	return t.UTC()
}

// Add gives the moment by which so much working time has passed, or ten years on.
func (w *WorkingTime) Add(from time.Time, d time.Duration) time.Time {
	limit := from.Add(scalar.MaxDuration)
	for start, end := range w.Spans(from) {
		if d <= end.Sub(start) || end.After(limit) {
			return slices.MinFunc([]time.Time{start.Add(d), limit}, time.Time.Compare)
		}
		d -= end.Sub(start)
	}
	return limit
}
