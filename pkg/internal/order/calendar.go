package order

import (
	"fmt"
	"iter"
	"maps"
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

// Check refuses a calendar that cannot be counted in. Its error names the key.
func (c *Calendar) Check() error {
	_, err := c.compile()
	return err
}

func (c *Calendar) compile() (*WorkingTime, error) {
	w := &WorkingTime{close: 24 * 60, exceptions: map[time.Time]bool{}}
	var err error
	switch w.zone, err = time.LoadLocation(strings.TrimSpace(c.TimeZone)); {
	case !validName.MatchString(c.Name) || scalar.Fold(c.Name) == NoCalendar:
		return nil, Invalidf("name", "%q is not a name: a letter, then up to 47 letters, digits, - or _, and not %s", c.Name, NoCalendar)
	case err != nil || c.TimeZone == "" || w.zone == time.Local:
		return nil, Invalidf("time_zone", "%q is not a time zone such as Asia/Shanghai", c.TimeZone)
	case len(c.Holidays)+len(c.Workdays) > maxCalendarDates:
		return nil, Invalidf("holidays", "with workdays, has more than the limit of %d dates", maxCalendarDates)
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
			if short := scalar.Fold(strings.TrimSpace(name)); len(short) >= 3 && strings.HasPrefix(scalar.Fold(day.String()), short) {
				w.days[day], found = true, true
			}
		}
		if !found {
			return Invalidf("days", "%s is not one of mon, tue, wed, thu, fri, sat and sun", quoted(name))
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
		w.open, w.close = n[0]*60+n[1], n[2]*60+n[3]
	}
	if n == nil || w.open >= w.close || w.close > 24*60 {
		return Invalidf("hours", "%s is not a span within one day, such as 09:00-18:00", quoted(text))
	}
	return nil
}

func (w *WorkingTime) readDates(key string, dates []string, worked bool) error {
	for _, text := range dates {
		n := numbersIn(calendarDate, text)
		if n == nil {
			return Invalidf(key, "%s is not a date such as 2026-10-01", quoted(text))
		}
		date := time.Date(n[0], time.Month(n[1]), n[2], 0, 0, 0, 0, time.UTC)
		switch was, listed := w.exceptions[date]; {
		case int(date.Month()) != n[1]:
			return Invalidf(key, "there is no date %s", quoted(text))
		case listed && was != worked:
			return Invalidf(key, "%s is also a holiday", quoted(text))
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
			start, end := w.clock(date, w.open), w.clock(date, w.close)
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
			return earlier(start.Add(d), limit)
		}
		d -= end.Sub(start)
	}
	return limit
}

// WithCalendars adds the calendars that terms may name. It refuses if a policy names another.
func (ps Policies) WithCalendars(all []Calendar) (Policies, error) {
	ps.calendars = make(map[string]*WorkingTime, len(all))
	for _, c := range all {
		w, err := c.compile()
		if err != nil {
			return ps, fmt.Errorf("calendar %s: %v", c.Name, err) //nolint:errorlint // no caller's input is at fault
		}
		ps.calendars[scalar.Fold(c.Name)] = w
	}
	for i := range ps.sorted {
		if err := ps.CheckCalendar(&ps.sorted[i].Terms); err != nil {
			return ps, fmt.Errorf("policy %s: %v", ps.sorted[i].Name, err) //nolint:errorlint // as above
		}
	}
	return ps, nil
}

// CheckCalendar refuses terms that name a calendar which the installation lacks.
func (ps Policies) CheckCalendar(t *Terms) error {
	switch name := t.calendar(); {
	case name == "" || ps.calendars[name] != nil:
		return nil
	case len(ps.calendars) == 0:
		return Invalidf("calendar", "%s is unknown; define it in the setting calendars", quoted(t.Calendar))
	}
	return Invalidf("calendar", "%s is unknown; the calendars are %s", quoted(t.Calendar), strings.Join(slices.Sorted(maps.Keys(ps.calendars)), ", "))
}

// CheckFlows refuses flows that name a calendar which the installation lacks.
func (ps Policies) CheckFlows(flows *Flows) error {
	for _, f := range flows.All() {
		if err := ps.checkCalendars(f); err != nil {
			return err
		}
	}
	return nil
}

func (ps Policies) checkCalendars(f *Flow) error {
	for i := range f.Timeouts {
		if rule := &f.Timeouts[i]; rule.Terms.Calendar != "" {
			if err := ps.CheckCalendar(&rule.Terms); err != nil {
				return fmt.Errorf("%s:%d: %w", f.File, rule.line, err)
			}
		}
	}
	return nil
}
