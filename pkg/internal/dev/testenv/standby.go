package testenv

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
)

// StartStandby starts a copy of p and makes it p's synchronous standby: from then on a
// commit on p returns only once the standby has it.
func (p *Postgres) StartStandby(ctx context.Context) (*Postgres, error) {
	standby, err := startPostgres(ctx, PostgresOptions{Settings: p.settings}, func(s *Postgres) *exec.Cmd {
		return s.tool("pg_basebackup", "--dbname", p.URL(), "--pgdata", s.data(),
			"--write-recovery-conf", "--checkpoint", "fast", "--no-sync")
	})
	if err != nil {
		return nil, err
	}
	// Set after the copy, so that the standby waits for nobody once it is promoted.
	err = p.Exec(ctx, "ALTER SYSTEM SET synchronous_standby_names = '*'")
	if err == nil {
		err = p.Exec(ctx, "SELECT pg_reload_conf()")
	}
	if err == nil {
		err = standby.server.await(ctx, func(ctx context.Context) error {
			return p.assert(ctx, "EXISTS (SELECT FROM pg_stat_replication WHERE sync_state = 'sync')")
		})
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("make the standby synchronous: %w", err), standby.Close())
	}
	return standby, nil
}

// Promote turns a standby into a primary and waits until it takes writes.
func (p *Postgres) Promote(ctx context.Context) error {
	if err := p.assert(ctx, "pg_promote(wait => true)"); err != nil {
		return fmt.Errorf("promote the standby: %w", err)
	}
	return nil
}

func (p *Postgres) assert(ctx context.Context, condition string) error {
	return p.Exec(ctx, "DO $$ BEGIN ASSERT "+condition+"; END $$")
}
