package scalar

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
	"unicode/utf16"
	"unicode/utf8"
)

func wantError(t *testing.T, text string, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("%q: got error %v, want one with %q", text, err, cause)
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90s": 90 * time.Second, "1h30m": 90 * time.Minute, "10d": 10 * Day, "PT30M": 30 * time.Minute,
		"1.5H\t": 90 * time.Minute, "P1DT2H": 26 * time.Hour, "0s": 0, "Never": Never.Std(),
		"3653d": MaxDuration, "0.1ns": 1,
	} {
		if got, err := ParseDuration(text); err != nil || got.Std() != want {
			t.Errorf("%q: got %v, %v, want %v", text, got, err, want)
		}
	}
	for text, cause := range map[string]string{
		"1800": "no unit", "0": "no unit", "-5m": "negative", "": "not a duration", "m": "not a duration",
		"P1M": "not a duration", "PT": "not a duration", "3654d": "10 years", "99999999999999999999s": "10 years",
	} {
		_, err := ParseDuration(text)
		wantError(t, text, err, cause)
	}
}

func TestWholeNumbers(t *testing.T) {
	for text, want := range map[string]int64{
		"2590.0":                2590,
		"2.59e3":                2590,
		"010\t":                 10,
		"9223372036854775807.0": 1<<63 - 1,
	} {
		if got, err := ParseWhole(text); err != nil || got != want {
			t.Errorf("%q: got %v, %v, want %v", text, got, err, want)
		}
	}
	for text, cause := range map[string]string{
		"25.9":   "fraction",
		"1e19":   "too large",
		"0x10":   "not a whole",
		"1e9999": "not a whole",
	} {
		_, err := ParseWhole(text)
		wantError(t, text, err, cause)
	}
}

func TestTimes(t *testing.T) {
	for _, c := range []struct{ text, zone, want string }{
		{"2026-01-02T08:34:05+05:30", "", "2026-01-02T03:04:05Z"},
		{"2026-01-02 11:04:05 +0800", "", "2026-01-02T03:04:05Z"},
		{"2026-01-02 11:04:05+08", "America/New_York", "2026-01-02T03:04:05Z"},
		{"2026-01-02t03:04z", "", "2026-01-02T03:04:00Z"},
		{"1767323045", "", "2026-01-02T03:04:05Z"},
		{"1767323045123", "", "2026-01-02T03:04:05.123Z"},
		{"1767323045.0000001", "", "2026-01-02T03:04:05.000001Z"},
		{"2026-01-02T03:04:05.999999001Z", "", "2026-01-02T03:04:06Z"},
		{"2026-01-02 11:04:05", "Asia/Shanghai", "2026-01-02T03:04:05Z"},
		// Repeated and skipped hours, on both sides of Greenwich.
		{"2026-11-01 01:30:00", "America/New_York", "2026-11-01T06:30:00Z"},
		{"2026-03-08 02:30:00", "America/New_York", "2026-03-08T07:30:00Z"},
		{"2026-10-25 02:30:00", "Europe/Berlin", "2026-10-25T01:30:00Z"},
		{"2026-03-29 02:30:00", "Europe/Berlin", "2026-03-29T01:30:00Z"},
		{"2026-03-29 01:30:00", "Europe/Berlin", "2026-03-29T00:30:00Z"},
	} {
		var zone *time.Location
		if c.zone != "" {
			zone, _ = time.LoadLocation(c.zone)
		}
		if got, err := ParseTime(c.text, zone); err != nil || got.Format(time.RFC3339Nano) != c.want {
			t.Errorf("%q in %q: got %v, %v, want %s", c.text, c.zone, got, err, c.want)
		}
	}
	for text, cause := range map[string]string{
		"2026-01-02 03:04:05": "no offset", "2026-02-30T00:00:00Z": "exists", "2026-01-02": "not a time",
		"1800": "too small", "20260102": "too small", "1767323045123456": "9999", "0001-01-01T00:00:00Z": "1970",
		"9999-12-31T23:59:59.9999999Z": "9999",
	} {
		_, err := ParseTime(text, nil)
		wantError(t, text, err, cause)
	}
}

func TestTextAsEditorsSaveIt(t *testing.T) {
	const saved, want = "\ufeffa:\r\n\tb: \"上海\t🚕\"\r\n", "a:\n  b: \"上海\t🚕\"\n"
	files := [][]byte{[]byte(saved), nil, nil}
	for _, unit := range utf16.Encode([]rune(saved)) {
		files[1] = binary.LittleEndian.AppendUint16(files[1], unit)
		files[2] = binary.BigEndian.AppendUint16(files[2], unit)
	}
	for _, file := range files {
		if got, err := YAML(file); err != nil || string(got) != want {
			t.Errorf("%q: got %q, %v", file, got, err)
		}
	}
	for file, cause := range map[string]string{"a\ncaf\xe9": "line 2", "a\x00": "line 1"} {
		_, err := YAML([]byte(file))
		wantError(t, file, err, cause)
	}
}

func FuzzValuesSurviveBeingWrittenBack(f *testing.F) {
	for _, seed := range []string{
		"1h30m", "3653d", "PT0.5S", "2026-01-02 03:04:05.1234567+08", "2026-11-01 01:30", "1.7e9", "\xff\xfea\x00",
	} {
		f.Add(seed)
	}
	zone, _ := time.LoadLocation("America/New_York")
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := ParseDuration(text); err == nil {
			if back, err := ParseDuration(d.String()); err != nil || back != d || d < 0 {
				t.Errorf("duration %v came back as %v, %v", d, back, err)
			}
		}
		if at, err := ParseTime(text, zone); err == nil {
			if back, err := ParseTime(at.Format(time.RFC3339Nano), nil); err != nil || !back.Equal(at) {
				t.Errorf("time %v came back as %v, %v", at, back, err)
			}
		}
		if plain, err := YAML([]byte(text)); err == nil && (!utf8.Valid(plain) || bytes.ContainsAny(plain, "\x00\r")) {
			t.Errorf("text %q is not plain", plain)
		}
	})
}
