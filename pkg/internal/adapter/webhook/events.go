package webhook

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"

	"github.com/lapse/lapse/pkg/internal/message"
)

// Unreachable is always "": only a call tells whether an endpoint is there.
func (*Endpoint) Unreachable() string { return "" }

// Send posts events one after another, and gives a result for each.
func (e *Endpoint) Send(ctx context.Context, events []message.Event) []error {
	results := make([]error, len(events))
	for i, event := range events {
		if _, err := e.Post(ctx, Message{ID: event.ID, TraceParent: event.TraceParent, Body: event.Body}); err != nil {
			results[i] = e.inPlainWords(err)
		}
	}
	return results
}

// inPlainWords rewords the common failures of a call for an operator.
func (e *Endpoint) inPlainWords(err error) error {
	_, unknownHost := errors.AsType[*net.DNSError](err)
	untrusted, _ := errors.AsType[*tls.CertificateVerificationError](err)
	slow, _ := errors.AsType[net.Error](err)
	switch {
	case unknownHost:
		return errors.New("the endpoint's host name could not be looked up")
	case untrusted != nil:
		return fmt.Errorf("the endpoint's certificate is not trusted: %w", untrusted.Err)
	case errors.Is(err, syscall.ECONNREFUSED):
		return errors.New("nothing is listening at the endpoint's address: connection refused")
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET):
		return errors.New("the endpoint closed the connection without an answer")
	case slow != nil && slow.Timeout():
		return fmt.Errorf("the endpoint did not answer within %s", e.client.Timeout)
	}
	return err
}
