package order

import (
	"errors"
	"fmt"
)

// Code is a stable name for a refusal.
type Code string

// The codes that callers see.
const (
	Invalid           Code = "invalid"
	NotFound          Code = "not_found"
	TooLarge          Code = "too_large"
	Unavailable       Code = "unavailable"
	Conflict          Code = "conflict"
	InvalidTransition Code = "invalid_transition"
	LatePayment       Code = "late_payment"
	OutOfStock        Code = "out_of_stock"
	DriverBusy        Code = "driver_busy"
	// Malformed is input that is not JSON at all. HTTP reports it as Invalid.
	Malformed Code = "malformed"
	// UnknownAction is an action that the order's flow lacks. HTTP reports it as
	// Invalid.
	UnknownAction Code = "unknown_action"
	// Internal is a failure that is not the caller's doing.
	Internal Code = "internal"
)

// Error is a refusal that the caller can act on.
type Error struct {
	Code        Code   `json:"code"`
	Field       string `json:"field,omitempty"`
	Message     string `json:"message"`
	OrderStatus string `json:"order_status,omitempty"`
}

func (e *Error) Error() string {
	if e.Field == "" {
		return e.Message
	}
	return e.Field + ": " + e.Message
}

// Errorf makes a refusal.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Invalidf makes a refusal that names a field.
func Invalidf(field, format string, args ...any) *Error {
	return &Error{Code: Invalid, Field: field, Message: fmt.Sprintf(format, args...)}
}

// CodeOf gives the code of a refusal, and Internal for any other error.
func CodeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return Internal
}

func (o *Order) refuse(code Code, format string, args ...any) *Error {
	e := Errorf(code, format, args...)
	e.OrderStatus = o.Status
	return e
}

// FieldIfVersion is the Field of the conflict that a stale Input.IfVersion causes.
const FieldIfVersion = "if_version"

func (o *Order) changedSince(version int) *Error {
	e := o.refuse(Conflict, "the order has version %d, not %d, and is now %s", o.Version, version, o.Status)
	e.Field = FieldIfVersion
	return e
}
