package api

import (
	"time"

	"github.com/lapse/lapse/pkg/internal/scalar"
)

// Clock is the installation's time.
type Clock struct {
	Now time.Time `json:"now"`
}

// AdvanceRequest says how far to move a test clock.
type AdvanceRequest struct {
	By scalar.Duration `json:"by"`
}
