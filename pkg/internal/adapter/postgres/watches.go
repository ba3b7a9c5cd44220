package postgres

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/lib/pq"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/installation"
	"github.com/lapse/lapse/pkg/internal/money"
	"github.com/lapse/lapse/pkg/internal/order"
)

// WatchStore tracks each watched table, and the orders that mirror its rows.
type WatchStore struct{ db *DB }

// Lease makes a process the one that reads a watched table, or renews its lease. It returns false
// while another process has the lease, and once the watch is retired.
func (store WatchStore) Lease(ctx context.Context, name, holder string, live bool, lease time.Duration) (bool, error) {
	now := store.db.Now()
	n, err := affected(ctx, store.db.pool, insertFrom(`watches AS w (name, holder, live, leased_until)`,
		`SELECT name, $2::text, $3::bool, $4::timestamptz FROM parts WHERE kind = 'watch' AND name = $1`,
		`(name) DO UPDATE SET holder = $2, live = $3, leased_until = $4 WHERE w.holder = $2 OR w.leased_until <= $5`),
		name, holder, live, now.Add(lease), now)
	return n > 0, doing("taking the lease of a watch", err)
}

// Release lets another process have the lease at once.
func (store WatchStore) Release(ctx context.Context, name, holder string) error {
	_, err := store.db.pool.ExecContext(ctx,
		`UPDATE watches SET leased_until = 'epoch' WHERE name = $1 AND holder = $2`, name, holder)
	return doing("giving up the lease of a watch", err)
}

// HasMode reports whether the installation has a watch, and it is in the given mode: live or shadow.
func (store WatchStore) HasMode(ctx context.Context, name string, live bool) (has bool, err error) {
	err = store.db.pool.GetContext(ctx, &has,
		`SELECT EXISTS (SELECT FROM watches w JOIN parts p ON p.kind = 'watch' AND p.name = w.name
		WHERE w.name = $1 AND w.live = $2)`, name, live)
	return has, doing("reading a watch's mode", err)
}

// MarkPass records a look for new rows, and what is wrong with the watch, if anything.
func (store WatchStore) MarkPass(ctx context.Context, name string, failure error) error {
	text := ""
	passedAt := store.db.Now()
	if failure != nil {
		text = storable(failure.Error())
		passedAt = time.Time{}
	}
	_, err := store.db.pool.ExecContext(ctx,
		`UPDATE watches SET error = $2, passed_at = coalesce($3, passed_at) WHERE name = $1`,
		name, text, nullTime(passedAt))
	return doing("recording a watch's pass", err)
}

// FullPass is what a reading of every open row found.
type FullPass struct {
	StartedAt, FreshUntil time.Time
	OpenRows, Unreadable  int
	Problems              []api.RowProblem
}

// MarkFullPass records a good full pass.
func (store WatchStore) MarkFullPass(ctx context.Context, name string, p FullPass) error {
	problems, err := json.Marshal(append([]api.RowProblem{}, p.Problems...))
	if err == nil {
		_, err = store.db.pool.ExecContext(ctx, `UPDATE watches
			SET full_pass_at = $2, fresh_until = $3, open_rows = $4, unreadable = $5, problems = $6::text::json
			WHERE name = $1`, name, p.StartedAt, p.FreshUntil, p.OpenRows, p.Unreadable, string(problems))
	}
	return doing("recording a watch's full pass", err)
}

// NextWork is the timer.Agenda of watches: the rows that are to be closed and,
// after the clock has jumped, a new reading of each table that can be read.
func (store WatchStore) NextWork(ctx context.Context) (next time.Time, underWay bool, err error) {
	now, err := store.db.Clock(ctx)
	if err != nil {
		return next, false, err
	}
	err = store.db.pool.QueryRowContext(ctx, `WITH working AS (
			SELECT p.name, w.fresh_until FROM parts p LEFT JOIN watches w USING (name)
			WHERE p.kind = 'watch' AND p.seen_at > $1::timestamptz - interval '15 seconds'
				AND coalesce(w.error, '') = '')
		SELECT min(due_at), EXISTS (SELECT FROM working WHERE (fresh_until > $1) IS NOT TRUE)
		FROM steps WHERE party IN (SELECT 'watch ' || name FROM working)`, now).Scan(stamp{&next}, &underWay)
	return next, underWay, doing("looking for the watches' work", err)
}

// List lists the installation's watches, with their health. A mirror's outcomes has one bit for each
// of order.Order.Outcomes, so 32 or more means paid after the close, or cancelled though paid.
func (store WatchStore) List(ctx context.Context) ([]api.WatchHealth, error) {
	watches := []api.WatchHealth{}
	now := store.db.Now()
	err := each(ctx, store.db.pool, func(rows *sql.Rows) error {
		var (
			h                  api.WatchHealth
			part               installation.Part
			settings           installation.WatchSettings
			stored, unreadable []byte
			live               sql.NullBool
		)
		err := rows.Scan(&h.Name, &stored, stamp{&h.AddedAt}, stamp{&part.SeenAt}, &live,
			stamp{&h.PassedAt}, stamp{&h.FullPassAt}, &h.Error, &h.OpenRows, &h.Unreadable, &unreadable,
			&h.Closing, stamp{&h.ClosingSince}, &h.Alarming)
		if err != nil {
			return err
		}
		err = errors.Join(json.Unmarshal(stored, &settings), json.Unmarshal(unreadable, &h.Problems))
		h.Mode = settings.Mode
		h.Tables = settings.Tables
		h.Attended = !part.Unattended(now)
		if live.Valid {
			h.Mode = api.WatchMode(live.Bool)
		}
		watches = append(watches, h)
		return err
	}, `SELECT name, settings, added_at, seen_at, live, passed_at, full_pass_at, coalesce(error, ''),
			coalesce(open_rows, 0), coalesce(unreadable, 0), coalesce(problems, '[]'),
			(SELECT count(*) FROM orders WHERE watch = name AND phase IN ('closing', 'failed')),
			(SELECT min(phase_since) FROM orders WHERE watch = name AND phase IN ('closing', 'failed')),
			(SELECT count(*) FROM mirrors
				WHERE watch = name AND outcomes >= 32 AND left_at > $1::timestamptz - interval '1 day')
		FROM parts LEFT JOIN watches USING (name) WHERE kind = 'watch' ORDER BY name`, now)
	return watches, doing("reading the watches", err)
}

// Report counts the outcomes of a watch's mirrors, as far back as retention keeps them.
func (store WatchStore) Report(ctx context.Context, name string) (*api.WatchReport, error) {
	ctx, cancel := context.WithTimeout(ctx, longWork)
	defer cancel()
	watches, err := store.List(ctx)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(watches, func(h api.WatchHealth) bool { return h.Name == name })
	if i < 0 {
		return nil, noSuchWatch(name, watches)
	}
	r := &api.WatchReport{Watch: watches[i], Since: watches[i].AddedAt}
	counts := (*api.WatchOutcomes[int])(&r.WatchCounts).All()
	sums := (*api.WatchOutcomes[[]money.Total])(&r.Money).All()
	samples := (*api.WatchOutcomes[[]string])(&r.Samples).All()
	for line := range counts {
		*sums[line] = []money.Total{}
		*samples[line] = []string{}
	}
	err = each(ctx, store.db.pool, func(rows *sql.Rows) error {
		var (
			line, count int
			currency    string
			amount      sql.NullInt64
			ids         pq.StringArray
		)
		if err := rows.Scan(&line, &currency, &count, &amount, &ids); err != nil {
			return err
		}
		*counts[line] += count
		*samples[line] = ids
		if amount.Valid {
			*sums[line] = append(*sums[line], money.Total{Currency: currency, Amount: amount.Int64})
		}
		return nil
	}, `WITH counted AS MATERIALIZED (
			SELECT line, o.id, coalesce(m.left_at, o.created_at) AS at,
				upper(coalesce(o.details->>'currency', '')) AS currency, (o.details->>'amount')::bigint AS amount
			FROM mirrors m
			JOIN orders o ON o.id = m.order_id
			JOIN generate_series(0, $2::int - 1) line ON m.outcomes & (1 << line) <> 0
			WHERE m.watch = $1 AND m.outcomes <> 0)
		SELECT line, currency, count(*),
			CASE WHEN count(amount) > 0 THEN least(sum(amount), 9223372036854775807)::bigint END,
			ARRAY(SELECT id FROM counted c WHERE c.line = counted.line ORDER BY at DESC, id LIMIT 10)
		FROM counted GROUP BY line, currency ORDER BY line, currency`, name, len(counts))
	return r, doing("making a watch's report", err)
}

func noSuchWatch(name string, watches []api.WatchHealth) error {
	if len(watches) == 0 {
		return order.Errorf(order.NotFound,
			"there is no watch %.64q; one is added when a consumer starts with it in its settings", name)
	}
	var names []string
	for _, h := range watches {
		names = append(names, h.Name)
	}
	return order.Errorf(order.NotFound, "there is no watch %.64q; the watches are %s", name, strings.Join(names, ", "))
}
