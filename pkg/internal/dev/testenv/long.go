package testenv

import "testing"

// LongOnly leaves a test to `make test-all`. It is for storms, for outages of a server,
// and for whatever else must wait in real time.
func LongOnly(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("make test-all runs it")
	}
}
