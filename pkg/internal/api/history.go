package api

import "time"

// Change is a row of an order's history.
type Change struct {
	Version   int       `json:"version"`
	Action    string    `json:"action"`
	From      *string   `json:"from" doc:"Null for the first."`
	To        string    `json:"to"`
	Source    string    `json:"source" enum:"api,upstream,timer,scan,replay,operator,watch,provider"`
	RequestID string    `json:"request_id"`
	At        time.Time `json:"at"`
}

// EventFilter selects events in history. A zero field selects all.
type EventFilter struct {
	OrderID string    `json:"order_id,omitempty"`
	Since   time.Time `json:"since,omitzero" required:"false"`
	Until   time.Time `json:"until,omitzero" required:"false"`
}

// ResendRequest selects events to send again. It needs since or order_id.
type ResendRequest struct {
	EventFilter
	Subscription string `json:"subscription,omitempty" doc:"Only to this one; the events exchange is \"exchange\". To all by default."`
	DryRun       bool   `json:"dry_run,omitempty"`
}
