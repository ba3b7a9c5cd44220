// Package provider has what the adapters of payment providers share: their answers,
// a client that keeps to a rate, and RSA keys.
package provider

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/lapse/lapse/pkg/internal/order"
)

// Attempt is a payment that an order's buyer has started.
type Attempt struct {
	order.Payment
	// Number is the reference, or else the merchant's number for the order.
	Number string
	// Replaced says that the buyer has given it up for another.
	Replaced    bool
	Order       *order.View
	TraceParent string
}

// State is how a payment stands at its provider.
type State int

// The states. An answer that is none of them is an error.
const (
	Payable State = iota + 1 // it must be closed before a cancel
	Pending                  // the buyer has acted, and the outcome is not known
	Paid
	Closed
	// Settled is the word of payment.url that the order is paid. Unlike Paid, it
	// does not say that nothing more can be.
	Settled
)

// Finding is a provider's answer.
type Finding struct {
	State State
	// Payment is what was paid.
	Payment *order.Payment
	// Said is the provider's own name for the state.
	Said string
}

// Missing is the finding for a payment that the provider has never heard of. It may
// be under another number, or its page may still be open, so that is a verdict only
// where the settings promise otherwise.
func Missing(said string, expiresByDeadline bool) (Finding, error) {
	if !expiresByDeadline {
		return Finding{}, fmt.Errorf("%s, which is no verdict unless the provider has expires_by_deadline", said)
	}
	return Finding{State: Closed, Said: said}, nil
}

// ErrNotGenuine marks a notice or a reply that is not the provider's, is stale, or is for another merchant.
var ErrNotGenuine = errors.New("it is not genuine")

// NotGenuine gives an ErrNotGenuine with its cause.
func NotGenuine(why string) error { return fmt.Errorf("%w: %s", ErrNotGenuine, why) }

// Fresh refuses what was signed, at a Unix time, more than five minutes from now. That
// is by the machine's clock, since a test clock does not move the provider's.
func Fresh(signedAt string) error {
	seconds, err := strconv.ParseInt(signedAt, 10, 64)
	if err != nil || time.Since(time.Unix(seconds, 0)).Abs() > 5*time.Minute {
		return NotGenuine("it was not signed within five minutes of now")
	}
	return nil
}
