package postgres

import (
	"context"
	"database/sql"

	"github.com/google/uuid"

	"github.com/lapse/lapse/pkg/internal/api"
)

// SubscriptionStore knows where events go, and how their delivery is doing.
type SubscriptionStore struct{ db *DB }

// Track updates the table subscriptions from the installation's parts. After a change of patterns,
// events count as owed only once relays have had RoutesLast to learn of it.
func (store SubscriptionStore) Track(ctx context.Context) error {
	_, err := store.db.pool.ExecContext(ctx, insertFrom(`subscriptions AS s (name, route, owed_since)`,
		`SELECT name, settings, added_at FROM `+installedRoutes+` p ORDER BY name`,
		`(name) DO UPDATE SET route = excluded.route, owed_since = greatest(s.owed_since, $1)
			WHERE s.route <> excluded.route`),
		store.db.Now().Add(RoutesLast))
	return doing("recording the subscriptions", err)
}

func (tx *Tx) noteHealth(ctx context.Context, name string, news Health) error {
	if news.Back {
		if _, err := tx.RetryNow(ctx, name); err != nil {
			return err
		}
	}
	if news.Error == "" {
		return nil
	}
	_, err := tx.conn.ExecContext(ctx, `UPDATE subscriptions SET
			last_error = $2, failed_at = $3, probe_at = coalesce($4, probe_at),
			down_since = coalesce(down_since, CASE WHEN $4::timestamptz IS NOT NULL THEN $3::timestamptz END)
		WHERE name = $1`,
		name, storable(news.Error), tx.Now(), nullTime(news.ProbeAt))
	return err
}

// RetryNow ends every wait of a subscription, and counts the events that it is owed.
func (tx *Tx) RetryNow(ctx context.Context, name string) (events int, err error) {
	err = tx.conn.GetContext(ctx, &events,
		`WITH up AS (UPDATE subscriptions SET down_since = NULL, probe_at = NULL WHERE name = $1),
		due AS (UPDATE outbox SET next_at = created_at WHERE id = ANY(ARRAY(
			SELECT id FROM outbox WHERE subscription = $1 AND next_at > $2 AND NOT leased FOR UPDATE SKIP LOCKED)))
		SELECT coalesce(sum(size), 0) FROM outbox WHERE subscription = $1`, name, tx.Now())
	return events, doing("bringing retries forward", err)
}

// SetUnreachable records why a subscription's broker cannot be reached, or with "" that it can.
func (store SubscriptionStore) SetUnreachable(ctx context.Context, name, why string) error {
	_, err := store.db.pool.ExecContext(ctx, `UPDATE subscriptions SET
			unreachable = $2 <> '',
			last_error = coalesce(nullif($2, ''), last_error),
			failed_at = CASE WHEN $2 <> '' THEN $3 ELSE failed_at END
		WHERE name = $1`, name, why, store.db.Now())
	return doing("recording whether a subscription can be reached", err)
}

// List lists the installation's subscriptions by name. Counts stop at a million rows.
func (store SubscriptionStore) List(ctx context.Context) ([]api.Subscription, error) {
	o, err := store.db.Outbox.State(ctx)
	if err != nil {
		return nil, err
	}
	all := []api.Subscription{}
	for _, l := range o.Lines {
		if !l.Installed {
			continue
		}
		s := api.Subscription{
			Name:      l.Name,
			Kind:      l.Kind(),
			Events:    l.Patterns,
			Served:    o.served(l),
			NextTry:   l.NextTry(),
			DownSince: l.DownSince,
		}
		err := store.db.pool.QueryRowContext(ctx, `SELECT events, retrying, oldest, coalesce(last_error, ''), failed_at,
				(SELECT count(*) FROM dead_letters WHERE state = 'open' AND subscription = $1)
			FROM (
				SELECT coalesce(sum(size), 0) AS events,
					coalesce(sum(size) FILTER (WHERE attempts > 0), 0) AS retrying,
					min(created_at) AS oldest
				FROM (
					SELECT size, attempts, created_at FROM outbox WHERE subscription = $1 LIMIT 1000000) capped) backlog
			LEFT JOIN subscriptions ON name = $1`, l.Name).
			Scan(&s.Backlog, &s.Retrying, stamp{&s.Oldest}, &s.LastError, stamp{&s.FailedAt}, &s.DeadLetters)
		if err != nil {
			return nil, doing("counting what a subscription is owed", err)
		}
		all = append(all, s)
	}
	return all, nil
}

// AskForTest asks whichever consumer serves a subscription to send it a test event.
func (tx *Tx) AskForTest(ctx context.Context, name string) error {
	_, err := tx.conn.ExecContext(ctx,
		`UPDATE subscriptions SET test_id = $2, test_state = 'asked', test_detail = '' WHERE name = $1`,
		name, uuid.NewString())
	return doing("asking for a test event", err)
}

// TakeTest gives the id of the test event that was asked for. Only one caller gets it; the others get
// zero.
func (store SubscriptionStore) TakeTest(ctx context.Context, name string) (id uuid.UUID, err error) {
	_, err = present(store.db.pool.GetContext(ctx, &id,
		`UPDATE subscriptions SET test_state = 'taken' WHERE name = $1 AND test_state = 'asked' RETURNING test_id`,
		name))
	return id, doing("taking a test event", err)
}

// FinishTest records what came of a test event.
func (store SubscriptionStore) FinishTest(ctx context.Context, id uuid.UUID, result api.SubscriptionTest) error {
	_, err := store.db.pool.ExecContext(ctx,
		`UPDATE subscriptions SET test_state = CASE WHEN $2 THEN 'delivered' ELSE 'failed' END, test_detail = $3
		WHERE test_id = $1`, id.String(), result.Delivered, storable(result.Detail))
	return doing("recording a test event", err)
}

// TestResult gives what came of a subscription's latest test event, or nil while that is not known.
func (store SubscriptionStore) TestResult(ctx context.Context, name string) (result *api.SubscriptionTest, err error) {
	err = each(ctx, store.db.pool, func(rows *sql.Rows) error {
		result = new(api.SubscriptionTest)
		return rows.Scan(&result.Delivered, &result.Detail)
	}, `SELECT test_state = 'delivered', test_detail FROM subscriptions
		WHERE name = $1 AND test_state IN ('delivered', 'failed')`, name)
	return result, doing("reading the result of a test event", err)
}
