package config

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/wire"
)

const maxAMQPName = 255

func checkName(s string) error {
	if e, ok := errors.AsType[*order.Error](wire.CheckID("name", s)); ok {
		return errors.New(e.Message)
	}
	return nil
}

func checkAMQPName(s string) error {
	if len(s) > maxAMQPName || strings.ContainsFunc(s, unicode.IsControl) {
		return fmt.Errorf("must be at most %d bytes, with no control characters", maxAMQPName)
	}
	return nil
}

func checkQueue(s string) error {
	if strings.HasPrefix(s, "amq.") {
		return errors.New(`the broker keeps names that start with "amq." for itself`)
	}
	return checkAMQPName(s)
}

var prefixForm = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.:-]{0,127}$`)

func checkPrefix(s string) error {
	if !prefixForm.MatchString(s) {
		return fmt.Errorf("%q is not a name of up to 128 letters, digits and _ . : -", s)
	}
	return checkQueue(s + ".")
}
