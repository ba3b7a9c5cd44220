package scalar

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"time"
)

var (
	calendarTime = regexp.MustCompile(
		`^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(:\d\d(?:[.,]\d+)?)? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?$`)

	// As milliseconds, 20261225162600 would be in 2612, and 202612251626 in 1976.
	packedTime = regexp.MustCompile(`^(20\d\d)([01]\d)([0-3]\d)([0-2]\d)([0-5]\d)([0-5]\d)?$`)

	firstTime = time.Unix(0, 0)
	afterLast = time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)

	// A smaller number is a duration or a date such as 20260102, sent by mistake.
	// Read as a deadline in the early 1970s it would end an order at once.
	leastEpoch = big.NewRat(1e8, 1)
	// As seconds this is the year 5138; as milliseconds, 1973.
	leastMillis = big.NewRat(1e11, 1)
)

// ParseTime reads RFC 3339 and its common variants, and epoch seconds or
// milliseconds. A time without an offset is read in zone, and refused if zone is
// nil. Whatever is in doubt resolves to the later instant, so that no deadline
// comes early: the result is rounded up to PostgreSQL's microsecond, in UTC.
func ParseTime(text string, zone *time.Location) (time.Time, error) {
	if len(text) > maxValueText {
		return time.Time{}, errors.New("is too long to be a time")
	}
	t, err := parseInstant(strings.TrimSpace(text), zone)
	if err != nil {
		return time.Time{}, fmt.Errorf("%q %w", text, err)
	}
	t = t.Add(time.Microsecond - 1).Truncate(time.Microsecond).UTC()
	if t.Before(firstTime) || !t.Before(afterLast) {
		return time.Time{}, fmt.Errorf("%q %w", text, errTimeRange)
	}
	return t, nil
}

var (
	errTimeForm  = errors.New("is not a time such as 2026-01-02T03:04:05Z, or epoch seconds or milliseconds")
	errTimeRange = errors.New("is outside the years 1970 to 9999")
)

func parseInstant(s string, zone *time.Location) (time.Time, error) {
	if t, err := time.Parse(time.RFC3339, s); err == nil {
		return t, nil
	}
	if m := packedTime.FindStringSubmatch(s); m != nil {
		s = fmt.Sprintf("%s-%s-%sT%s:%s:%s", m[1], m[2], m[3], m[4], m[5], cmp.Or(m[6], "00"))
	} else if n, ok := exact(s); ok {
		return fromEpoch(n)
	}
	m := calendarTime.FindStringSubmatch(strings.ToUpper(s))
	if m == nil {
		return time.Time{}, errTimeForm
	}
	seconds := m[3]
	offset := m[4]
	if seconds == "" {
		seconds = ":00"
	}
	switch digits := strings.ReplaceAll(offset, ":", ""); offset {
	case "", "Z", "UTC":
		offset = "Z"
	default:
		offset = digits[:3] + ":" + (digits + "00")[3:5]
	}
	t, err := time.Parse(time.RFC3339, m[1]+"T"+m[2]+seconds+offset)
	switch {
	case err != nil:
		return time.Time{}, errors.New("is not a date and time that exists")
	case m[4] != "":
		return t, nil
	case zone == nil:
		return time.Time{}, errors.New("has no offset; add one such as Z or +08:00, or set time_zone")
	}
	return inZone(t, zone), nil
}

func fromEpoch(n *big.Rat) (time.Time, error) {
	if n.Cmp(leastEpoch) < 0 {
		return time.Time{}, errors.New("is too small to be epoch seconds")
	}
	scale := int64(1e6)
	if n.Cmp(leastMillis) >= 0 {
		scale = 1e3
	}
	n.Mul(n, big.NewRat(scale, 1))
	if n.Cmp(big.NewRat(afterLast.UnixMicro(), 1)) >= 0 {
		return time.Time{}, errTimeRange
	}
	return time.UnixMicro(ceiling(n)), nil
}

func ceiling(n *big.Rat) int64 {
	whole := new(big.Int).Quo(n.Num(), n.Denom()).Int64()
	if !n.IsInt() {
		whole++
	}
	return whole
}

// inZone finds the last instant at which zone's clocks show wall. If they skip
// it, the offset from before the change gives the later reading. time.Date
// promises neither.
func inZone(wall time.Time, zone *time.Location) time.Time {
	offsetAt := func(t time.Time) time.Duration {
		_, seconds := t.In(zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	after := offsetAt(wall.Add(Day))
	if t := wall.Add(-after); offsetAt(t) == after {
		return t
	}
	return wall.Add(-offsetAt(wall.Add(-Day)))
}

// Writable brings a time past the year 9999, which JSON cannot hold, back to that year's end.
func Writable(t time.Time) time.Time {
	if t.Before(afterLast) {
		return t
	}
	return afterLast.Add(-time.Second)
}
