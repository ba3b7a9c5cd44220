package testenv

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// EnvBin names a folder that holds both binaries, already built.
const EnvBin = "LAPSE_TEST_BIN"

// The two binaries.
const (
	API      = "lapse-api"
	Consumer = "lapse-consumer"
)

// Binaries returns the folder named in LAPSE_TEST_BIN or else, after building both binaries
// once, a temporary one. A relative name is taken from the root of the checkout.
func Binaries() (string, error) {
	dir := os.Getenv(EnvBin)
	if dir == "" {
		return buildOnce()
	}
	if !filepath.IsAbs(dir) {
		root, err := Root()
		if err != nil {
			return "", err
		}
		dir = filepath.Join(root, dir)
	}
	return dir, nil
}

// Root returns the folder of the Go module that the working directory is in.
func Root() (string, error) {
	out, err := output(context.Background(), command("go", "list", "-m", "-f", "{{.Dir}}"))
	if err != nil {
		return "", fmt.Errorf("find the checkout: %w", err)
	}
	return strings.TrimSpace(out), nil
}

var buildOnce = sync.OnceValues(func() (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	dir, err := openWorkdir("", "bin")
	if err != nil {
		return "", err
	}
	build := command("go", "build", "-o", dir.path+"/", "./cmd/"+API, "./cmd/"+Consumer)
	build.Dir = root
	if _, err := output(context.Background(), build); err != nil {
		return "", fmt.Errorf("build the binaries: %w", err)
	}
	return dir.path, nil
})
