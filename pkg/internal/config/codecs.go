package config

import (
	"errors"
	"fmt"
	"math"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/lapse/lapse/pkg/internal/scalar"
)

// codec reads a value into a field, and shows the field. Exactly one of parse,
// parseList and parseNode is set.
type codec struct {
	parse     func(text string) error
	parseList func(l *loader, key string, entries []*yaml.Node)
	parseNode func(l *loader, key string, node *yaml.Node)
	show      func() string
	// secret values may also come from the file named by key + "_file".
	secret bool
	// commas lets a YAML list stand for comma-separated text, and the reverse.
	commas bool
}

func text(into *string, check func(string) error) codec {
	return codec{
		parse: func(s string) error {
			*into = s
			if check == nil {
				return nil
			}
			return check(s)
		},
		show: func() string { return *into },
	}
}

// mustMatch makes a check against a regular expression. Its error does not repeat the value.
func mustMatch(pattern, what string) func(string) error {
	form := regexp.MustCompile(pattern)
	return func(s string) error {
		if !form.MatchString(s) {
			return errors.New("is not " + what)
		}
		return nil
	}
}

// choice reads one of a fixed set of words. Its error does not repeat the value, which may be an API key that was
// written in its role's place.
func choice(into *string, choices ...string) codec {
	return text(into, func(s string) error {
		*into = strings.ToLower(s)
		if !slices.Contains(choices, *into) {
			return fmt.Errorf("must be one of %s", strings.Join(choices, ", "))
		}
		return nil
	})
}

func boolean(into *bool) codec {
	return codec{
		parse: func(s string) error {
			switch strings.ToLower(s) {
			case "true", "yes", "on", "1":
				*into = true
			case "false", "no", "off", "0":
				*into = false
			default:
				return fmt.Errorf("%q is not true or false", s)
			}
			return nil
		},
		show: func() string { return strconv.FormatBool(*into) },
	}
}

func count(into *int, most int64) codec {
	return codec{
		parse: func(s string) error {
			n, err := scalar.ParseWhole(s)
			if err == nil && (n < 1 || n > most) {
				return fmt.Errorf("%d is not between 1 and %d", n, most)
			}
			*into = int(n)
			return err
		},
		show: func() string { return strconv.Itoa(*into) },
	}
}

// specialValues says whether a setting also takes zero or "never".
type specialValues int

const (
	orZero specialValues = 1 << iota
	orNever
)

func rate(into *float64, also specialValues) codec {
	return codec{
		parse: func(s string) error {
			if strings.EqualFold(s, "none") {
				s = "0"
			}
			n, err := strconv.ParseFloat(strings.TrimSuffix(s, "/s"), 64)
			switch {
			case err != nil || math.IsNaN(n) || n < 0 || n > 1e9:
				return fmt.Errorf("%q is not a number for each second, such as 50 or 0.5", s)
			case n == 0 && also&orZero == 0:
				return errors.New("must be more than zero")
			}
			*into = n
			return nil
		},
		show: func() string { return strconv.FormatFloat(*into, 'f', -1, 64) },
	}
}

func duration(into *time.Duration) codec { return durationOr(into, 0) }

// durationOr reads a duration that may also be one of the special values.
func durationOr[D time.Duration | scalar.Duration](into *D, also specialValues) codec {
	return codec{
		parse: func(s string) error {
			d, err := scalar.ParseDuration(s)
			switch {
			case err != nil:
				return err
			case d == 0 && also&orZero == 0:
				return errors.New("must be longer than zero")
			case d == scalar.Never && also&orNever == 0:
				return errors.New("cannot be never")
			case d != 0 && d.Std() < time.Millisecond:
				return errors.New("must be at least 1ms")
			}
			*into = D(d)
			return nil
		},
		show: func() string { return scalar.Duration(*into).String() },
	}
}

func zone(into **time.Location) codec {
	return codec{
		parse: func(s string) (err error) {
			*into, err = time.LoadLocation(s)
			if err == nil && s != "Local" {
				return nil
			}
			if t, err := time.Parse("-07:00", s); err == nil {
				_, offset := t.Zone()
				*into = time.FixedZone(s, offset)
				return nil
			}
			// "Local" would let two machines read one event as two instants.
			return fmt.Errorf("%q is not a zone such as Asia/Shanghai, UTC or +08:00", s)
		},
		show: func() string {
			if *into == nil {
				return ""
			}
			return (*into).String()
		},
	}
}

func addrOrOff(into *string) codec {
	return codec{
		parse: func(s string) error {
			// Tools that write YAML 1.1 turn off into false.
			if strings.EqualFold(s, "off") || s == "false" {
				return nil
			}
			*into = s
			return checkAddr(s)
		},
		show: func() string {
			if *into == "" {
				return "off"
			}
			return *into
		},
	}
}

func checkAddr(s string) error {
	_, port, err := net.SplitHostPort(s)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return fmt.Errorf("%q is not an address such as 127.0.0.1:8080 or :8080", s)
	}
	return nil
}
