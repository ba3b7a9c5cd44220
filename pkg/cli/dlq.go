package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/operator"
)

func (p *program) dlqCommand() *cobra.Command {
	return group("dlq", "Work with dead letters", p.dlqList(), p.dlqShow(),
		p.dlqAction("replay", "Try dead letters again", "replayed", (*operator.Service).Replay),
		p.dlqAction("discard", "Close dead letters without trying them", "discarded", (*operator.Service).Discard))
}

// letterFlags select dead letters, together with the ids among the arguments.
type letterFlags struct {
	api.Letters
	periodFlags
}

func (f *letterFlags) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.Reason, "reason", "", "only letters with this reason `code`")
	cmd.Flags().StringVar(&f.Kind, "kind", "", "only letters of this `kind`: upstream, timer or delivery")
	cmd.Flags().StringVar(&f.OrderID, "order", "", "only letters about the order with this `id`")
	cmd.Flags().BoolVar(&f.All, "all", false, "every open letter, when there is no filter")
	f.periodFlags.addFlags(cmd, "letters stored")
}

func (f *letterFlags) read(ctx context.Context, e *invocation) (err error) {
	f.IDs, err = e.numericIDs()
	if err == nil {
		f.Since, f.Until, err = f.periodFlags.read(ctx, e)
	}
	return err
}

// letterListFlags are the flags of dlq list and dlq show.
type letterListFlags struct {
	letterFlags
	paging
}

func (f *letterListFlags) addFlags(cmd *cobra.Command) {
	f.letterFlags.addFlags(cmd)
	f.paging.addFlags(cmd, 0)
	cmd.Flags().StringVar(&f.State, "state", "",
		"only letters in this `state`: open, replayed, discarded or any (default: open, or any with ids)")
}

func (f *letterListFlags) read(ctx context.Context, e *invocation) error {
	if err := f.letterFlags.read(ctx, e); err != nil {
		return err
	}
	if f.State == "" && len(f.IDs) > 0 {
		f.State = operator.AnyState
	}
	return operator.CheckLetterFilter(&f.LetterFilter)
}

func (p *program) dlqList() *cobra.Command {
	var f letterListFlags
	cmd := &cobra.Command{Use: "list [ID...]", Short: "List dead letters, oldest first"}
	f.addFlags(cmd)
	return p.operatorCommand(cmd, func(ctx context.Context, e *invocation) error {
		if err := f.read(ctx, e); err != nil {
			return err
		}
		return listing[api.DeadLetter]{
			paging: f.paging,
			id:     func(l api.DeadLetter) int64 { return l.ID },
			read: func(after int64, limit int) ([]api.DeadLetter, error) {
				return e.db.Letters.List(ctx, f.LetterFilter, after, limit)
			},
			text: table(e, "ID STORED STATE KIND REASON ATTEMPTS ORDER ERROR", func(l api.DeadLetter) []string {
				return []string{
					strconv.FormatInt(l.ID, 10), timeText(l.CreatedAt), l.State, l.Kind, l.Reason,
					strconv.Itoa(l.Attempts), clip(l.OrderID, 40), clip(l.Error, 100),
				}
			}),
		}.print(e)
	})
}

func (p *program) dlqShow() *cobra.Command {
	var f letterListFlags
	cmd := &cobra.Command{Use: "show [ID...]", Short: "Print dead letters with their headers and bodies"}
	f.addFlags(cmd)
	return p.operatorCommand(cmd, func(ctx context.Context, e *invocation) error {
		if len(e.args) == 0 && !f.All && f.Reason+f.Kind+f.OrderID+f.State+f.since+f.until == "" {
			return errors.New("give ids or a filter, or --all")
		}
		if err := f.read(ctx, e); err != nil {
			return err
		}
		for _, id := range f.IDs {
			if _, err := e.ops.Letter(ctx, id); err != nil {
				return err
			}
		}
		return listing[api.Letter]{
			paging:   f.paging,
			pageSize: 10,
			id:       func(l api.Letter) int64 { return l.ID },
			read: func(after int64, limit int) ([]api.Letter, error) {
				found, err := e.db.Letters.List(ctx, f.LetterFilter, after, limit)
				whole := make([]api.Letter, len(found))
				for i := 0; i < len(found) && err == nil; i++ {
					whole[i], err = e.ops.Letter(ctx, found[i].ID)
				}
				return whole, err
			},
			text: e.printLetters,
		}.print(e)
	})
}

func (e *invocation) printLetters(page []api.Letter, first bool) error {
	for i, l := range page {
		if !first || i > 0 {
			fmt.Fprintln(e.out)
		}
		for _, field := range [][2]string{
			{"id", strconv.FormatInt(l.ID, 10)}, {"state", l.State}, {"kind", l.Kind}, {"reason", l.Reason},
			{"error", l.Error}, {"attempts", strconv.Itoa(l.Attempts)}, {"order", l.OrderID}, {"event", l.EventID},
			{"subscription", l.Subscription}, {"exchange", l.Exchange}, {"routing key", l.RoutingKey},
			{"message id", l.MessageID}, {"received", timeText(l.ReceivedAt)}, {"stored", timeText(l.CreatedAt)},
			{"handled", timeText(l.HandledAt)}, {"handled by", l.HandledBy}, {"headers", string(l.Headers)},
		} {
			if field[1] != "" {
				fmt.Fprintf(e.out, "%-14s%s\n", field[0]+":", oneLine(field[1]))
			}
		}
		fmt.Fprintf(e.out, "%-14s%d bytes\n", "body:", len(l.Body))
		for line := range strings.Lines(l.Text) {
			if _, err := fmt.Fprintf(e.out, "  | %s\n", oneLine(strings.TrimSuffix(line, "\n"))); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *program) dlqAction(name, short, done string,
	handle func(*operator.Service, context.Context, string, api.Letters, operator.Progress) (api.Report, error),
) *cobra.Command {
	var f letterFlags
	cmd := &cobra.Command{Use: name + " [ID...]", Short: short}
	f.addFlags(cmd)
	addPreview(cmd, &f.DryRun, &f.Preview)
	cmd.Flags().Float64Var(&f.Rate, "rate", 0, "at most this many letters a second; 0 for no limit")
	return p.operatorCommand(cmd, func(ctx context.Context, e *invocation) error {
		if err := f.read(ctx, e); err != nil {
			return err
		}
		return e.report(done, func(progress operator.Progress) (api.Report, error) {
			return handle(e.ops, ctx, e.actor, f.Letters, progress)
		})
	})
}
