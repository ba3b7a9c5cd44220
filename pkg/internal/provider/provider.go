// Package provider has what the adapters of payment providers share: their answers,
// a client that keeps to a rate, and RSA keys.
package provider

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/order/ledger"
)

// Provider is a party that knows whether a payment has been made.
type Provider interface {
	// Query fails unless it can tell. No answer is never "unpaid".
	Query(context.Context, Attempt) (Finding, error)
	// Close makes a payment that Query found Payable unpayable.
	Close(context.Context, Attempt) error
	// Resting reports whether it has asked not to be called just now.
	Resting() bool
}

// Attempt is a payment that an order's buyer has started.
type Attempt struct {
	ledger.Payment
	// Number is the reference, or else the merchant's number for the order.
	Number string
	// GivenUp says that the buyer has gone on to another, or that the order is paid or cancelled.
	GivenUp     bool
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
	// NotFound is a payment that the provider has never heard of. It may be under another
	// number, or its page may not have been opened yet.
	NotFound
	// NotFoundAndExpiring is NotFound where the settings promise that every page expires
	// by its order's deadline.
	NotFoundAndExpiring
)

// Finding is a provider's answer.
type Finding struct {
	State State
	// Payment is what was paid.
	Payment *ledger.Payment
	ledger.Report
	// Said is the provider's own name for the state.
	Said string
}

// Missing is the finding for a payment that the provider has never heard of.
func Missing(said string, expiresByDeadline bool) Finding {
	if expiresByDeadline {
		return Finding{State: NotFoundAndExpiring, Said: said}
	}
	return Finding{State: NotFound, Said: "no verdict: " + said + ", and the provider does not have expires_by_deadline"}
}

// Notice is what a finding in a provider's webhook tells: nil, unless it is of a payment.
func (f Finding) Notice(id string) *ledger.Notice {
	if f.State != Paid {
		return nil
	}
	return &ledger.Notice{ID: id, Payment: *f.Payment, Report: f.Report}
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
