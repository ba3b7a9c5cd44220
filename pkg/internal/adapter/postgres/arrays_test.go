package postgres

import (
	"math"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"
	"github.com/lib/pq/oid"

	"github.com/lapse/lapse/pkg/internal/dev/testenv"
)

// openForTest has one connection, the fewest that the settings allow, so every statement meets the same session.
func openForTest(t *testing.T, url string) *DB {
	t.Helper()
	db, err := Open(Options{URL: url, MaxConnections: 1, Timeout: 20 * time.Second})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func itself[T any](value T) T { return value }

func TestArraysReachTheServerUnchanged(t *testing.T) {
	t.Parallel()
	db := openForTest(t, testenv.Database(t))
	const id, null = "0198c0de-0000-7000-8000-0000000000ff", "(null)"
	awkward := []string{"", "NULL", `a"b\c`, "{x,y}", " 订单\n"}
	for _, c := range []struct {
		element, show string
		array         *array
		want          []string
	}{
		{"text", "v", stringArray(awkward), awkward},
		{"text", "v", stringArray(nil), nil},
		{"text", "v", textsOrNull([]string{"a", "", "b"}, itself), []string{"a", null, "b"}},
		{
			"json",
			"v",
			blobs(oid.T_json, [][]byte{[]byte(`{"b": "\"", "a":1}`), nil}, itself),
			[]string{`{"b": "\"", "a":1}`, null},
		},
		{
			"bytea",
			"encode(v, 'hex')",
			blobs(oid.T_bytea, [][]byte{{0, 0xff}, {}, nil}, itself),
			[]string{"00ff", "", null},
		},
		{
			"int",
			"v",
			ints([]int{math.MinInt32, -1, 0, math.MaxInt32}, itself),
			[]string{"-2147483648", "-1", "0", "2147483647"},
		},
		{
			"bigint",
			"v",
			idArray([]int64{math.MinInt64, math.MaxInt64}),
			[]string{"-9223372036854775808", "9223372036854775807"},
		},
		{"bool", "v", bools([]bool{true, false}, itself), []string{"true", "false"}},
		{"uuid", "v", uuids([]uuid.UUID{uuid.MustParse(id), uuid.Nil}, itself), []string{id, null}},
		{"timestamptz", "v AT TIME ZONE 'UTC'", times([]time.Time{
			time.Date(2026, 1, 2, 8, 34, 5, 123456000, time.FixedZone("", 19800)), {}, time.Unix(-1, 1000),
			time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC),
		}, itself), []string{"2026-01-02 03:04:05.123456", null, "1969-12-31 23:59:59.000001", "9999-12-31 00:00:00"}},
	} {
		var got []string
		err := db.pool.SelectContext(t.Context(), &got,
			`SELECT coalesce((`+c.show+`)::text, $2) FROM unnest($1::`+c.element+`[]) v`, c.array, null)
		if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
			t.Errorf("%s[]: %v\n%s", c.element, err, diff)
		}
	}
}

func TestStorableTextFitsAColumn(t *testing.T) {
	if got := storable("a\x00b\xffc"); got != "a\uFFFDb\uFFFDc" {
		t.Errorf("got %q", got)
	}
	if got := storable(strings.Repeat("订", 5000)); !utf8.ValidString(got) || len(got) > 2003 {
		t.Errorf("a long text gave %d bytes, valid: %v", len(got), utf8.ValidString(got))
	}
}
