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
	return build(root)
})

// build builds both binaries from the source in a folder, into a temporary one.
func build(source string) (string, error) {
	dir, err := openWorkdir("", "bin")
	if err != nil {
		return "", err
	}
	cmd := command("go", "build", "-o", dir.path+"/", "./cmd/"+API, "./cmd/"+Consumer)
	cmd.Dir = source
	if _, err := output(context.Background(), cmd); err != nil {
		return "", fmt.Errorf("build the binaries: %w", err)
	}
	return dir.path, nil
}

// BinariesOf builds both binaries as they were at a commit of this checkout's own
// history, and returns their folder.
func BinariesOf(commit string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	source, err := openWorkdir("", "source")
	if err != nil {
		return "", err
	}
	defer func() { _ = source.close() }() // or else it goes when this process ends
	archive := source.file("source.tar")
	export := command("git", "-C", root, "archive", "--output", archive, commit)
	if _, err := output(context.Background(), export); err != nil {
		return "", fmt.Errorf("git's history must have the commit %s; a shallow clone needs git fetch --unshallow: %w",
			commit, err)
	}
	if _, err := output(context.Background(), command("tar", "-xf", archive, "-C", source.path)); err != nil {
		return "", err
	}
	return build(source.path)
}
