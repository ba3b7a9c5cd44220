package api

import (
	"time"

	"github.com/lapse/lapse/pkg/internal/money"
	"github.com/lapse/lapse/pkg/internal/scalar"
)

// LedgerEntry is compensation earned or, below zero, taken back by a reopen.
type LedgerEntry struct {
	ID       string    `json:"id"`
	OrderID  string    `json:"order_id"`
	Amount   int64     `json:"amount"`
	Currency string    `json:"currency,omitempty"`
	At       time.Time `json:"at"`
}

// DriverRecord is what is known of a driver.
type DriverRecord struct {
	OpenRides           []string      `json:"open_rides" doc:"Order ids, at most 100."`
	Compensation        int64         `json:"compensation" doc:"The first of compensation_by_currency, in minor units."`
	Totals              []money.Total `json:"compensation_by_currency" doc:"All that the ledger holds for the driver, the currency last used first."`
	CompensatedTimeouts int           `json:"compensated_timeouts" doc:"No-fault cancels that earned money, within the window."`
	Ledger              []LedgerEntry `json:"ledger" doc:"The latest 100 entries."`
}

// Customer is a passenger's record.
type Customer struct {
	ID      string          `json:"id"`
	NoShows int             `json:"no_shows" doc:"Within the window."`
	Window  scalar.Duration `json:"window"`
	Tags    []string        `json:"tags"`
}

// Driver is a driver's record.
type Driver struct {
	ID string `json:"id"`
	DriverRecord
	Window scalar.Duration `json:"window"`
	Tags   []string        `json:"tags"`
}
