package wire

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/scalar"
)

// reader walks one JSON text. An error starts without a field, and gains one part of its
// path at each level as it is returned. No path is built while reading goes well.
type reader struct {
	dec    jsontext.Decoder
	source bytes.Buffer
	body   []byte
	// isText says that body is not JSON but one bare text, which is read as a JSON string would be.
	isText bool
	// zone and lenient are a Decoder's.
	zone    *time.Location
	lenient bool
}

var (
	readers = sync.Pool{New: func() any { return new(reader) }}

	// The reader checks UTF-8 itself, to tell bad text from bad JSON.
	allowBadUTF8 = jsontext.AllowInvalidUTF8(true)
	syntaxOnly   = []jsontext.Options{allowBadUTF8, jsontext.AllowDuplicateNames(true)}
)

func open(body []byte, options ...jsontext.Options) *reader {
	r, _ := readers.Get().(*reader)
	r.body = body
	r.source = *bytes.NewBuffer(body)
	r.dec.Reset(&r.source, options...)
	return r
}

func (r *reader) close() {
	r.body = nil
	r.source = bytes.Buffer{}
	r.zone = nil
	r.lenient = false
	r.isText = false
	r.dec.Reset(&r.source)
	readers.Put(r)
}

// prepare checks a body's size and drops what editors and shells put around it.
func prepare(body []byte, limit int) ([]byte, *order.Error) {
	if len(body) > limit {
		return nil, errTooLarge(limit)
	}
	if bytes.HasPrefix(body, []byte{0xff, 0xfe}) || bytes.HasPrefix(body, []byte{0xfe, 0xff}) {
		var err error
		body, err = scalar.Text(body)
		if err != nil {
			return nil, order.Errorf(order.Malformed, "the body is not valid UTF-16; send UTF-8")
		}
	}
	return trim(body), nil
}

func trim(body []byte) []byte {
	return bytes.Trim(bytes.TrimPrefix(body, []byte("\ufeff")), " \t\r\n")
}

func errTooLarge(limit int) *order.Error {
	return order.Errorf(order.TooLarge, "the body is over the limit of %d MiB", limit>>20)
}

func errEmpty() *order.Error { return order.Errorf(order.Malformed, "the body is empty") }

func errNotObject() *order.Error {
	return order.Errorf(order.Malformed, "the body is not a JSON object")
}

// readAll reads a prepared body that must be one value.
func readAll(body []byte, value func(*reader) *order.Error) *order.Error {
	if len(body) == 0 {
		return errEmpty()
	}
	r := open(body, allowBadUTF8)
	defer r.close()
	err := value(r)
	switch {
	case err == nil && r.offset() < len(body):
		return order.Errorf(order.Malformed, "the body goes on after its JSON ends at byte %d", r.offset())
	case err != nil && err.Code == order.Invalid && r.dec.StackDepth() <= maxDepth:
		// A bad field may hide that the text is not JSON at all.
		again := open(body, syntaxOnly...)
		defer again.close()
		if _, broken := again.raw(); broken != nil && broken.Code == order.Malformed {
			return broken
		}
	}
	return err
}

func (r *reader) offset() int { return int(r.dec.InputOffset()) }

func (r *reader) kind() jsontext.Kind {
	if r.isText {
		return '"'
	}
	return r.dec.PeekKind()
}

// raw gives the next value as written, as a part of the body.
func (r *reader) raw() ([]byte, *order.Error) {
	value, err := r.dec.ReadValue()
	if err != nil {
		return nil, r.syntax(err)
	}
	end := r.offset()
	return r.body[end-len(value) : end : end], nil
}

// step passes over a bracket or a null.
func (r *reader) step() *order.Error {
	if _, err := r.dec.ReadToken(); err != nil {
		return r.syntax(err)
	}
	if r.dec.StackDepth() > maxDepth {
		return invalid("is nested deeper than the limit of %d", maxDepth)
	}
	return nil
}

func (r *reader) syntax(err error) *order.Error {
	e, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !ok || errors.Is(err, io.ErrUnexpectedEOF):
		return order.Errorf(order.Malformed, "the JSON ends too soon")
	case errors.Is(err, jsontext.ErrDuplicateName):
		return within(e.JSONPointer.LastToken(), invalid("is given twice"))
	case e.ByteOffset < int64(len(r.body)) && r.body[e.ByteOffset] == 0:
		return errNUL()
	}
	return order.Errorf(order.Malformed, "the body is not JSON: at byte %d, %s",
		e.ByteOffset, printable(e.Err.Error(), 200))
}

func errNUL() *order.Error { return invalid("must not contain NUL") }

// expect refuses a value of the wrong kind.
func (r *reader) expect(what string) *order.Error {
	if r.kind() == 0 {
		if _, err := r.raw(); err != nil {
			return err
		}
	}
	return invalid("must be %s", what)
}

// object calls member with the place of each known key whose value is not null.
func (r *reader) object(known []string, member func(i int) *order.Error) *order.Error {
	return r.members(func(key []byte) *order.Error {
		switch i := slices.Index(known, string(key)); {
		case i < 0 && r.lenient:
			return r.skip()
		case i < 0:
			return invalid("is not a known field; the fields are %s", strings.Join(known, ", "))
		case r.kind() == 'n':
			return r.step()
		default:
			return member(i)
		}
	})
}

// members calls member for each key. It must read the key's value.
func (r *reader) members(member func(key []byte) *order.Error) *order.Error {
	if r.kind() != '{' {
		return r.expect("an object")
	}
	if err := r.step(); err != nil {
		return err
	}
	for r.kind() != '}' {
		quoted, err := r.raw()
		if err != nil {
			return err
		}
		key, err := unquote(quoted)
		if err != nil {
			err.Message = "a key " + err.Message
			return within(string(quoted[1:len(quoted)-1]), err)
		}
		if err := member(key); err != nil {
			return within(string(key), err)
		}
	}
	return r.step()
}

func (r *reader) array(limit int, element func() *order.Error) *order.Error {
	if r.kind() != '[' {
		return r.expect("an array")
	}
	if err := r.step(); err != nil {
		return err
	}
	for i := 0; r.kind() != ']'; i++ {
		if i == limit {
			return errTooManyEntries(limit)
		}
		if err := element(); err != nil {
			return within("["+strconv.Itoa(i)+"]", err)
		}
	}
	return r.step()
}

func errTooManyEntries(limit int) *order.Error {
	return invalid("has more than the limit of %d entries", limit)
}

// skip passes over any value, checking its text and its depth.
func (r *reader) skip() *order.Error {
	switch r.kind() {
	case '{':
		return r.members(func([]byte) *order.Error { return r.skip() })
	case '[':
		return r.array(MaxBody, r.skip)
	}
	value, err := r.raw()
	if err == nil && value[0] == '"' {
		_, err = unquote(value)
	}
	return err
}

func unquote(quoted []byte) ([]byte, *order.Error) {
	text := quoted[1 : len(quoted)-1]
	if bytes.IndexByte(text, '\\') < 0 && utf8.Valid(text) {
		return text, nil
	}
	text, err := jsontext.AppendUnquote(nil, quoted)
	switch {
	case err != nil:
		return nil, invalid("is not valid UTF-8, or has half of a surrogate pair")
	case bytes.IndexByte(text, 0) >= 0:
		return nil, errNUL()
	}
	return text, nil
}

func invalid(format string, args ...any) *order.Error { return order.Invalidf("", format, args...) }

func required(field string) *order.Error { return order.Invalidf(field, "is required") }

// within puts one more part at the front of an error's path.
func within(part string, err *order.Error) *order.Error {
	if err == nil || err.Code != order.Invalid {
		return err
	}
	part = printable(part, 64)
	if part == "" {
		part = `""`
	}
	if err.Field != "" && err.Field[0] != '[' {
		part += "."
	}
	err.Field = part + err.Field
	return err
}

// printable makes a sender's text fit to repeat in an error, which gets stored.
func printable(text string, limit int) string {
	if len(text) > limit {
		text = text[:limit] + "..."
	}
	return strings.Map(func(r rune) rune {
		if r < ' ' {
			return utf8.RuneError
		}
		return r
	}, text)
}

// asError keeps a nil *order.Error from becoming an error that is not nil.
func asError(err *order.Error) error {
	if err == nil {
		return nil
	}
	return err
}
