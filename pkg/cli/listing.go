package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
)

// paging is the flags --limit and --cursor.
type paging struct {
	limit  int
	cursor int64
}

func (p *paging) addFlags(cmd *cobra.Command, limit int) {
	cmd.Flags().IntVar(&p.limit, "limit", limit, "at most this many; 0 for all")
	cmd.Flags().Int64Var(&p.cursor, "cursor", 0, "go on from where an earlier list ended")
}

// listing is a list of numbered items, printed a page at a time.
type listing[Item any] struct {
	paging
	pageSize int // 1000 if zero
	read     func(cursor int64, limit int) ([]Item, error)
	id       func(Item) int64
	// text prints a page for a reader.
	text func(page []Item, first bool) error
}

func (l listing[Item]) print(e *invocation) error {
	if l.limit < 0 || l.cursor < 0 {
		return errors.New("--limit and --cursor must not be negative")
	}
	if l.pageSize == 0 {
		l.pageSize = 1000
	}
	printed := 0
	more := true
	for more && (l.limit == 0 || printed < l.limit) {
		size := l.pageSize
		if l.limit > 0 {
			size = min(size, l.limit-printed)
		}
		page, err := l.read(l.cursor, size+1)
		if err != nil {
			return err
		}
		more = len(page) > size
		page = page[:min(len(page), size)]
		if len(page) == 0 {
			break
		}
		if e.asJSON {
			err = printItems(e, page, printed == 0)
		} else {
			err = l.text(page, printed == 0)
		}
		if err != nil {
			return err
		}
		printed += len(page)
		l.cursor = l.id(page[len(page)-1])
	}
	switch {
	case e.asJSON && printed == 0:
		fmt.Fprintln(e.out, `{"items":[],"next_cursor":null}`)
	case e.asJSON && more:
		fmt.Fprintf(e.out, "\n],\"next_cursor\":\"%d\"}\n", l.cursor)
	case e.asJSON:
		fmt.Fprintln(e.out, "\n],\"next_cursor\":null}")
	case printed == 0:
		fmt.Fprintln(e.out, "None.")
	case more:
		fmt.Fprintf(e.out, "For more, add --cursor %d\n", l.cursor)
	}
	return nil
}

// printItems writes a part of the same document that the API gives for a list.
func printItems[Item any](e *invocation, page []Item, first bool) error {
	for i, item := range page {
		before := ",\n"
		if first && i == 0 {
			before = "{\"items\":[\n"
		}
		text, err := json.Marshal(item)
		if err == nil {
			_, err = fmt.Fprintf(e.out, "%s%s", before, text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// table prints pages in columns, under a heading whose names are separated by spaces.
func table[Item any](e *invocation, heading string, row func(Item) []string) func([]Item, bool) error {
	return func(page []Item, first bool) error {
		w := tabwriter.NewWriter(e.out, 0, 0, 2, ' ', 0)
		if first {
			fmt.Fprintln(w, strings.ReplaceAll(heading, " ", "\t"))
		}
		for _, item := range page {
			cells := row(item)
			for i, cell := range cells {
				cells[i] = oneLine(cell)
				if cell == "" {
					cells[i] = "-"
				}
			}
			fmt.Fprintln(w, strings.Join(cells, "\t"))
		}
		return w.Flush()
	}
}

// clip keeps a table's line readable. --json has the whole text.
func clip(text string, characters int) string {
	if short := fmt.Sprintf("%.*s", characters, text); short != text {
		return short + "…"
	}
	return text
}

func timeText(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339)
}
