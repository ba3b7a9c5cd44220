package postgres

import (
	"context"
	"database/sql"
	"time"

	"github.com/lapse/lapse/pkg/internal/installation"
)

// Outbox is how deliveries stand at one moment.
type Outbox struct {
	Now       time.Time
	TestClock bool
	// Unshared is when the oldest event not yet assigned to subscriptions was written, or zero.
	Unshared time.Time
	Lines    []SubscriptionState

	consumer installation.Part // only SeenAt is set: when any consumer was last seen
}

// SubscriptionState is the part of the outbox that one subscription has.
type SubscriptionState struct {
	Route
	// Installed is false once it has been retired.
	Installed bool
	// Untracked says that the table subscriptions is out of date, so SubscriptionStore.Track must run.
	Untracked bool
	// First is the earliest time at which a row is due, or zero for no rows.
	First              time.Time
	DownSince, ProbeAt time.Time
	Unreachable        bool
	TestAsked          bool

	part installation.Part
}

// NextTry is when something is next to be sent, or zero for never.
func (l SubscriptionState) NextTry() time.Time {
	if !l.First.IsZero() && l.ProbeAt.After(l.First) {
		return l.ProbeAt
	}
	return l.First
}

// served reports whether a running consumer has a subscription's settings.
func (o Outbox) served(l SubscriptionState) bool {
	return l.Installed && l.part.SeenAt.After(l.part.AddedAt) && !l.part.Unattended(o.Now) &&
		!o.consumer.Unattended(o.Now)
}

// State reads how deliveries stand, and the clock, in one statement. Without the
// LIMIT the planner expects hundreds of rows in control, and compiles the statement each time.
func (store OutboxStore) State(ctx context.Context) (o Outbox, err error) {
	err = each(ctx, store.db.pool, func(rows *sql.Rows) error {
		var (
			l        SubscriptionState
			name     sql.NullString
			settings []byte
		)
		err := rows.Scan(stamp{&o.Now}, &o.TestClock, stamp{&o.consumer.SeenAt}, stamp{&o.Unshared}, &name, &settings,
			stamp{&l.part.AddedAt}, stamp{&l.part.SeenAt},
			&l.Untracked, stamp{&l.First}, stamp{&l.DownSince}, stamp{&l.ProbeAt}, &l.Unreachable, &l.TestAsked)
		if err != nil || !name.Valid {
			return err
		}
		l.Installed = settings != nil
		l.Route, err = readRoute(name.String, settings)
		o.Lines = append(o.Lines, l)
		return err
	}, `SELECT now, test_clock, consumer_seen_at,
			(SELECT min(next_at) FROM outbox WHERE subscription = ''),
			l.name, l.settings, added_at, seen_at,
			l.settings IS NOT NULL AND l.settings IS DISTINCT FROM route,
			(SELECT min(next_at) FROM outbox WHERE subscription = l.name),
			down_since, probe_at, unreachable IS TRUE, (test_state = 'asked') IS TRUE
		FROM (SELECT `+clockReading+` AS now, test_clock, consumer_seen_at FROM `+controlRow+`) clock
		LEFT JOIN (`+installedRoutes+` p FULL JOIN subscriptions USING (name)) l ON true ORDER BY l.name`)
	if err != nil {
		return o, doing("reading the outbox", err)
	}
	store.db.sawClock(o.Now)
	return o, nil
}

// NextDelivery is the timer.Agenda of deliveries. It leaves out what no running
// process can send.
func (store OutboxStore) NextDelivery(ctx context.Context) (next time.Time, underWay bool, err error) {
	var names []string
	o, err := store.State(ctx)
	if err != nil || o.consumer.Unattended(o.Now) {
		return next, false, err
	}
	for _, l := range o.Lines {
		if o.served(l) && !l.Unreachable {
			names = append(names, l.Name)
		}
	}
	err = store.db.pool.QueryRowContext(ctx, `SELECT min(greatest(first, probe_at)),
			coalesce(bool_or(EXISTS (
				SELECT FROM outbox WHERE subscription = n.name AND next_at > $2 AND leased)), false)
		FROM unnest($1::text[]) n(name) LEFT JOIN subscriptions s ON s.name = n.name,
			LATERAL (SELECT min(next_at) AS first FROM outbox WHERE subscription = n.name) due
		WHERE first IS NOT NULL`, stringArray(append(names, "")), o.Now).Scan(stamp{&next}, &underWay)
	return next, underWay, doing("looking for deliveries", err)
}

// Abandoned names subscriptions that have had rows due for long, though the
// installation has never had them: a consumer of the release before parts wrote those.
func (store OutboxStore) Abandoned(ctx context.Context, after time.Duration) (names []string, err error) {
	err = store.db.pool.SelectContext(ctx, &names, `SELECT DISTINCT subscription FROM outbox
		WHERE subscription <> '' AND next_at < $1 AND subscription NOT IN (SELECT name FROM subscriptions)`,
		store.db.Now().Add(-after))
	return names, doing("looking for abandoned deliveries", err)
}
