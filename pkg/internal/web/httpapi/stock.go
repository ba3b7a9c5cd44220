package httpapi

import (
	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/web/access"
)

func (a *API) stockRoutes() {
	handle(a, route{
		pattern: "PUT /v1/stock/{sku}",
		id:      "put-stock",
		summary: "Set what is on hand, and start counting the SKU",
		role:    access.Service,
		body:    body[api.StockRequest](),
	}, func(c *call) (stock api.Stock, err error) {
		sku, err := c.path("sku")
		if err != nil {
			return stock, err
		}
		onHand, err := a.Decoder.Stock(c.body)
		if err != nil {
			return stock, err
		}
		return a.DB.Stock.Put(c.Context(), sku, onHand)
	})
	handle(a, route{
		pattern: "GET /v1/stock/{sku}",
		id:      "get-stock",
		summary: "Get a SKU's level",
		role:    access.Viewer,
	}, func(c *call) (stock api.Stock, err error) {
		sku, err := c.path("sku")
		if err != nil {
			return stock, err
		}
		stock, found, err := a.DB.Stock.Get(c.Context(), sku)
		if err == nil && !found {
			err = order.Errorf(order.NotFound, "SKU %q is not counted; PUT its on_hand to start", sku)
		}
		return stock, err
	})
}
