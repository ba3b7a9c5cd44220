package testenv

import "testing"

// PrivatePostgres starts a server for a test that stops or crashes it, and closes it
// when the test ends. With no settings given, fsync is off: a crash of the server alone
// loses nothing that way.
func PrivatePostgres(t testing.TB, opts PostgresOptions) *Postgres {
	t.Helper()
	if opts.Settings == nil {
		opts.Settings = map[string]string{"fsync": "off", "track_commit_timestamp": "on"}
	}
	p, err := StartPostgres(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	cleanup(t, p.Close)
	return p
}

// PrivateRabbit starts a broker for a test that stops it or raises an alarm, and closes
// it when the test ends.
func PrivateRabbit(t testing.TB, opts RabbitOptions) *Rabbit {
	t.Helper()
	r, err := StartRabbit(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	cleanup(t, r.Close)
	return r
}
