package money

import (
	"strings"
	"testing"
)

func TestDecimalsAreReadExactly(t *testing.T) {
	for _, c := range []struct {
		text, currency string
		want           int64
	}{
		{"25.90", "USD", 2590}, {"25.9", "usd", 2590}, {" 25.9000 ", "EUR", 2590}, {"25", "USD", 2500},
		{".5", "USD", 50}, {"0.00", "USD", 0}, {"2.59e1", "USD", 2590}, {"1,250.00", "USD", 125000},
		{"1,250", "JPY", 1250}, {"1250.00", "JPY", 1250}, {"1.25", "KWD", 1250}, {"30", "points", 30},
		{"92233720368547758.07", "USD", 1<<63 - 1},
	} {
		if got, err := Parse(c.text, c.currency); got != c.want || err != nil {
			t.Errorf("%q %s: got %d, %v; want %d", c.text, c.currency, got, err, c.want)
		}
	}
}

func TestADecimalIsNeverRoundedOrGuessed(t *testing.T) {
	for _, c := range []struct{ text, currency, want string }{
		{"25.901", "USD", "more decimals than USD"}, {"0.5", "JPY", "more decimals than JPY"},
		{"25,90", "EUR", "such as 25.90"}, {"1,250", "KWD", "such as 2.590"}, {"", "USD", "such as"},
		{".", "USD", "such as"}, {"-1", "USD", "negative"}, {"1.5", "points", "ISO 4217"},
		{"92233720368547758.08", "USD", "too large"},
	} {
		if got, err := Parse(c.text, c.currency); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q %s: got %d, %v; want an error with %q", c.text, c.currency, got, err, c.want)
		}
	}
}

func TestMoneyIsWrittenAsPeopleWriteIt(t *testing.T) {
	for want, total := range map[string]Total{
		"12.50 USD": {"usd", 1250}, "1,250 JPY": {"JPY", 1250}, "1.250 KWD": {"KWD", 1250}, "0.05 EUR": {"EUR", 5},
		"-123,456.00 USD": {"USD", -12345600}, "1,250 points": {"points", 1250}, "1,250": {"", 1250},
	} {
		if got := total.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
