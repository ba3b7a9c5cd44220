package api

import (
	"encoding/json"
	"time"
)

// The states of an approval.
const (
	ApprovalPending  = "pending"
	ApprovalApproved = "approved"
	ApprovalRejected = "rejected"
)

// Approval is a correction that needs a second operator.
type Approval struct {
	ID          int64           `json:"id"`
	Action      string          `json:"action" enum:"reopen,cancel,discard,release"`
	Request     json.RawMessage `json:"request" doc:"The action's body, with until set to no later than requested_at."`
	Matched     int             `json:"matched" doc:"How many orders or letters it selected when it was requested."`
	RequestedBy string          `json:"requested_by"`
	RequestedAt time.Time       `json:"requested_at"`
	State       string          `json:"state" enum:"pending,approved,rejected"`
	DecidedBy   string          `json:"decided_by,omitempty"`
	DecidedAt   time.Time       `json:"decided_at,omitzero" required:"false"`
	Preview     string          `json:"preview,omitempty" doc:"The dry run whose orders or letters, and no others, it covers."`
	Failure     string          `json:"failure,omitempty" doc:"Why its run did not do all that was approved."`
	Result      json.RawMessage `json:"result,omitempty" doc:"The report of its run."`
}
