package postgres

import (
	"context"
	"slices"
	"strings"
	"time"
)

// receiptLifetime is how far back a lost event can be found. It covers two daily reconciliations.
const receiptLifetime = 49 * time.Hour

// PurgeReceipts deletes up to limit receipts that are too old to be of use.
func (store RetentionStore) PurgeReceipts(ctx context.Context, limit int) (int, error) {
	n, err := store.purge(ctx, `DELETE FROM receipts WHERE ctid = ANY(ARRAY(
		SELECT ctid FROM receipts WHERE at < $1 ORDER BY at LIMIT $2 FOR UPDATE SKIP LOCKED))`,
		store.db.Now().Add(-receiptLifetime-time.Hour), limit)
	return n, doing("purging receipts", err)
}

// lostEvents checks that each recent event that a subscription was owed is in the
// outbox, or has a receipt. matches says whether a pattern matches a routing key.
func (tx *Tx) lostEvents(ctx context.Context, now time.Time, matches func(pattern, key string) bool) (check, error) {
	since := now.Add(-receiptLifetime)
	routing, err := savedRouting(ctx, tx.conn)
	if err != nil {
		return check{}, err
	}
	routes, err := tx.Routes(ctx)
	if err != nil {
		return check{}, err
	}
	var keys, owedTo, owedKeys []string
	if routing.Receipts { // false if the consumer that started last writes no receipts
		err = tx.conn.SelectContext(ctx, &keys,
			`SELECT DISTINCT event_key FROM history WHERE at >= $1 AND event_key IS NOT NULL`, since)
	}
	for _, key := range keys {
		_, eventType, _ := strings.Cut(key, ".")
		for _, r := range routes {
			if !slices.Contains(routing.Omit, eventType) &&
				slices.ContainsFunc(r.Patterns, func(p string) bool { return matches(p, key) }) {
				owedTo = append(owedTo, r.Name)
				owedKeys = append(owedKeys, key)
			}
		}
	}
	return check{
		"lost_events",
		"orders with an event that a subscription was owed, and that was neither delivered nor kept; " +
			"resend sends it again",
		// A join would be a nested loop, since the planner takes every array to be short.
		`WITH owed AS MATERIALIZED (
				SELECT s.name, h.event_id, h.order_id, h.seq FROM history h
				JOIN unnest($2::text[], $3::text[]) wanted(name, key) ON wanted.key = h.event_key
				JOIN subscriptions s ON s.name = wanted.name
				JOIN ` + installedRoutes + ` p ON p.name = s.name AND p.settings = s.route
				WHERE h.at >= $1 AND h.at > greatest(s.owed_since, p.added_at))
			SELECT order_id FROM (
				SELECT name, order_id, seq FROM (
					SELECT name, max(order_id) AS order_id, max(seq) AS seq FROM (
						TABLE owed
						UNION ALL
						SELECT subscription, unnest(event_ids), NULL, NULL FROM receipts) both_sides
					GROUP BY name, event_id HAVING count(*) = count(seq)) unreceipted
				EXCEPT
				SELECT s.name, unnest(order_ids) COLLATE "C", unnest(seqs)
				FROM outbox JOIN subscriptions s ON subscription IN ('', s.name)) lost`,
		[]any{since, stringArray(owedTo), stringArray(owedKeys)},
	}, doing("listing the kinds of event", err)
}
