// Package jq runs users' jq programs within limits. A program cannot read the
// environment, a file or a module, and numbers that it only passes on stay exact.
package jq

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/itchyny/gojq"
)

// Limits on one run.
const (
	timeLimit  = 2 * time.Second
	maxOutputs = 10_000
	maxBytes   = 8 << 20
)

// Program is a compiled program. One serves any number of goroutines.
type Program struct{ code *gojq.Code }

// Compile checks a program that may use the named variables, such as "$headers".
func Compile(text string, variables ...string) (*Program, error) {
	query, err := gojq.Parse(text)
	if at, ok := errors.AsType[*gojq.ParseError](err); ok {
		return nil, fmt.Errorf("line %d of the program: %w", 1+strings.Count(text[:min(at.Offset, len(text))], "\n"), err)
	} else if err != nil {
		return nil, err
	}
	return compile(query, variables)
}

func compile(query *gojq.Query, variables []string) (*Program, error) {
	code, err := gojq.Compile(query, gojq.WithVariables(variables))
	if err != nil {
		return nil, err
	}
	return &Program{code}, nil
}

// Value is a JSON value as a program sees it.
type Value = any

// Parse reads one JSON value, and keeps the digits of its numbers.
func Parse(text []byte) (value Value, err error) {
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.UseNumber()
	if err := dec.Decode(&value); err != nil {
		return nil, err
	}
	if _, err := dec.Token(); !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("it goes on after its first value ends at byte %d", dec.InputOffset())
	}
	return value, nil
}

// Run gives the program's outputs as JSON. With an error, it gives those that came before it.
func (p *Program) Run(input Value, variables ...Value) (outputs [][]byte, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeLimit)
	defer cancel()
	results, room := p.code.RunWithContext(ctx, input, variables...), maxBytes
	for {
		value, more := results.Next()
		if !more {
			return outputs, nil
		} else if err, failed := value.(error); failed {
			return outputs, explain(err)
		}
		if room -= weigh(value, room); room < 0 || len(outputs) == maxOutputs {
			return outputs, fmt.Errorf("the program gave more than the limit of %d outputs or %d MiB", maxOutputs, maxBytes>>20)
		}
		text, err := gojq.Marshal(value)
		if err != nil {
			return outputs, err
		}
		outputs = append(outputs, text)
	}
}

func explain(err error) error {
	if halt, ok := errors.AsType[*gojq.HaltError](err); ok && halt.Value() == nil {
		return nil
	} else if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the program ran for longer than the limit of %s", timeLimit)
	}
	return fmt.Errorf("the program failed: %.500s", err.Error())
}

// weigh estimates a value's size as text, and stops once that is past a limit. A
// value that shares its parts can be small in memory and vast when written.
func weigh(value Value, limit int) int {
	size := 2
	switch v := value.(type) {
	case string:
		size += len(v)
	case json.Number:
		size += len(v)
	case []Value:
		for i := 0; i < len(v) && size <= limit; i++ {
			size += weigh(v[i], limit-size)
		}
	case map[string]Value:
		for key, member := range v {
			if size += len(key) + weigh(member, limit-size); size > limit {
				break
			}
		}
	}
	return size
}
