// Package wakeup describes the message that tells a consumer when to look at its timers.
package wakeup

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/lapse/lapse/pkg/internal/order"
)

// Wakeup names orders whose timers wake within the same second. Its JSON is the
// body of a timer message, and so a stored format.
type Wakeup struct {
	ID        uuid.UUID `json:"-"`
	PublishAt time.Time `json:"-"` // from when any process may publish it
	First     time.Time `json:"first"`
	Last      time.Time `json:"last"`
	OrderIDs  []string  `json:"order_ids"`
}

// MaxOrders is the most that one timer message names.
const MaxOrders = 1000

// New makes a wake-up for one order.
func New(orderID string, wakeAt, publishAt time.Time) Wakeup {
	return Wakeup{uuid.New(), publishAt, wakeAt, wakeAt, []string{orderID}}
}

// Add names more orders, which wake between two moments.
func (w *Wakeup) Add(first, last time.Time, orderIDs ...string) {
	if len(w.OrderIDs) == 0 || first.Before(w.First) {
		w.First = first
	}
	if last.After(w.Last) {
		w.Last = last
	}
	w.OrderIDs = append(w.OrderIDs, orderIDs...)
}

// Read reads the body of a timer message.
func Read(body []byte) (w Wakeup, err error) {
	if err = json.Unmarshal(body, &w); err == nil && w.First.IsZero() {
		err = order.Invalidf("first", "is missing")
	}
	if slices.ContainsFunc(w.OrderIDs, func(id string) bool { return strings.ContainsRune(id, 0) }) {
		err = order.Invalidf("order_ids", "holds NUL")
	}
	if err != nil {
		return Wakeup{}, order.Errorf(order.Malformed, "not a timer message: %v", err)
	}
	w.Add(w.First, w.First) // so that it ends no sooner than it begins
	return w, nil
}
