package console

// watches shows each watch's health and report.
func (c *Console) watches(v *visit) error {
	reports, err := c.Operator.WatchReports(v.untimed)
	if err != nil {
		return err
	}
	return render(v, "watches", reports)
}
