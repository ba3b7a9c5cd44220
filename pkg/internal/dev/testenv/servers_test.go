package testenv

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestPostgresKeepsItsPortAndDataThroughACrash(t *testing.T) {
	t.Parallel()
	p := PrivatePostgres(t, PostgresOptions{})
	url := p.URL()
	check(t, execSQL(t.Context(), url, "CREATE TABLE kept ()"))
	check(t, p.Crash())
	if execSQL(t.Context(), url, "SELECT 1") == nil {
		t.Fatal("the server still answers")
	}
	check(t, p.Start(t.Context()))
	check(t, execSQL(t.Context(), url, "SELECT FROM kept"))
}

func TestNamespaceDeletesItsQueuesAndExchanges(t *testing.T) {
	t.Parallel()
	n := Broker(t)
	conn, err := amqp.Dial(n.URL)
	check(t, err)
	defer conn.Close()
	channel := func() *amqp.Channel {
		ch, err := conn.Channel()
		check(t, err)
		return ch
	}
	names := []string{n.Prefix + ".delay.11", n.Name("subscriber")}
	for _, name := range names {
		_, err := channel().QueueDeclare(name, true, false, false, false, nil)
		check(t, err)
		check(t, channel().ExchangeDeclare(name, "topic", true, false, false, false, nil))
	}
	check(t, n.Delete())
	for _, name := range names {
		if _, err := channel().QueueDeclarePassive(name, true, false, false, false, nil); err == nil {
			t.Errorf("queue %s is still there", name)
		}
		if channel().ExchangeDeclarePassive(name, "topic", true, false, false, false, nil) == nil {
			t.Errorf("exchange %s is still there", name)
		}
	}
}

// The test runs itself again as the parent that is killed.
func TestServerAndItsFilesGoWhenTheParentIsKilled(t *testing.T) {
	t.Parallel()
	const role = "TESTENV_PARENT"
	if os.Getenv(role) != "" {
		p := PrivatePostgres(t, PostgresOptions{})
		fmt.Printf("%d %q\n", p.port, p.dir.path)
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}

	parent := command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), role+"=1")
	stdin, err := parent.StdinPipe()
	check(t, err)
	defer stdin.Close()
	stdout, err := parent.StdoutPipe()
	check(t, err)
	check(t, parent.Start())
	var port int
	var dir string
	_, err = fmt.Fscanf(bufio.NewReader(stdout), "%d %q", &port, &dir)
	check(t, err)
	check(t, listening(port)(t.Context()))

	check(t, parent.Process.Kill())
	_ = parent.Wait()
	limit := time.After(time.Minute)
	for {
		if _, err := os.Stat(dir); err != nil && listening(port)(t.Context()) != nil {
			return
		}
		select {
		case <-limit:
			t.Fatalf("port %d or %s outlived the parent", port, dir)
		case <-time.After(pollInterval):
		}
	}
}

func script(t *testing.T, dir, name, body string) {
	t.Helper()
	check(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+body+"\n"), 0o755))
}

func TestNamedFoldersAreSearchedBeforePath(t *testing.T) {
	named := t.TempDir()
	onPath := t.TempDir()
	script(t, named, "tool", "")
	script(t, onPath, "tool", "")
	t.Setenv("PATH", onPath)
	t.Setenv(EnvServerBin, t.TempDir()+":"+named)
	path, err := Program{names: []string{"tool"}}.Path(t.Context())
	if err != nil || filepath.Dir(path) != named {
		t.Fatalf("got %q, %v; want the one in %s", path, err, named)
	}
}

func TestMissingProgramIsNamedWithItsPackages(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := Program{title: "Tool", names: []string{"tool"}, conda: "tool=1", apt: "tool-bin"}.Path(t.Context())
	for _, want := range []string{"conda-forge tool=1", "apt-get install tool-bin", EnvServerBin} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want it to say %q", err, want)
		}
	}
}

func TestProcessGetsOnlyTheLapseSettingsItIsGiven(t *testing.T) {
	dir := t.TempDir()
	script(t, dir, Consumer, `echo "$1 [$LAPSE_INHERITED] $LAPSE_GIVEN $LAPSE_MONITOR_ADDR"; echo trouble >&2; exit 3`)
	t.Setenv(EnvBin, dir)
	t.Setenv("LAPSE_INHERITED", "yes")
	p := Launch(t, Consumer, ProcessOptions{Args: []string{"--cron"}, Env: map[string]string{"LAPSE_GIVEN": "given"}})

	if err := p.WaitReady(t.Context()); err == nil || !strings.Contains(err.Error(), "trouble") {
		t.Errorf("WaitReady: got %v, want a failure with the output", err)
	}
	if status, err := p.Wait(t.Context()); status != 3 {
		t.Errorf("got status %d, %v; want 3", status, err)
	}
	got := p.Stdout()
	want := "--cron [] given " + p.Addr() + "\n"
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
