package client

import (
	"context"
	"time"
)

// Customer is a passenger's record.
type Customer struct {
	ID      string   `json:"id"`
	NoShows int      `json:"no_shows"` // within Window
	Window  Duration `json:"window"`
	Tags    []string `json:"tags"`
}

// Driver is a driver's record.
type Driver struct {
	ID                     string        `json:"id"`
	OpenRides              []string      `json:"open_rides"`           // order ids, at most 100
	Compensation           int64         `json:"compensation"`         // the first of CompensationByCurrency
	CompensatedTimeouts    int           `json:"compensated_timeouts"` // within Window
	Ledger                 []LedgerEntry `json:"ledger"`               // the latest 100
	Window                 Duration      `json:"window"`
	Tags                   []string      `json:"tags"`
	CompensationByCurrency []Money       `json:"compensation_by_currency"`
}

// LedgerEntry is compensation earned or, below zero, taken back.
type LedgerEntry struct {
	ID       string    `json:"id"`
	OrderID  string    `json:"order_id"`
	Amount   int64     `json:"amount"`
	Currency string    `json:"currency,omitzero"`
	At       time.Time `json:"at"`
}

// Customer gets a customer's no-shows and tags.
func (c *Client) Customer(ctx context.Context, id string) (Customer, error) {
	return get[Customer](ctx, c, "customers", id)
}

// Driver gets a driver's open rides, compensation and tags.
func (c *Client) Driver(ctx context.Context, id string) (Driver, error) {
	return get[Driver](ctx, c, "drivers", id)
}

// Money is an amount in minor units.
type Money struct {
	Currency string `json:"currency"`
	Amount   int64  `json:"amount"`
}
