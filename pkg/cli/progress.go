package cli

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/lapse/lapse/pkg/internal/engine"
)

// progress shows that a long command is at work: in place on a terminal, and
// elsewhere as a line now and then.
type progress struct {
	out     io.Writer
	what    string
	bar     *progressbar.ProgressBar // nil unless out is a terminal
	shown   time.Time
	printed bool // a line has been printed
}

// startProgress begins on standard error. Call finish before printing anything else.
func (p *program) startProgress(what string) *progress {
	pr := &progress{out: p.Stderr, what: what, shown: time.Now()}
	if f, ok := p.Stderr.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		pr.bar = progressbar.NewOptions(-1,
			progressbar.OptionSetWriter(f),
			progressbar.OptionSetDescription(what),
			progressbar.OptionShowCount(),
			progressbar.OptionShowIts(),
			progressbar.OptionSetItsString("items"),
			progressbar.OptionSpinnerType(14),
			progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionClearOnFinish())
	}
	return pr
}

// set says how many items have been dealt with, and how many of them failed.
func (p *progress) set(items, failed int) {
	switch {
	case p.bar != nil:
		if failed > 0 {
			p.bar.Describe(fmt.Sprintf("%s, %d failed", p.what, failed))
		}
		_ = p.bar.Set(items) // a terminal that has gone stops no work
	case time.Since(p.shown) > 5*time.Second || !p.printed && items >= engine.MaxBatch:
		p.shown = time.Now()
		p.printed = true
		fmt.Fprintf(p.out, "%s: %d so far, %d failed\n", p.what, items, failed)
	}
}

func (p *progress) finish() {
	if p.bar != nil {
		_ = p.bar.Finish()
	}
}
