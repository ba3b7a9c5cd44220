package postgres

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/lapse/lapse/pkg/internal/wire"
)

// Routing is how the consumer that started last reads and delivers events, kept
// for operators' commands. It holds no address and no secret.
type Routing struct {
	Subscriptions []Route       `json:"subscriptions,omitempty"`
	Sources       []wire.Source `json:"sources,omitempty"`
	TimeZone      string        `json:"time_zone,omitempty"`
}

// Route is a subscription, or the events exchange.
type Route struct {
	Name     string   `json:"name"`
	Patterns []string `json:"patterns"`
	Webhook  bool     `json:"webhook,omitempty"`
}

// Route finds a subscription by name.
func (r Routing) Route(name string) (Route, bool) {
	i := slices.IndexFunc(r.Subscriptions, func(s Route) bool { return s.Name == name })
	if i < 0 {
		return Route{}, false
	}
	return r.Subscriptions[i], true
}

// Pack shares events out among parcels. A webhook's fail one by one, so they
// travel one by one.
func (r Route) Pack(events []EventRef, like Parcel) (parcels []Parcel) {
	size := 500
	if r.Webhook {
		size = 1
	}
	like.Subscription = r.Name
	for like.Events = range slices.Chunk(events, size) {
		parcels = append(parcels, like)
	}
	return parcels
}

// SaveRouting replaces the stored routing.
func (db *DB) SaveRouting(ctx context.Context, r Routing) error {
	text, err := json.Marshal(r)
	if err == nil {
		_, err = db.pool.ExecContext(ctx, `UPDATE routing SET settings = $1`, string(text))
	}
	return err
}

// SavedRouting gives what SaveRouting last stored.
func (db *DB) SavedRouting(ctx context.Context) (r Routing, err error) {
	var text []byte
	if err = db.pool.GetContext(ctx, &text, `SELECT settings FROM routing`); err == nil {
		err = json.Unmarshal(text, &r)
	}
	return r, err
}
