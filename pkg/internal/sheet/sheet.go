// Package sheet writes CSV that a spreadsheet opens as it was meant.
package sheet

import (
	"bufio"
	"encoding/csv"
	"io"
	"mime"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/lapse/lapse/pkg/internal/money"
)

// ContentType is that of what a Writer writes.
const ContentType = "text/csv; charset=utf-8"

// Cell is one value. The zero Cell is empty.
type Cell struct{ text string }

// A spreadsheet would run the first kind as a formula. Of the others it would drop
// the leading zeros or the digits after the 15th, or make 1.2E+04 of 12e3.
var misread = regexp.MustCompile(`^(\s*[=+\-@＝＋－＠]|[\t\r\n]|0\d+$|\d{12,}$|\d+[eE]\d+$)`)

// Text is text that a user gave. An apostrophe goes before any that would be misread.
func Text(text string) Cell {
	if misread.MatchString(text) {
		text = "'" + text
	}
	return Cell{strings.ToValidUTF8(text, "\uFFFD")}
}

// Int is a whole number.
func Int(n int64) Cell { return Cell{strconv.FormatInt(n, 10)} }

// Money is minor units as a decimal, such as 25.90.
func Money(minor int64, currency string) Cell { return Cell{money.Decimal(minor, currency)} }

// Time is a moment in its own zone, in the form that spreadsheets read. The zero time is empty.
func Time(t time.Time) Cell {
	if t.IsZero() {
		return Cell{}
	}
	return Cell{t.Format(time.DateTime)}
}

// Writer streams rows. Nothing reaches its destination before a few kilobytes have gathered.
type Writer struct {
	csv    *csv.Writer
	record []string
}

// NewWriter starts a sheet with its row of headings.
func NewWriter(to io.Writer, headings ...string) *Writer {
	// Errors stay in the buffer, and come out of Row or Flush.
	buffer := bufio.NewWriter(to)
	_, _ = buffer.WriteString("\uFEFF") // without it, Excel takes UTF-8 for the local code page
	w := &Writer{csv: csv.NewWriter(buffer)}
	w.csv.UseCRLF = true
	_ = w.csv.Write(headings)
	return w
}

// Row adds a row.
func (w *Writer) Row(cells ...Cell) error {
	w.record = w.record[:0]
	for _, c := range cells {
		w.record = append(w.record, c.text)
	}
	return w.csv.Write(w.record)
}

// Flush writes what is left.
func (w *Writer) Flush() error {
	w.csv.Flush()
	return w.csv.Error()
}

// Serve sends a sheet as a download, and reports whether any of it went out. If none
// did, the caller can still answer with the error.
func Serve(w http.ResponseWriter, name string, write func(io.Writer) error) (started bool, err error) {
	d := download{to: w, name: name}
	if err = write(&d); err != nil && d.started {
		panic(http.ErrAbortHandler) // a file that just stopped would look whole
	}
	return d.started, err
}

type download struct {
	to      http.ResponseWriter
	name    string
	started bool
}

func (d *download) Write(p []byte) (int, error) {
	if !d.started {
		d.started = true
		d.to.Header().Set("Content-Type", ContentType)
		d.to.Header().Set("Content-Disposition",
			mime.FormatMediaType("attachment", map[string]string{"filename": d.name + ".csv"}))
	}
	// a long file is not a slow reader
	_ = http.NewResponseController(d.to).SetWriteDeadline(time.Now().Add(time.Minute))
	return d.to.Write(p)
}
