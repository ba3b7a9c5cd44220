package order

import "slices"

// Level is the stock of one counted SKU.
type Level struct {
	OnHand int64
	Held   int64
}

// StockState records what an order has done to stock.
type StockState struct {
	Phase StockPhase `json:"phase"`
	// Counted names the SKUs that had a level when the order held them. Only
	// these are given back, since the order took nothing from a SKU whose counting began later.
	Counted []string `json:"counted,omitempty"`
}

// StockPhase is how far an order's stock has got.
type StockPhase string

// The phases.
const (
	StockHeld     StockPhase = "held"
	StockTaken    StockPhase = "taken"
	StockReleased StockPhase = "released"
)

func (s *step) stockHolds() []Hold { return s.holdsOf(s.o.Details.Items) }

// holdsOf is a cart with each SKU once, in the order given.
func (s *step) holdsOf(items []Item) []Hold {
	if !s.flow.HoldsStock || s.o.State.Mirror != nil {
		return nil
	}
	var holds []Hold
	for _, item := range items {
		if i := slices.IndexFunc(holds, func(h Hold) bool { return h.ID == item.SKU }); i >= 0 {
			holds[i].Quantity += item.Quantity
		} else {
			holds = append(holds, Hold{HoldStock, item.SKU, item.Quantity})
		}
	}
	return holds
}

// holdStock holds the whole cart or none of it.
func (s *step) holdStock(evenIfShort bool) *Error {
	holds := s.stockHolds()
	if len(holds) == 0 {
		return nil
	}
	state := StockState{Phase: StockHeld}
	for _, h := range holds {
		level := s.Stock[h.ID]
		if level == nil {
			continue
		}
		if err := level.check(h); err != nil && !evenIfShort {
			return err
		}
		state.Counted = append(state.Counted, h.ID)
	}
	s.o.State.Stock = state
	s.shiftStock(0, 1)
	return nil
}

func (s *step) takeStock() {
	if s.o.State.Stock.Phase == StockHeld {
		s.shiftStock(-1, -1)
		s.o.State.Stock.Phase = StockTaken
	}
}

func (s *step) releaseStock() []Hold {
	switch s.o.State.Stock.Phase {
	case StockHeld:
		s.shiftStock(0, -1)
	case StockTaken:
		s.shiftStock(1, 0)
	default:
		return nil
	}
	s.o.State.Stock.Phase = StockReleased
	return s.stockHolds()
}

// shiftStock adds the cart, times each factor, to the levels that count it.
func (s *step) shiftStock(onHand, held int64) {
	for _, item := range s.o.Details.Items {
		if level := s.Stock[item.SKU]; level != nil && slices.Contains(s.o.State.Stock.Counted, item.SKU) {
			level.OnHand += onHand * item.Quantity
			level.Held += held * item.Quantity
		}
	}
}

// changeCart makes the held stock follow new items, or changes nothing. It gives
// the quantities by which the order holds less, and more.
func (s *step) changeCart(items []Item) (less, more []Hold, err *Error) {
	o := s.o
	was := s.stockHolds()
	now := s.holdsOf(items)
	less = beyond(was, now)
	more = beyond(now, was)
	for _, h := range more {
		level := s.Stock[h.ID]
		if level == nil {
			continue
		}
		if !slices.Contains(o.State.Stock.Counted, h.ID) {
			h.Quantity = quantityOf(now, h.ID)
		}
		if err := level.check(h); err != nil {
			return nil, nil, err
		}
	}
	s.shiftStock(0, -1)
	state := StockState{}
	for _, h := range now {
		state.Phase = StockHeld
		if s.Stock[h.ID] != nil && (slices.Contains(o.State.Stock.Counted, h.ID) || quantityOf(more, h.ID) > 0) {
			state.Counted = append(state.Counted, h.ID)
		}
	}
	o.Details.Items = items
	o.State.Stock = state
	s.shiftStock(0, 1)
	return less, more, nil
}

func (l *Level) check(wanted Hold) *Error {
	if available := l.OnHand - l.Held; available < wanted.Quantity {
		return Errorf(OutOfStock, "%d of SKU %q wanted, %d available", wanted.Quantity, wanted.ID, max(available, 0))
	}
	return nil
}

// beyond is what one cart holds over and above another.
func beyond(cart, other []Hold) (rest []Hold) {
	for _, h := range cart {
		h.Quantity -= quantityOf(other, h.ID)
		if h.Quantity > 0 {
			rest = append(rest, h)
		}
	}
	return rest
}

func quantityOf(cart []Hold, sku string) int64 {
	if i := slices.IndexFunc(cart, func(h Hold) bool { return h.ID == sku }); i >= 0 {
		return cart[i].Quantity
	}
	return 0
}
