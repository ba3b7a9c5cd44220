package record

import (
	"encoding/json"
	"time"
)

// AuditEntry is something that an operator did.
type AuditEntry struct {
	ID     int64           `json:"id"`
	At     time.Time       `json:"at"`
	Actor  string          `json:"actor"`
	Action string          `json:"action"`
	Detail json.RawMessage `json:"detail" doc:"Depends on the action."`
}
