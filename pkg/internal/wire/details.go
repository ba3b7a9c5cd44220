package wire

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/order"
)

func (r *reader) labels(into *map[string]string) *order.Error {
	labels := map[string]string{}
	*into = labels
	return r.members(func(key []byte) *order.Error {
		name := string(key)
		value := ""
		if err := checkID(name, maxID); err != nil {
			err.Message = "the name " + err.Message
			return err
		}
		var err *order.Error
		switch r.kind() {
		case 'n':
			return r.step()
		case 't':
			value = "true"
			err = r.step()
		case 'f':
			value = "false"
			err = r.step()
		case '{', '[':
			return r.expect("a string, a number or a boolean")
		default:
			err = r.text(&value)
		}
		labels[name] = value
		if len(labels) > maxLabels {
			return errTooManyLabels()
		}
		return err
	})
}

func errTooManyLabels() *order.Error { return invalid("is past the limit of %d labels", maxLabels) }

func (r *reader) metadata(into *api.Object) *order.Error {
	if r.kind() != '{' {
		return r.expect("an object")
	}
	start := r.offset()
	if err := r.skip(); err != nil {
		return err
	}
	written := r.body[start:r.offset()]
	value := jsontext.Value(bytes.Clone(written[bytes.IndexByte(written, '{'):]))
	if bytes.ContainsAny(value, " \t\r\n") {
		if err := value.Compact(); err != nil {
			return r.syntax(err)
		}
	}
	if len(value) > maxMetadata {
		return invalid("is over the limit of %d KiB", maxMetadata>>10)
	}
	*into = api.Object(value)
	return nil
}
