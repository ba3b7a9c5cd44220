package postgres

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/lib/pq"
	"github.com/lib/pq/pqerror"
)

// Fault says what an error from this package calls for.
type Fault int

// The faults.
const (
	// Outage is no fault of the data: wait, and use no attempt.
	Outage Fault = iota
	// Race is a loss to another transaction: decide again.
	Race
	// Busy is a row that someone else keeps locked: go on without it.
	Busy
	// BadData is a row that cannot be read or written: split it off.
	BadData
)

// ErrBadData marks an error as the fault of one row.
var ErrBadData = errors.New("bad data")

var errGuardMiss = errors.New("an order changed after it was read")

// Classify sorts an error. Only what is known to be the data's fault is BadData.
// All else is an Outage, which loses nothing and makes no dead letter: a database
// that refuses connections says 55000, and a hosted pooler XX000.
func Classify(err error) Fault {
	e := pq.As(err)
	switch {
	case errors.Is(err, errGuardMiss):
		return Race
	case errors.Is(err, ErrBadData):
		return BadData
	case e == nil || serverGone(err):
		return Outage
	case e.Code == pqerror.LockNotAvailable:
		return Busy
	case e.Code == pqerror.UniqueViolation || e.Code.Class() == "40":
		return Race
	// A value, a constraint, a limit or a trigger.
	case slices.Contains([]pqerror.Class{"09", "21", "22", "23", "27", "2F", "44", "54", "P0"}, e.Code.Class()):
		return BadData
	}
	return Outage
}

func serverGone(err error) bool {
	e := pq.As(err)
	return e == nil || e.Code.Class() == "08" || e.Code == pqerror.ReadOnlySQLTransaction
}

// NotMigrated reports whether an error comes from a missing table or column.
func NotMigrated(err error) bool {
	return pq.As(err, pqerror.UndefinedTable, pqerror.UndefinedColumn) != nil
}

// Transient reports whether waiting may mend an error. It will not if the server has refused the
// sign-in, the database's name or a statement.
func Transient(err error) bool {
	e := pq.As(err)
	if e == nil {
		return !badTLS(err)
	}
	return serverGone(err) || Classify(err) == Race || Classify(err) == Busy ||
		slices.Contains([]pqerror.Class{"53", "55", "57", "XX"}, e.Code.Class())
}

// badTLS covers verify-full, verify-ca, a certificate file that cannot be read
// and a server without TLS, each of which lib/pq reports in its own way.
func badTLS(err error) bool {
	return errors.As(err, new(*tls.CertificateVerificationError)) || errors.As(err, new(x509.UnknownAuthorityError)) ||
		errors.As(err, new(x509.CertificateInvalidError)) || errors.As(err, new(*fs.PathError)) ||
		errors.Is(err, pq.ErrSSLNotSupported)
}

// doing wraps an error with what was being done. It returns nil for nil.
func doing(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", what, err)
}
