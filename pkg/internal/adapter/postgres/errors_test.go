package postgres

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"database/sql/driver"
	"fmt"
	"io"
	"io/fs"
	"testing"

	"github.com/lib/pq"
	"github.com/lib/pq/pqerror"
)

func TestErrorsAreSortedByWhatTheyCallFor(t *testing.T) {
	server := func(code pqerror.Code) error { return &pq.Error{Code: code, Message: code.Name()} }
	for _, c := range []struct {
		err     error
		fault   Fault
		passing bool
	}{
		{io.EOF, Outage, true},
		{driver.ErrBadConn, Outage, true},
		{context.DeadlineExceeded, Outage, true},
		{server(pqerror.ConnectionFailure), Outage, true},
		{server(pqerror.ReadOnlySQLTransaction), Outage, true},
		{server(pqerror.AdminShutdown), Outage, true},
		{server(pqerror.CannotConnectNow), Outage, true},
		{server(pqerror.TooManyConnections), Outage, true},
		{server(pqerror.DiskFull), Outage, true},
		{server(pqerror.InvalidPassword), Outage, false},
		{server(pqerror.InvalidCatalogName), Outage, false},
		{server(pqerror.UndefinedTable), Outage, false},
		{server(pqerror.InsufficientPrivilege), Outage, false},
		{&tls.CertificateVerificationError{Err: io.EOF}, Outage, false},
		{x509.UnknownAuthorityError{}, Outage, false},
		{&fs.PathError{Err: fs.ErrNotExist}, Outage, false},
		{pq.ErrSSLNotSupported, Outage, false},
		{errGuardMiss, Race, true},
		{server(pqerror.UniqueViolation), Race, true},
		{server("40P01"), Race, true},
		{server(pqerror.LockNotAvailable), Busy, true},
		{server(pqerror.CheckViolation), BadData, false},
		{server(pqerror.NumericValueOutOfRange), BadData, false},
	} {
		err := fmt.Errorf("wrapped: %w", c.err)
		fault := Classify(err)
		passing := Transient(err)
		if fault != c.fault || passing != c.passing {
			t.Errorf("%v: got fault %d and passing %v, want %d and %v", err, fault, passing, c.fault, c.passing)
		}
	}
	if fault := Classify(fmt.Errorf("%w: %w", ErrBadData, io.EOF)); fault != BadData {
		t.Errorf("a row that cannot be read is fault %d", fault)
	}
}
