package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lapse/lapse/pkg/internal/dev/testenv"
)

func TestEveryHostOfAURLIsKept(t *testing.T) {
	for url, want := range map[string][]string{
		"postgres://u:p,w%40@a:1/shop":                         {"a:1"},
		"postgres://u:p,w%40@a:1,b:2/shop":                     {"a:1", "b:2"},
		"postgresql://u:p,w%40@a,b:2,c/shop?sslmode=require":   {"a:5432", "b:2", "c:5432"},
		"postgres://u:p,w%40@[::1]:1,[::2]/shop":               {"::1:1", "::2:5432"},
		"postgres://u:p,w%40@a:1,b:2?dbname=shop":              {"a:1", "b:2"},
		"host=a,b port=1,2 user=u password='p,w@' dbname=shop": {"a:1", "b:2"},
		"postgres://u:p,w%40@a:1/shop?application_name=x,y@z":  {"a:1"},
	} {
		c, err := newConnector(Options{URL: url, Timeout: time.Second})
		if err != nil {
			t.Errorf("%s: %v", url, err)
			continue
		}
		var got []string
		for _, h := range c.hosts {
			got = append(got, fmt.Sprintf("%s:%d", h.Host, h.Port))
			if h.User != "u" || h.Password != "p,w@" || h.Database != "shop" ||
				len(want) > 1 && h.TargetSessionAttrs != "read-write" {
				t.Errorf("%s: %s has user %q, password %q, database %q, target %q",
					url, h.Host, h.User, h.Password, h.Database, h.TargetSessionAttrs)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", url, got, want)
		}
	}
}

func TestBadURLIsRefusedWithoutItsPassword(t *testing.T) {
	for _, url := range []string{
		"postgres://u:hidden%zz@a/shop", "postgres://u:hidden@a:port/shop", "postgres://u:hidden@a/shop?sslmode=maybe",
		"postgres://u:hidden@a:1,b:x/shop", "password='hidden host=a",
	} {
		_, err := Open(Options{URL: url})
		if err == nil || strings.Contains(err.Error(), "hidden") || !strings.Contains(err.Error(), "database.url") {
			t.Errorf("%s: got %v", url, err)
		}
	}
}

func TestContextFreesACallerFromASilentServer(t *testing.T) {
	t.Parallel()
	proxy, url := testenv.Through(t, testenv.Database(t))
	db, err := Open(Options{URL: url, MaxConnections: 1, Timeout: time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.Migrate(t.Context()); err != nil {
		t.Fatal(err)
	}
	proxy.Stall()
	for _, during := range []string{"a query", "the handshake"} {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		freed := make(chan error, 1)
		go func() {
			_, err := db.Clock(ctx)
			freed <- err
		}()
		select {
		case err := <-freed:
			if err == nil || Classify(err) != Outage {
				t.Errorf("during %s: got %v, want an outage", during, err)
			}
		case <-time.After(time.Minute):
			t.Errorf("the caller is stuck in %s", during)
		}
		cancel()
	}
	proxy.Resume()
	if _, err := db.Clock(t.Context()); err != nil {
		t.Errorf("after the stall: %v", err)
	}
}

func TestFailedTransactionLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	db := openForTest(t, testenv.Database(t))
	ctx := t.Context()
	failure := errors.New("failure")
	for returned, want := range map[error]error{failure: failure, ErrRollback: nil} {
		err := db.InTx(ctx, func(tx *Tx) error {
			if _, err := tx.conn.ExecContext(ctx, `CREATE TABLE left_behind ()`); err != nil {
				return err
			}
			return returned
		})
		if !errors.Is(err, want) {
			t.Errorf("after %v: got %v, want %v", returned, err, want)
		}
		var clean bool
		err = db.pool.GetContext(ctx, &clean,
			`SELECT to_regclass('left_behind') IS NULL AND current_setting('enable_seqscan') = 'on'`)
		if err != nil || !clean {
			t.Errorf("after %v, the table or the settings remain: %v", returned, err)
		}
	}
}

func TestOnlyOneOfManyProcessesMigrates(t *testing.T) {
	t.Parallel()
	url := testenv.Database(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var (
		group   errgroup.Group
		applied [3]int
	)
	for i := range applied {
		db := openForTest(t, url)
		group.Go(func() (err error) {
			applied[i], err = db.Migrate(ctx)
			if err != nil {
				return err
			}
			return db.Ready(ctx)
		})
	}
	err := group.Wait()
	slices.Sort(applied[:])
	if err != nil || applied[1] != 0 || applied[2] == 0 {
		t.Errorf("applied %v: %v", applied, err)
	}
}
