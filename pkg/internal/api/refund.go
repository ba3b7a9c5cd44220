package api

import (
	"time"

	"github.com/lapse/lapse/pkg/internal/order/ledger"
)

// Refund is a payment that must go back.
type Refund struct {
	ID         int64          `json:"id"`
	OrderID    string         `json:"order_id"`
	Reason     string         `json:"reason" enum:"late_payment,second_payment,part_payment,wrong_currency"`
	Payment    ledger.Payment `json:"payment"`
	Amount     *int64         `json:"amount,omitempty" doc:"The payment's amount, or else the order's."`
	Currency   string         `json:"currency,omitempty"`
	At         time.Time      `json:"at"`
	ResolvedAt time.Time      `json:"resolved_at,omitzero" required:"false"`
	ResolvedBy string         `json:"resolved_by,omitempty"`
	Withdrawn  bool           `json:"withdrawn,omitempty" doc:"It was resolved without a refund, since the order kept the money after all."`
}

// RefundFilter selects refunds.
type RefundFilter struct {
	ID           int64
	OrderID      string
	Search       string // a part of the order's id, the reference or the provider, in any letter case
	WithResolved bool
}
