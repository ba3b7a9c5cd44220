package testenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	amqp "github.com/rabbitmq/amqp091-go"
)

// RabbitOptions configures a private RabbitMQ.
type RabbitOptions struct {
	// Dir keeps the data between runs. If empty, a temporary folder is used until Close.
	Dir string
	// PluginDir holds the delayed-message plugin, as an .ez file or unpacked, and turns it on.
	PluginDir string
	// Config is more lines for rabbitmq.conf.
	Config string
}

// Rabbit is a private RabbitMQ node. Its methods that start and stop it must not run concurrently.
type Rabbit struct {
	program        string
	node           string
	dir            *workdir
	data           string
	pluginPath     string
	port, distPort int
	epmd           *epmd
	clustered      bool // the cluster then owns epmd
	server         *child
}

// StartRabbit starts a broker on loopback and waits until it takes connections.
func StartRabbit(ctx context.Context, opts RabbitOptions) (*Rabbit, error) {
	r, err := newRabbit(ctx, opts, "", "lapse@localhost", &epmd{port: freePort()})
	if err != nil {
		return nil, err
	}
	if err := r.Start(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("start RabbitMQ: %w", err), r.Close())
	}
	return r, nil
}

// URL names the default virtual host, as the guest user.
func (r *Rabbit) URL() string { return "amqp://guest:guest@" + r.Addr() + "/" }

// Addr is the broker's host:port.
func (r *Rabbit) Addr() string { return loopback(r.port) }

// Start starts a stopped or killed broker again, on the same port and data.
func (r *Rabbit) Start(ctx context.Context) error {
	if r.server.running() {
		return nil
	}
	if err := r.epmd.start(ctx, r.program); err != nil {
		return err
	}
	if err := os.RemoveAll(r.dir.file("pid")); err != nil {
		return err
	}
	server, err := spawnLogged(r.tool("rabbitmq-server"), r.dir.file("rabbitmq.log"), "KILL")
	if err != nil {
		return errors.Join(err, r.Kill())
	}
	r.server = server
	err = server.await(ctx, func(context.Context) error {
		conn, err := amqp.Dial(r.URL())
		if err != nil {
			return err
		}
		return conn.Close()
	})
	if err != nil {
		return errors.Join(err, r.Kill())
	}
	return nil
}

// Stop shuts the broker down cleanly.
func (r *Rabbit) Stop() error { return r.end(syscall.SIGTERM) }

// Kill ends the broker with SIGKILL.
func (r *Rabbit) Kill() error { return r.end(syscall.SIGKILL) }

// Empty replaces the broker by one with no data, on the same port.
func (r *Rabbit) Empty(ctx context.Context) error {
	if err := errors.Join(r.Kill(), os.RemoveAll(r.data)); err != nil {
		return err
	}
	return r.Start(ctx)
}

// Close stops the broker for good and removes its data if that was temporary.
func (r *Rabbit) Close() error {
	if r.dir.sweeper == nil {
		return r.Stop()
	}
	return errors.Join(r.Kill(), r.dir.close())
}

// Ctl runs rabbitmqctl against this node and returns what it printed.
func (r *Rabbit) Ctl(ctx context.Context, args ...string) (string, error) {
	return output(ctx, r.tool("rabbitmqctl", append([]string{"--quiet", "--node", r.node}, args...)...))
}

// MemoryAlarm raises or clears the alarm under which the broker blocks publishers.
func (r *Rabbit) MemoryAlarm(ctx context.Context, on bool) error {
	watermark := "0.6"
	if on {
		watermark = "0"
	}
	_, err := r.Ctl(ctx, "set_vm_memory_high_watermark", watermark)
	return err
}

func (r *Rabbit) end(sig syscall.Signal) error {
	var err error
	if r.server.running() {
		// The child is a shell script; the broker is another process, which the script waits for.
		target := -r.server.pid()
		text, _ := os.ReadFile(r.dir.file("pid"))
		if pid, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil && pid > 1 {
			target = pid
		}
		err = r.server.stop(target, sig)
	}
	if r.clustered {
		return err
	}
	return errors.Join(err, r.epmd.stop())
}

func (r *Rabbit) tool(name string, args ...string) *exec.Cmd {
	cmd := command(filepath.Join(filepath.Dir(r.program), name), args...)
	cmd.Dir = r.dir.path
	cmd.Env = r.environ()
	return cmd
}

// An epmd is Erlang's port mapper. Left to itself Erlang starts one as a daemon, which
// nobody would stop and every broker on the machine would share.
type epmd struct {
	port   int
	server *child
}

func (e *epmd) start(ctx context.Context, rabbitServer string) error {
	if e.server.running() {
		return nil
	}
	cmd := command(filepath.Join(erlangDir(rabbitServer), "epmd"), "-address", "127.0.0.1",
		"-port", strconv.Itoa(e.port))
	server, err := spawn(cmd, "KILL")
	if err != nil {
		return fmt.Errorf("start Erlang's epmd: %w", err)
	}
	e.server = server
	return server.await(ctx, listening(e.port))
}

func (e *epmd) stop() error { return e.server.end(syscall.SIGKILL) }

// erlangDir finds the Erlang that a broker was packaged with, which PATH may not put first.
func erlangDir(rabbitServer string) string {
	dir := filepath.Dir(rabbitServer)
	switch {
	case executable(filepath.Join(dir, "erl")):
		return dir
	case strings.HasPrefix(dir, "/usr/lib/") && executable("/usr/bin/erl"):
		return "/usr/bin"
	}
	if erl := firstOnPath("erl"); erl != "" {
		return filepath.Dir(erl)
	}
	return dir
}
