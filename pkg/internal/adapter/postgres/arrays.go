package postgres

import (
	"database/sql/driver"
	"encoding/binary"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/lib/pq/oid"
)

// array builds one column of a batch in PostgreSQL's binary array format.
// pq.Array writes the text format, in which every quote of a JSON value must be
// escaped here and unescaped there.
type array struct {
	buf []byte
	n   uint32
}

const arrayHeader = 20

// pgEpoch is 2000-01-01 in Unix microseconds.
const pgEpoch = 946684800 * 1e6

func newArray(element oid.Oid, rows, bytesEach int) *array {
	buf := make([]byte, arrayHeader, arrayHeader+rows*(4+bytesEach))
	// One dimension, may hold NULLs, its type, its length (set last), first index 1.
	for i, word := range [...]uint32{1, 1, uint32(element), 0, 1} {
		binary.BigEndian.PutUint32(buf[4*i:], word)
	}
	return &array{buf: buf}
}

func (a *array) Value() (driver.Value, error) {
	binary.BigEndian.PutUint32(a.buf[12:], a.n)
	return a.buf, nil
}

func (a *array) element(length int) {
	a.n++
	a.buf = binary.BigEndian.AppendUint32(a.buf, uint32(length))
}

func (a *array) null() { a.element(-1) }

func (a *array) bytes(b []byte) {
	a.element(len(b))
	a.buf = append(a.buf, b...)
}

func (a *array) int64(n int64) {
	a.element(8)
	a.buf = binary.BigEndian.AppendUint64(a.buf, uint64(n))
}

func column[T any](element oid.Oid, bytesEach int, rows []T, add func(*array, T)) *array {
	a := newArray(element, len(rows), bytesEach)
	for _, row := range rows {
		add(a, row)
	}
	return a
}

func texts[T any](rows []T, get func(T) string) *array {
	return column(oid.T_text, 16, rows, func(a *array, row T) { a.bytes([]byte(get(row))) })
}

func stringArray(values []string) *array { return texts(values, func(s string) string { return s }) }

// textsOrNull writes NULL for "".
func textsOrNull[T any](rows []T, get func(T) string) *array {
	return column(oid.T_text, 16, rows, func(a *array, row T) {
		if s := get(row); s == "" {
			a.null()
		} else {
			a.bytes([]byte(s))
		}
	})
}

// blobs writes text, json or bytea from bytes, and NULL for nil.
func blobs[T any](element oid.Oid, rows []T, get func(T) []byte) *array {
	size := 0
	for _, row := range rows {
		size += len(get(row))
	}
	return column(element, size/max(len(rows), 1)+1, rows, func(a *array, row T) {
		if b := get(row); b == nil {
			a.null()
		} else {
			a.bytes(b)
		}
	})
}

func ints[T any](rows []T, get func(T) int) *array {
	return column(oid.T_int4, 4, rows, func(a *array, row T) {
		a.element(4)
		a.buf = binary.BigEndian.AppendUint32(a.buf, uint32(get(row)))
	})
}

func bigints[T any](rows []T, get func(T) int64) *array {
	return column(oid.T_int8, 8, rows, func(a *array, row T) { a.int64(get(row)) })
}

func bigintsOrNull[T any](rows []T, get func(T) *int64) any {
	return column(oid.T_int8, 8, rows, func(a *array, row T) {
		if n := get(row); n == nil {
			a.null()
		} else {
			a.int64(*n)
		}
	})
}

func idArray(ids []int64) *array { return bigints(ids, func(id int64) int64 { return id }) }

func bools[T any](rows []T, get func(T) bool) *array {
	return column(oid.T_bool, 1, rows, func(a *array, row T) {
		value := [1]byte{}
		if get(row) {
			value[0] = 1
		}
		a.bytes(value[:])
	})
}

// times writes NULL for the zero time.
func times[T any](rows []T, get func(T) time.Time) *array {
	return column(oid.T_timestamptz, 8, rows, func(a *array, row T) {
		if t := get(row); t.IsZero() {
			a.null()
		} else {
			a.int64(t.UnixMicro() - pgEpoch)
		}
	})
}

// uuids writes NULL for the zero UUID.
func uuids[T any](rows []T, get func(T) uuid.UUID) *array {
	return column(oid.T_uuid, 16, rows, func(a *array, row T) {
		if id := get(row); id == uuid.Nil {
			a.null()
		} else {
			a.bytes(id[:])
		}
	})
}

// storable makes text from outside fit a text column, which refuses NUL and
// broken UTF-8.
func storable(text string) string {
	const limit = 2000
	text = text[:min(len(text), limit)]
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}
