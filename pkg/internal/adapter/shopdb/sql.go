package shopdb

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// read is SQL for a column's value as text. An Instant is read as epoch seconds, so
// that no session's zone matters, and binary as hex.
func (db *DB) read(c *Column) string {
	switch c.Kind {
	case Instant:
		return db.either("concat(unix_timestamp("+c.sql+"))", "extract(epoch FROM "+c.sql+")::text")
	case Binary:
		return db.either("lower(hex("+c.sql+"))", "encode("+c.sql+", 'hex')")
	case Boolean:
		return db.either("concat("+c.sql+" + 0)", c.sql+"::int::text")
	}
	return db.either("concat("+c.sql+")", c.sql+"::text")
}

// Literal turns a value from the settings into the text that read gives for it.
func (c *Column) Literal(v string) string {
	if n, ok := map[string]string{"true": "1", "false": "0"}[strings.ToLower(v)]; ok && (c.Kind == Boolean || c.Kind == Integer) {
		return n
	}
	return v
}

// statement gathers a statement's parameters.
type statement struct {
	*DB
	args []any
}

// bind is SQL for a value in the form that read gives, with its column's type. MySQL
// would compare a long number that came as text as a float.
func (s *statement) bind(c *Column, v *string) string {
	s.args = append(s.args, v)
	mark := s.either("?", "$"+strconv.Itoa(len(s.args)))
	switch {
	case c.Kind == Instant:
		return s.either("from_unixtime(CAST(? AS DECIMAL(20, 6)))", "to_timestamp("+mark+")")
	case c.Kind == Binary:
		return s.either("unhex(?)", "decode("+mark+", 'hex')")
	case !s.mysql:
		return mark + "::" + c.Type
	case c.Kind == Decimal:
		return "CAST(? AS DECIMAL(65, 20))"
	case c.Kind == Integer || c.Kind == Boolean:
		if n, err := strconv.ParseInt(text(v), 10, 64); err == nil {
			s.args[len(s.args)-1] = n
		} else if n, err := strconv.ParseUint(text(v), 10, 64); err == nil {
			s.args[len(s.args)-1] = n
		}
	}
	return mark
}

func (s *statement) in(c *Column, values []string) string {
	marks := make([]string, len(values))
	for i := range values {
		marks[i] = s.bind(c, &values[i])
	}
	return c.sql + " IN (" + strings.Join(marks, ", ") + ")"
}

// moment is a time in the form that read gives for a column. like is a value of the
// row's that shows whether its epochs are in seconds or milliseconds.
func (c *Column) moment(at time.Time, zone *time.Location, like string) string {
	switch {
	case c.Kind == Instant:
		return fmt.Sprintf("%d.%06d", at.Unix(), at.Nanosecond()/1000)
	case c.Kind == WallTime:
		return at.In(zone).Format("2006-01-02 15:04:05.000000")
	case c.Kind == Text:
		return at.In(cmp.Or(zone, time.UTC)).Format(time.DateTime)
	case len(like) == 13 && c.Kind == Integer && strings.HasPrefix(c.Type, "bigint"):
		return strconv.FormatInt(at.UnixMilli(), 10)
	}
	return strconv.FormatInt(at.Unix(), 10)
}
