package record

import "time"

// Reconciliation is the result of checking the promises against the data. Its
// JSON is a stored format.
type Reconciliation struct {
	CheckedAt  time.Time `json:"checked_at"`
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
