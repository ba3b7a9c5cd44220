package api

import (
	"slices"
	"time"
)

// Reconciliation is the result of checking the promises against the data. Its
// JSON is a stored format.
type Reconciliation struct {
	CheckedAt  time.Time `json:"checked_at"`
	Since      time.Time `json:"since,omitzero" doc:"If set, only orders that have a timer or changed since then were checked."`
	DurationMS int64     `json:"duration_ms"`
	Orders     int64     `json:"orders" doc:"How many orders were checked."`
	Findings   []Finding `json:"findings" doc:"Empty when all is well."`
}

// Finding is one kind of damage.
type Finding struct {
	Kind    string   `json:"kind"`
	Meaning string   `json:"meaning"`
	Count   int64    `json:"count"`
	Sample  []string `json:"sample" doc:"Up to ten order ids or, for stock_mismatch, SKUs."`
}

// Add counts a finding in with those of its kind.
func (r *Reconciliation) Add(f Finding) {
	i := slices.IndexFunc(r.Findings, func(known Finding) bool { return known.Kind == f.Kind })
	if i >= 0 {
		known := &r.Findings[i]
		known.Count += f.Count
		known.Sample = append(known.Sample, f.Sample[:min(len(f.Sample), 10-len(known.Sample))]...)
	} else if f.Count > 0 {
		r.Findings = append(r.Findings, f)
	}
}
