package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/engine"
	"github.com/lapse/lapse/pkg/internal/operator"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/wire"
)

func (p *program) operatorCommands() []*cobra.Command {
	return []*cobra.Command{
		p.dlqCommand(), p.pauseCommand(), p.resumeCommand(), p.retimeCommand(), p.releaseCommand(),
		p.reopenCommand(), p.cancelCommand(), p.resendCommand(), p.refundsCommand(), p.approvalsCommand(),
		p.auditCommand(),
	}
}

// invocation is one run of an operator's command. It needs only the database.
type invocation struct {
	*app
	engine *engine.Engine
	ops    *operator.Service
	args   []string
	title  string // the command's name
	actor  string
	asJSON bool
	out    io.Writer
}

// operate gives a command its work, and the flags that all such commands have.
func (p *program) operate(cmd *cobra.Command, run func(context.Context, *invocation) error) *cobra.Command {
	e := new(invocation)
	cmd.Flags().BoolVar(&e.asJSON, "json", false, "print one JSON document")
	cmd.Flags().StringVar(&e.actor, "as", "", "the `name` to record in the audit log (default: the OS user)")
	cmd.PreRunE = func(cmd *cobra.Command, args []string) (err error) {
		// An unset shell variable must not widen a filter.
		cmd.Flags().Visit(func(f *pflag.Flag) {
			if strings.TrimSpace(f.Value.String()) == "" && f.Name != "config" {
				err = fmt.Errorf("--%s: must not be empty", f.Name)
			}
		})
		e.title = cmd.Name()
		e.args = args
		e.actor = strings.TrimSpace(cmp.Or(e.actor, osUser()))
		return cmp.Or(err, wire.CheckID("--as", e.actor))
	}
	cmd.RunE = p.withApp(func(ctx context.Context, a *app) (err error) {
		a.log, err = newLogger(a.cfg.Log, safeWriter{p.Stderr})
		if err != nil {
			return err
		}
		flows, err := a.borrowFlows(ctx)
		if err != nil {
			return err
		}
		buffer := bufio.NewWriter(p.Stdout)
		e.app = a
		e.out = safeWriter{buffer}
		e.engine = a.newEngine(flows, nil)
		e.ops = operator.New(a.db, e.engine, a.decoder(), a.cfg.Approvals.Required)
		err = run(ctx, e)
		return cmp.Or(err, buffer.Flush())
	})
	return cmd
}

func osUser() string {
	if u, err := user.Current(); err == nil && u.Username != "" {
		return u.Username
	}
	return "uid " + strconv.Itoa(os.Getuid())
}

func printJSON[Value any](out io.Writer, value Value) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// serials reads the arguments as numbers of letters, refunds or approvals.
func (e *invocation) serials() (ids []int64, err error) {
	for _, arg := range e.args {
		id, err := strconv.ParseInt(arg, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("id: %.40q is not a whole number", arg)
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// span is the flags --since and --until.
type span struct{ since, until string }

func (s *span) addFlags(cmd *cobra.Command, what string) {
	cmd.Flags().StringVar(&s.since, "since", "", "only "+what+" since this `time`, or this long ago, such as 2h")
	cmd.Flags().StringVar(&s.until, "until", "", "only "+what+" before this `time`, or this long ago")
}

func (s *span) read(ctx context.Context, e *invocation) (since, until time.Time, err error) {
	now, err := e.db.Clock(ctx)
	if err != nil {
		return since, until, err
	}
	since, until, err = e.decoder().Period(s.since, s.until, now)
	if err != nil {
		bad, _ := errors.AsType[*order.Error](err)
		err = fmt.Errorf("--%s: give a duration with its unit, such as 2h, a date or a time: %s",
			bad.Field, bad.Message)
	}
	return since, until, err
}

// report runs something long with a progress line, and prints what came of it.
// done is what happens to each item, as in "12 replayed".
func (e *invocation) report(done string, run func(operator.Progress) (api.Report, error)) error {
	bar := e.startProgress(e.title)
	r, err := run(func(r api.Report) { bar.set(r.Matched, r.Failed) })
	bar.finish()
	switch {
	case err != nil && !r.Stopped && r.Matched == 0:
		return err
	case e.asJSON:
		err = errors.Join(err, printJSON(e.out, r))
	case r.Waiting():
		fmt.Fprintf(e.out,
			"Nothing changed yet: %d matched, and another operator must run `%s approvals approve %d`.\n",
			r.Approval.Matched, e.name, r.Approval.ID)
	default:
		printReport(e.out, done, r)
	}
	switch {
	case err != nil && r.Stopped:
		return fmt.Errorf("stopped after %d: %w", r.Matched, err)
	case err == nil && r.Failed > 0 && !r.DryRun:
		return fmt.Errorf("%d of %d failed", r.Failed, r.Matched)
	}
	return err
}

func printReport(out io.Writer, done string, r api.Report) {
	if r.DryRun {
		fmt.Fprintf(out, "Dry run, nothing changed: %d matched, %d would be %s, %d unchanged, %d would fail.\n",
			r.Matched, r.Done, done, r.Unchanged, r.Failed)
	} else {
		fmt.Fprintf(out, "%d matched, %d %s, %d unchanged, %d failed.\n",
			r.Matched, r.Done, done, r.Unchanged, r.Failed)
	}
	if r.WithRefunds > 0 {
		fmt.Fprintf(out, "%d of them have a payment that was sent for refund, and are unpaid without it. With "+
			"--accept-payment, a reopen keeps such money unless its refund has been made.\n", r.WithRefunds)
	}
	if r.DueAtOnce > 0 {
		fmt.Fprintf(out, "%d would be past their deadline, and end at once.\n", r.DueAtOnce)
	}
	if r.Preview != "" && r.Done > 0 {
		fmt.Fprintf(out, "To act on exactly these, run the command with --preview %s in place of --dry-run.\n",
			r.Preview)
	}
	for _, f := range r.Failures {
		fmt.Fprintf(out, "  %s: %s: %s\n", oneLine(f.ID), oneLine(f.Code), oneLine(f.Detail))
	}
	if more := r.Failed - len(r.Failures); more > 0 {
		fmt.Fprintf(out, "  and %d more\n", more)
	}
}
