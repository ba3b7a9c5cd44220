package webhook

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"

	"github.com/lapse/lapse/pkg/internal/message"
)

func withoutURL(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err
	}
	return err
}

// statusError describes an answer that is not 2xx.
func statusError(response *http.Response) error {
	status := response.StatusCode
	if status == http.StatusGone {
		return message.ErrGone
	}
	text := fmt.Sprintf("the endpoint answered %d %s", status, http.StatusText(status))
	err := errors.New(strings.TrimSpace(text))
	wait := message.RetryAfter(response.Header)
	if wait > 0 {
		return &message.LaterError{Cause: err, Wait: wait}
	}
	return err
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
