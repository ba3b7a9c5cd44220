package testenv

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"
)

func echoProxy(t *testing.T) *Proxy {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	cleanup(t, listener.Close)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				_, _ = io.Copy(conn, conn)
			}()
		}
	}()
	p, err := StartProxy(listener.Addr().String())
	check(t, err)
	cleanup(t, p.Close)
	return p
}

func dial(t *testing.T, p *Proxy) net.Conn {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", p.Addr())
	check(t, err)
	cleanup(t, conn.Close)
	return conn
}

func echo(conn net.Conn, text string, within time.Duration) error {
	_ = conn.SetDeadline(time.Now().Add(within))
	if _, err := io.WriteString(conn, text); err != nil {
		return err
	}
	_, err := io.ReadFull(conn, make([]byte, len(text)))
	return err
}

func wantDropped(t *testing.T, conn net.Conn, text string) {
	t.Helper()
	if err := echo(conn, text, time.Minute); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("got %v, want a closed connection", err)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestProxyCutsOpenConnectionsAndRefusesNewOnes(t *testing.T) {
	t.Parallel()
	p := echoProxy(t)
	open := dial(t, p)
	check(t, echo(open, "a", time.Minute))

	p.Refuse(true)
	wantDropped(t, dial(t, p), "b")
	check(t, echo(open, "c", time.Minute))
	p.Cut()
	wantDropped(t, open, "d")

	p.Refuse(false)
	check(t, echo(dial(t, p), "e", time.Minute))
}

func TestProxyStallHoldsBytesUntilResumed(t *testing.T) {
	t.Parallel()
	p := echoProxy(t)
	open := dial(t, p)
	check(t, echo(open, "a", time.Minute))

	p.Stall()
	conns := []net.Conn{open, dial(t, p)}
	for _, conn := range conns {
		if err := echo(conn, "b", 200*time.Millisecond); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatalf("got %v, want silence", err)
		}
	}
	p.Resume()
	for _, conn := range conns {
		check(t, echo(conn, "c", time.Minute))
	}
}

func TestProxySeesAMarkerSplitOverTwoWrites(t *testing.T) {
	t.Parallel()
	p := echoProxy(t)
	conn := dial(t, p)
	dropped := p.DropReplyAfter("STOP")
	check(t, echo(conn, "go ST", time.Minute))
	wantDropped(t, conn, "OP")
	<-dropped
	check(t, echo(dial(t, p), "STOP", time.Minute))
}

func TestProxyLosesTheReplyOfACommitThatWentThrough(t *testing.T) {
	t.Parallel()
	direct := Database(t)
	p, proxied := Through(t, direct)
	db, err := sql.Open("postgres", proxied)
	check(t, err)
	defer db.Close()

	dropped := p.DropReplyAfter(Commit)
	tx, err := db.BeginTx(context.Background(), &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	check(t, err)
	_, err = tx.ExecContext(t.Context(), "CREATE TABLE kept ()")
	check(t, err)
	if tx.Commit() == nil {
		t.Fatal("the client heard that it had committed")
	}
	<-dropped
	check(t, execSQL(t.Context(), direct, "SELECT FROM kept"))
}
