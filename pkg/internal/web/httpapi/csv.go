package httpapi

import (
	"context"
	"io"
	"strings"

	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/sheet"
)

func (c *call) wantsCSV() (bool, error) {
	format := strings.ToLower(c.query.Get("format"))
	if format != "" && format != "json" && format != "csv" {
		return false, order.Invalidf("format", "%.40q is not json or csv", format)
	}
	return format == "csv", nil
}

// streamCSV sends a file that may take longer than a read is allowed.
func (c *call) streamCSV(name string, write func(context.Context, io.Writer) error) (err error) {
	c.answered, err = sheet.Serve(c.w, name, func(w io.Writer) error { return write(c.untimed, w) })
	return err
}
