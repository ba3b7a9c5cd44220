// Package testenv runs private servers and Lapse's own binaries on loopback, for
// tests, the demo and the fault runs. It imports no product package.
//
// Nothing it starts outlives the process that started it, even one that is killed.
package testenv

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	// Generous, because several race-enabled test binaries may share two cores.
	startTimeout = 3 * time.Minute
	stopTimeout  = time.Minute
	pollInterval = 25 * time.Millisecond
)

// A watchdog is a shell that waits on a pipe from this process. The kernel closes
// the pipe however this process ends, which makes it a portable parent-death signal.
type watchdog struct {
	cmd  *exec.Cmd
	pipe io.WriteCloser
	done chan struct{}
}

func startWatchdog(script string, args ...string) (*watchdog, error) {
	cmd := exec.CommandContext(context.Background(), "/bin/sh",
		append([]string{"-c", script, "lapse-watchdog"}, args...)...)
	cmd.Dir = "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start watchdog: %w", err)
	}
	w := &watchdog{cmd: cmd, pipe: pipe, done: make(chan struct{})}
	// This also keeps the pipe from the garbage collector, which would close it.
	go func() {
		_ = w.cmd.Wait()
		close(w.done)
	}()
	return w, nil
}

func (w *watchdog) dismiss() {
	_ = w.cmd.Process.Kill()
	<-w.done
}

// A child is a program in a process group of its own, so that Ctrl-C reaches only
// its parent, which then stops things in order.
type child struct {
	cmd  *exec.Cmd
	log  string
	done chan struct{}
}

// spawn starts cmd. If this process dies first, the child's group gets orphanSignal.
func spawn(cmd *exec.Cmd, orphanSignal string) (*child, error) {
	dog, err := startWatchdog(`read -r pid || exit; read -r _; kill -s "$1" -- "-$pid"`, orphanSignal)
	if err != nil {
		return nil, err
	}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = true
	cmd.WaitDelay = 2 * time.Second
	if err := cmd.Start(); err != nil {
		dog.dismiss()
		return nil, err
	}
	_, _ = fmt.Fprintln(dog.pipe, cmd.Process.Pid)
	c := &child{cmd: cmd, done: make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		dog.dismiss()
		close(c.done)
	}()
	return c, nil
}

// spawnLogged starts a server whose output is appended to the file log.
func spawnLogged(cmd *exec.Cmd, log, orphanSignal string) (*child, error) {
	f, err := os.OpenFile(log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	cmd.Stdout = f
	cmd.Stderr = f
	c, err := spawn(cmd, orphanSignal)
	if err != nil {
		return nil, err
	}
	c.log = log
	return c, nil
}

// Run runs cmd to its end and returns its exit status, 128 plus the signal if one
// ended it. When ctx is done the command and its descendants get SIGTERM, and
// SIGKILL a minute later. Any descendant that outlives the command is killed.
func Run(ctx context.Context, cmd *exec.Cmd) (int, error) {
	c, err := spawn(cmd, "KILL")
	if err != nil {
		return 0, err
	}
	select {
	case <-c.done:
	case <-ctx.Done():
		err = c.stop(-c.pid(), syscall.SIGTERM)
	}
	return c.status(), err
}

// output runs a short-lived tool and returns its standard output.
func output(ctx context.Context, cmd *exec.Cmd) (string, error) {
	var stdout, stderr strings.Builder
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	status, err := Run(ctx, cmd)
	if err == nil && status != 0 {
		err = errors.Join(ctx.Err(), fmt.Errorf("exit status %d\n%s%s", status, &stdout, &stderr))
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", filepath.Base(cmd.Path), err)
	}
	return stdout.String(), nil
}

// command is tied to no context: a server outlives the call that starts it.
func command(path string, args ...string) *exec.Cmd {
	return exec.CommandContext(context.Background(), path, args...)
}

func (c *child) pid() int { return c.cmd.Process.Pid }

func (c *child) running() bool { return c != nil && !isClosed(c.done) }

func (c *child) status() int {
	if ws, ok := c.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && ws.Signaled() {
		return 128 + int(ws.Signal())
	}
	return c.cmd.ProcessState.ExitCode()
}

// end signals the child itself and waits for it. A nil or finished child is left alone.
func (c *child) end(sig syscall.Signal) error {
	if c == nil {
		return nil
	}
	return c.stop(c.pid(), sig)
}

// stop signals target, a member of the child's group or the whole of it, and waits for the child.
func (c *child) stop(target int, sig syscall.Signal) error {
	if !c.running() {
		return nil
	}
	_ = syscall.Kill(target, sig)
	select {
	case <-c.done:
		return nil
	case <-time.After(stopTimeout):
		_ = syscall.Kill(-c.pid(), syscall.SIGKILL)
		<-c.done
		return fmt.Errorf("%s did not stop within %s and was killed", filepath.Base(c.cmd.Path), stopTimeout)
	}
}

// await polls ready until it succeeds or the child exits.
func (c *child) await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	name := filepath.Base(c.cmd.Path)
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-c.done:
			return fmt.Errorf("%s exited with status %d before it was ready%s", name, c.status(), c.logTail())
		case <-ctx.Done():
			return fmt.Errorf("%s is not ready: %w (last attempt: %w)%s", name, ctx.Err(), err, c.logTail())
		case <-time.After(pollInterval):
		}
	}
}

func (c *child) logTail() string {
	text, err := os.ReadFile(c.log)
	if err != nil {
		return ""
	}
	return "; its log ends:\n" + string(text[max(0, len(text)-4096):])
}

// environWithout returns this process's environment less the variables with these prefixes.
func environWithout(prefixes ...string) []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(entry, p) })
	})
}
