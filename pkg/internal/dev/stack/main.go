// Command stack starts the servers that Lapse needs, for the make targets.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

func main() { os.Exit(execute()) }

func execute() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	status := 0
	root := &cobra.Command{
		Use:           "stack",
		Short:         "Private servers for Lapse's tests and demo",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.CompletionOptions.DisableDefaultCmd = true
	root.AddCommand(execCommand(&status), demoCommand(), runCommand())
	if err := root.ExecuteContext(ctx); err != nil {
		if ctx.Err() != nil && errors.Is(err, context.Canceled) {
			err = context.Cause(ctx)
		}
		fmt.Fprintln(os.Stderr, "stack:", err)
		return max(status, 1)
	}
	return status
}
