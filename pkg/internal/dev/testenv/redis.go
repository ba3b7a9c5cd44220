package testenv

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"syscall"
)

// Redis is a private Redis server with its append-only file on, for the benchmark's peers.
type Redis struct {
	dir    *workdir
	port   int
	server *child
}

// StartRedis starts a server on loopback and waits until it takes connections.
func StartRedis(ctx context.Context) (*Redis, error) {
	program, err := redisProgram.Path(ctx)
	if err != nil {
		return nil, err
	}
	dir, err := openWorkdir("", "redis")
	if err != nil {
		return nil, fmt.Errorf("start Redis: %w", err)
	}
	r := &Redis{dir: dir, port: freePort()}
	cmd := command(program, "--bind", "127.0.0.1", "--port", strconv.Itoa(r.port), "--appendonly", "yes", "--save", "")
	cmd.Dir = dir.path
	if r.server, err = spawnLogged(cmd, dir.file("redis.log"), "KILL"); err == nil {
		err = r.server.await(ctx, listening(r.port))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start Redis: %w", err), r.Close())
	}
	return r, nil
}

// Addr is the server's host:port.
func (r *Redis) Addr() string { return loopback(r.port) }

// Close stops the server and removes its data.
func (r *Redis) Close() error { return errors.Join(r.server.end(syscall.SIGKILL), r.dir.close()) }
