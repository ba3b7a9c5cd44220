// Command lapse-consumer fires timeouts, applies upstream events and delivers events.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/lapse/lapse/pkg/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(cli.Consumer(ctx, cli.Process{
		Args:    os.Args[1:],
		Environ: os.Environ(),
		Stdout:  os.Stdout,
		Stderr:  os.Stderr,
	}))
}
