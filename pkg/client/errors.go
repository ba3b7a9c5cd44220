package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
)

// The kinds of failure, for [errors.Is]. All but the last stand for the API's error
// code of the same name.
var (
	ErrInvalid           = errors.New("lapse: invalid")
	ErrUnauthorized      = errors.New("lapse: unauthorized")
	ErrForbidden         = errors.New("lapse: forbidden")
	ErrNotFound          = errors.New("lapse: not found")
	ErrTooLarge          = errors.New("lapse: too large")
	ErrConflict          = errors.New("lapse: conflict")
	ErrInvalidTransition = errors.New("lapse: invalid transition")
	ErrLatePayment       = errors.New("lapse: late payment")
	ErrOutOfStock        = errors.New("lapse: out of stock")
	ErrDriverBusy        = errors.New("lapse: driver busy")
	// ErrUnavailable also covers the network and gateways on the way. The call may or
	// may not have acted.
	ErrUnavailable = errors.New("lapse: unavailable")
	// ErrSignature is a request that a [Verifier] cannot tell came from Lapse just now.
	ErrSignature = errors.New("lapse: bad signature")
)

var kinds = map[string]error{
	"invalid":            ErrInvalid,
	"unauthorized":       ErrUnauthorized,
	"forbidden":          ErrForbidden,
	"not_found":          ErrNotFound,
	"too_large":          ErrTooLarge,
	"conflict":           ErrConflict,
	"invalid_transition": ErrInvalidTransition,
	"late_payment":       ErrLatePayment,
	"out_of_stock":       ErrOutOfStock,
	"driver_busy":        ErrDriverBusy,
	"unavailable":        ErrUnavailable,
}

// Error is a refusal by the API, or by a gateway in front of it.
type Error struct {
	Status      int    `json:"status"` // of HTTP; 0 for a member of a batch
	Code        string `json:"code"`   // empty if the answer was not Lapse's
	Detail      string `json:"detail"`
	Field       string `json:"field"`        // the one at fault, if any
	OrderStatus string `json:"order_status"` // the status that refused the change, if any
}

func (e *Error) Error() string {
	if e.Code == "" {
		return fmt.Sprintf("lapse: HTTP %d: %s", e.Status, e.Detail)
	}
	return "lapse: " + e.Code + ": " + e.Detail
}

// Unwrap gives the kind of failure, such as [ErrOutOfStock], or nil if it has none.
func (e *Error) Unwrap() error {
	switch e.Status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable,
		http.StatusGatewayTimeout:
		return ErrUnavailable
	}
	return kinds[e.Code]
}

func refusal(status int, body []byte) *Error {
	var e Error
	if json.Unmarshal(body, &e) != nil || e.Code == "" {
		e = Error{Detail: fmt.Sprintf("%s %.200q", http.StatusText(status), body)}
	}
	e.Status = status
	return &e
}
