package record

import "github.com/lapse/lapse/pkg/internal/order"

// Notice is a provider's verified word that a payment was made. Its JSON is a stored format.
type Notice struct {
	ID      string        `json:"id"`
	Payment order.Payment `json:"payment"`
	// OrderID is what the provider has as the merchant's number, which may be an order's id.
	OrderID string `json:"order_id,omitempty"`
}
