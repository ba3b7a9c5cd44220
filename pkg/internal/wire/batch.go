package wire

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lapse/lapse/pkg/internal/order"
)

func eachMember(body []byte, parse func(member []byte) Parsed) ([]Parsed, error) {
	members, err := split(body)
	if err != nil {
		return nil, err
	}
	parsed := make([]Parsed, len(members))
	for i, member := range members {
		parsed[i] = parse(member)
	}
	return parsed, nil
}

// split looks only at syntax, and leaves all else to be judged member by member.
func split(body []byte) ([][]byte, *order.Error) {
	body, err := prepare(body, MaxBatchBody)
	switch {
	case err != nil:
		return nil, err
	case len(body) == 0:
		return nil, errEmpty()
	}
	members, err := splitValues(body)
	switch {
	case body[0] == '[':
		return members, err
	case err == nil && !slices.ContainsFunc(members, isObject):
		return nil, order.Errorf(order.Malformed, "the body is not a JSON object, an array of them or JSON Lines")
	case err == nil || err.Code == order.TooLarge:
		return members, err
	}
	return splitLines(body, err)
}

func isObject(member []byte) bool { return member[0] == '{' }

func errTooMany() *order.Error {
	return order.Errorf(order.TooLarge, "the batch is over the limit of %d members", MaxBatch)
}

// splitValues reads the values in an array, or else those that follow one another.
func splitValues(body []byte) (members [][]byte, err *order.Error) {
	r := open(body, syntaxOnly...)
	defer r.close()
	more := func() bool { return r.offset() < len(body) }
	if body[0] == '[' {
		err = r.step()
		more = func() bool { return r.kind() != ']' }
	}
	for err == nil && more() {
		if len(members) == MaxBatch {
			return nil, errTooMany()
		}
		var member []byte
		member, err = r.raw()
		members = append(members, member)
	}
	if err == nil && body[0] == '[' && (r.step() != nil || r.offset() < len(body)) {
		err = order.Errorf(order.Malformed, "the body goes on after its array ends at byte %d", r.offset())
	}
	return members, err
}

// splitLines saves the good lines of JSON Lines that has broken ones. A body with
// no good line, or a broken pretty-printed object, fails whole with the cause.
func splitLines(body []byte, cause *order.Error) ([][]byte, *order.Error) {
	var members [][]byte
	good := false
	for line := range bytes.Lines(body) {
		line = trim(line)
		switch {
		case len(line) == 0:
			continue
		case len(members) == 0 && string(line) == "{":
			return nil, cause
		case len(members) == MaxBatch:
			return nil, errTooMany()
		}
		members = append(members, line)
		good = good || isObject(line) && jsontext.Value(line).IsValid(syntaxOnly...)
	}
	if !good {
		return nil, cause
	}
	return members, nil
}
