package api

// Stock is one counted SKU.
type Stock struct {
	SKU       string `json:"sku"`
	OnHand    int64  `json:"on_hand" db:"on_hand"`
	Held      int64  `json:"held"`
	Available int64  `json:"available" doc:"Below zero if imports or a lower on_hand left more held than there is."`
}
