package testenv

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// ProcessOptions configures one run of a Lapse binary.
type ProcessOptions struct {
	// Env is added to this process's environment, from which every LAPSE_ variable is removed first.
	Env  map[string]string
	Args []string
	// Bin is the folder that has the binary. By default it is the one that Binaries returns.
	Bin string
	// Addr is where the binary will serve /readyz. Set it only if a config file or a default
	// decides that. Otherwise it is LAPSE_HTTP_ADDR (for the consumer LAPSE_MONITOR_ADDR)
	// from Env, which is given a free address if it has none.
	Addr string
	// Log, if set, gets a copy of the output as it comes.
	Log io.Writer
}

// A Process is a running or finished Lapse binary.
type Process struct {
	name  string
	addr  string
	child *child

	mu          sync.Mutex
	log         io.Writer
	all, stdout bytes.Buffer
}

// Launch starts API or Consumer for a test. When the test ends the process is killed if
// it still runs, a data race in it fails the test, and a failed test shows its output.
func Launch(t testing.TB, binary string, opts ProcessOptions) *Process {
	t.Helper()
	p, err := StartProcess(binary, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		p.Kill()
		out := p.Output()
		if strings.Contains(out, "WARNING: DATA RACE") {
			t.Errorf("%s had a data race:\n%s", p.name, out)
		} else if t.Failed() {
			t.Logf("output of %s:\n%s", p.name, lastPart(out))
		}
	})
	return p
}

// LaunchReady is Launch followed by WaitReady.
func LaunchReady(t testing.TB, binary string, opts ProcessOptions) *Process {
	t.Helper()
	p := Launch(t, binary, opts)
	if err := p.WaitReady(t.Context()); err != nil {
		t.Fatal(err)
	}
	return p
}

// StartProcess starts API or Consumer.
func StartProcess(binary string, opts ProcessOptions) (_ *Process, err error) {
	if opts.Bin == "" {
		opts.Bin, err = Binaries()
		if err != nil {
			return nil, err
		}
	}
	cmd := command(filepath.Join(opts.Bin, binary), opts.Args...)
	// A binary built with -race otherwise sleeps for a second on its way out.
	cmd.Env = append(environWithout("LAPSE_"), "GORACE=atexit_sleep_ms=0 "+os.Getenv("GORACE"))
	for name, value := range opts.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	addrVariable := "LAPSE_MONITOR_ADDR"
	if binary == API {
		addrVariable = "LAPSE_HTTP_ADDR"
	}
	p := &Process{name: binary, addr: cmp.Or(opts.Addr, opts.Env[addrVariable]), log: opts.Log}
	if p.addr == "" {
		p.addr = FreeAddr()
		cmd.Env = append(cmd.Env, addrVariable+"="+p.addr)
	}
	cmd.Stdout = capture{p, true}
	cmd.Stderr = capture{p, false}
	p.child, err = spawn(cmd, "KILL")
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", binary, err)
	}
	return p, nil
}

// Addr is the host:port of the process's HTTP server.
func (p *Process) Addr() string { return p.addr }

// URL is the base URL of the process's HTTP server, with no slash at the end.
func (p *Process) URL() string { return "http://" + p.addr }

// PID is the process's id.
func (p *Process) PID() int { return p.child.pid() }

// WaitReady waits until /readyz answers 200, as it also does with only the broker away.
// It fails at once if the process exits.
func (p *Process) WaitReady(ctx context.Context) error {
	if err := p.child.await(ctx, p.ready); err != nil {
		return fmt.Errorf("%w; its output:\n%s", err, lastPart(p.Output()))
	}
	return nil
}

func (p *Process) ready(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, p.URL()+"/readyz", http.NoBody)
	if err != nil {
		return err
	}
	req.Close = true // an idle connection would look like a leaked goroutine
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return errors.New("/readyz answered " + resp.Status)
	}
	return nil
}

// Signal sends sig without waiting. It fails if the process has exited.
func (p *Process) Signal(sig os.Signal) error { return p.child.cmd.Process.Signal(sig) }

// Stop sends SIGTERM and waits. It fails unless the process exits with status 0.
func (p *Process) Stop() error {
	if err := p.child.end(syscall.SIGTERM); err != nil {
		return err
	}
	if status := p.child.status(); status != 0 {
		return fmt.Errorf("%s exited with status %d; its output:\n%s", p.name, status, lastPart(p.Output()))
	}
	return nil
}

// Kill sends SIGKILL and waits.
func (p *Process) Kill() { _ = p.child.end(syscall.SIGKILL) }

// Done is closed once the process has exited and all its output has been read.
func (p *Process) Done() <-chan struct{} { return p.child.done }

// Wait waits for the process to exit and returns its status, 128 plus the signal if one ended it.
func (p *Process) Wait(ctx context.Context) (int, error) {
	select {
	case <-p.child.done:
		return p.child.status(), nil
	case <-ctx.Done():
		return 0, fmt.Errorf("wait for %s to exit: %w", p.name, ctx.Err())
	}
}

// Output returns standard output and standard error so far, together.
func (p *Process) Output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.all.String()
}

// Stdout returns standard output alone.
func (p *Process) Stdout() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stdout.String()
}

// keepOutput bounds the memory of a process that is left running. Only the newest output is kept.
const keepOutput = 64 << 20

type capture struct {
	p        *Process
	isStdout bool
}

func (c capture) Write(b []byte) (int, error) {
	c.p.mu.Lock()
	defer c.p.mu.Unlock()
	keep := func(buf *bytes.Buffer) {
		buf.Write(b)
		buf.Next(max(0, buf.Len()-keepOutput))
	}
	keep(&c.p.all)
	if c.isStdout {
		keep(&c.p.stdout)
	}
	if c.p.log != nil {
		_, _ = c.p.log.Write(b)
	}
	return len(b), nil
}

func lastPart(output string) string { return output[max(0, len(output)-16<<10):] }
