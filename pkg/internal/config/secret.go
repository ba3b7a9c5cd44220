package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/lapse/lapse/pkg/internal/redact"
	"github.com/lapse/lapse/pkg/internal/scalar"
)

const maxFile = 4 << 20

// secret takes a check whose errors never repeat the text, and a mask that shows
// its harmless parts. With no mask nothing is shown.
func secret(into *redact.Secret, check func(string) error, mask func(string) string) codec {
	return codec{
		secret: true,
		parse: func(s string) error {
			*into = redact.Secret(s)
			return check(s)
		},
		show: func() string {
			if mask == nil || *into == "" {
				return into.String()
			}
			return mask(into.Reveal())
		},
	}
}

// readText leaves the path out of its errors: where the name of a secret's file
// belongs, people sometimes put the secret.
func readText(path string) ([]byte, error) {
	content, err := readBounded(path)
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the file: %w", err)
	}
	return scalar.Text(content)
}

func readBounded(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, maxFile+1))
	if len(content) > maxFile {
		return nil, fmt.Errorf("it is over the limit of %d MiB", maxFile>>20)
	}
	return content, err
}
