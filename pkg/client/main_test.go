package client_test

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lapse/lapse/pkg/client"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
)

func connect(t *testing.T, base string, opts client.Options) *client.Client {
	t.Helper()
	return must(client.New(base, opts))(t)
}

func purchase(id string) client.NewOrder { return client.NewOrder{ID: id, Flow: "purchase"} }

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		rig.Must(t, err)
		return value
	}
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got the error %v, want %v", err, want)
	}
}
