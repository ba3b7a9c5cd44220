package record

import (
	"encoding/json"
)

// Preview is a dry run that was kept, so that a person acts on what they saw.
type Preview struct {
	ID      string
	Action  string
	Request json.RawMessage
	Items   int
	Started bool
	Result  json.RawMessage // nil until its run has ended
}

// PreviewItem is an order at the version that a preview saw, or a dead letter.
type PreviewItem struct {
	ID      string
	Version int
}
