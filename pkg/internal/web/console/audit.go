package console

import "github.com/lapse/lapse/pkg/internal/record"

func (c *Console) audit(v *visit) error {
	before, err := v.number("after")
	if err != nil {
		return err
	}
	entries, err := c.DB.AuditLog(v.Context(), before, pageSize+1)
	if err != nil {
		return err
	}
	return render(v, "audit", listOf(v, entries, func(e record.AuditEntry) string { return decimal(e.ID) }))
}
