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

const maxFileSize = 4 << 20

// secret reads a value that must not be printed. The errors of check must not repeat the value. mask gives the
// parts that are safe to show; if it is nil, none is shown.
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

// readText reads a text file. Its errors leave out the path, since people sometimes write a secret where the name
// of its file belongs.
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
	content, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if len(content) > maxFileSize {
		return nil, fmt.Errorf("it is over the limit of %d MiB", maxFileSize>>20)
	}
	return content, err
}
