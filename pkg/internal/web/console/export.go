package console

import (
	"io"

	"github.com/lapse/lapse/pkg/internal/sheet"
)

func (c *Console) exportReport(v *visit) error {
	period, by := v.reportRequest()
	return v.download("timeouts", func(w io.Writer) error {
		return c.Operator.ExportTimeouts(v.untimed, w, period, by)
	})
}

func (c *Console) exportOrders(v *visit) error {
	s, err := c.search(v)
	if err != nil {
		return err
	}
	return v.download("orders", func(w io.Writer) error { return c.Operator.ExportOrders(v.untimed, w, s.OrderFilter) })
}

func (v *visit) download(name string, write func(io.Writer) error) error {
	if v.form.err() != nil {
		return errBadAddress
	}
	_, err := sheet.Serve(v.w, name, write)
	return err
}
