package postgres

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/lib/pq"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/money"
	"github.com/lapse/lapse/pkg/internal/order"
)

// ReportStore counts and sums, for reports, metrics and the overview.
type ReportStore struct{ db *DB }

// Cohort selects orders by when they were created.
type Cohort struct {
	Since, Until time.Time
	Flow         string // optional
	// PayActions are folded, and find the payment of an order that has no summary.
	PayActions []string
}

// summarised is a table of a cohort's summaries. For an order that the first release
// wrote last, the summary is worked out here, far more slowly; its items have no prices.
func summarised(c Cohort, stages []Stage) (string, []any) {
	var flows, statuses []string
	for _, s := range stages {
		if sameName(c.Flow, s.Flow) {
			flows = append(flows, s.Flow)
			statuses = append(statuses, s.Status)
		}
	}
	const (
		within = `flow = ANY($1::text[]) AND status = ANY($2::text[]) AND created_at >= $3 AND created_at < $4`
		items  = `json_to_recordset(details->'items') i(sku text, category text, quantity numeric)`
		start  = `coalesce((state->>'occurred_at')::timestamptz, created_at)`
	)
	shares := func(key string) string {
		return `(SELECT string_agg(key || E'\x1f' || share, E'\x1e') FROM (
			SELECT key,
				div(whole * sum(n) OVER upto, sum(n) OVER ())
					- div(whole * (sum(n) OVER upto - n), sum(n) OVER ()) AS share
			FROM (
				SELECT coalesce(` + key + `, '') AS key, sum(quantity) AS n,
					coalesce((details->>'amount')::numeric, 0) AS whole
				FROM ` + items + ` GROUP BY 1) k
			WINDOW upto AS (ORDER BY key)) s)`
	}
	return `(SELECT created_at, finished_at, summary_paid AS paid, summary_cancel AS cancel, summary_policy AS policy,
				summary_start AS start, summary_answer AS answer, summary_amount AS amount, summary_units AS units,
				summary_currency AS currency, summary_skus AS skus, summary_categories AS categories,
				summary_labels AS labels
			FROM orders WHERE summary_seq = last_seq AND ` + within + `
		UNION ALL
		SELECT created_at, finished_at, state->'pay'->>'paid' IS NOT NULL, state->'cancel'->>'type' COLLATE "C",
				coalesce(
					state->'window'->>'policy',
					state->'timer'->>'policy',
					(SELECT event::json->'data'->'order'->>'policy' FROM history WHERE order_id = o.id AND seq = 1),
					'') COLLATE "C",
				(1000 * date_part('epoch', ` + start + ` - created_at))::bigint,
				(SELECT 1000 * date_part('epoch', min(at) - created_at) FROM history
					WHERE order_id = o.id
						AND regexp_replace(lower(action), '[-_ ]', '', 'g') = ANY($5::text[]))::bigint,
				(details->>'amount')::bigint,
				(SELECT coalesce(sum(quantity), 0) FROM ` + items + `)::bigint,
				upper(coalesce(details->>'currency', '')) COLLATE "C",
				` + shares("sku") + ` COLLATE "C",
				` + shares("category") + ` COLLATE "C",
				(details->'labels')::jsonb
			FROM orders o WHERE summary_seq IS DISTINCT FROM last_seq AND ` + within + `) summary`,
		[]any{stringArray(flows), stringArray(statuses), c.Since, c.Until, stringArray(c.PayActions)}
}

// overCohort runs a query in which %s is the cohort, and whose own parameters start at $6.
func (store ReportStore) overCohort(
	ctx context.Context, c Cohort, scan func(*sql.Rows) error, query string, args ...any,
) error {
	ctx, cancel := context.WithTimeout(ctx, longWork)
	defer cancel()
	stages, err := store.db.Orders.Stages(ctx)
	if err != nil {
		return doing("making a report", err)
	}
	table, own := summarised(c, stages)
	return doing("making a report", store.db.inTx(ctx, beginSnapshot, func(tx *Tx) error {
		// One core, so that timeouts keep the others.
		_, err := tx.conn.ExecContext(ctx,
			`SET LOCAL max_parallel_workers_per_gather = 0; SET LOCAL jit = off; SET LOCAL work_mem = '64MB'`)
		if err != nil {
			return err
		}
		return each(ctx, tx.conn, scan, strings.Replace(query, "%s", table, 1), append(own, args...)...)
	}))
}

// Grouping is what a report's rows go by: Days, if there are any, or else one of the others.
type Grouping struct {
	// Days has the first moment of each, in the zone that names it.
	Days                  []time.Time
	SKU, Category, Policy bool
	Label                 string
}

const timedOut = `cancel = 'TIMEOUT'`

// Timeouts streams a report's rows, by key and currency.
func (store ReportStore) Timeouts(ctx context.Context, c Cohort, by Grouping, row func(api.ReportRow) error) error {
	key := "policy"
	amount := "amount"
	from := "%s"
	var args []any
	switch {
	case by.Days != nil:
		key = "width_bucket(created_at, $6::timestamptz[])"
		args = []any{times(by.Days, func(t time.Time) time.Time { return t })}
	case by.Label != "":
		key = `coalesce(labels->>$6::text, '') COLLATE "C"`
		args = []any{by.Label}
	case by.SKU || by.Category:
		list := "categories"
		if by.SKU {
			list = "skus"
		}
		// A set in the select list is several times faster than a lateral join. The separator that
		// is added keeps an order with no items.
		from = `(SELECT paid, cancel, currency, amount,
				unnest(string_to_array(coalesce(nullif(` + list + `, ''), E'\x1f'), E'\x1e')) AS share
			FROM %s) shares`
		key = `split_part(share, E'\x1f', 1)`
		amount = `coalesce(nullif(split_part(share, E'\x1f', 2), '')::bigint, amount)`
	}
	return store.overCohort(ctx, c, func(rows *sql.Rows) error {
		var r api.ReportRow
		if err := rows.Scan(&r.Key, &r.Currency, &r.Created, &r.Paid, &r.TimedOut, &r.AmountLost); err != nil {
			return err
		}
		if day, err := strconv.Atoi(r.Key); by.Days != nil && err == nil {
			r.Key = by.Days[day-1].Format(time.DateOnly)
		}
		return row(r)
	}, `SELECT `+key+`, currency, count(*),
			count(*) FILTER (WHERE paid),
			count(*) FILTER (WHERE `+timedOut+`),
			`+sumWhere(amount, timedOut)+`
		FROM `+from+` GROUP BY 1, 2 ORDER BY 1, 2`, args...)
}

func sumWhere(amount, condition string) string {
	return `least(coalesce(sum(` + amount + `) FILTER (WHERE ` + condition + `), 0), 9223372036854775807)::bigint`
}

// answered is an order that was paid, or moved on, in time.
const answered = `answer IS NOT NULL AND (paid OR cancel IS DISTINCT FROM 'TIMEOUT')`

// Waits counts the orders whose timeout a policy set, or with "" none did, in steps of a length.
func (store ReportStore) Waits(
	ctx context.Context, c Cohort, policy string, step time.Duration, steps int,
) (api.Waits, error) {
	w := api.Waits{InTime: make([]int64, steps+1), Late: make([]int64, steps+1)}
	err := store.overCohort(ctx, c, func(rows *sql.Rows) error {
		var (
			at          sql.NullInt64
			all, inTime int64
		)
		err := rows.Scan(&at, &all, &inTime)
		w.Orders += all
		if at.Valid {
			w.InTime[at.Int64] = inTime
			w.Late[at.Int64] = all - inTime
		}
		return err
	}, `SELECT CASE WHEN answer IS NOT NULL THEN least(greatest(answer - start, 0) / $7, $8) END, count(*),
		count(*) FILTER (WHERE `+answered+`)
		FROM %s WHERE start IS NOT NULL AND policy = $6 GROUP BY 1`, policy, max(step.Milliseconds(), 1), steps)
	return w, err
}

// Allowance is the time that a policy gives an order.
type Allowance struct {
	Time time.Duration // 0 for no end
	// Spans, if there are any, are the working hours in which it counts.
	Spans [][2]time.Time
}

// deadline is SQL for when an order's time would have run out, in epoch seconds. In a
// calendar, the hours worked before each span turn a moment into working time and back.
func (a Allowance) deadline(began string, next int) (string, []any) {
	if a.Time == 0 {
		return "NULL::float8", nil
	} else if a.Spans == nil {
		return fmt.Sprintf("%s + $%d::float8", began, next), []any{a.Time.Seconds()}
	}
	opens := pq.Float64Array{0}
	lengths := pq.Float64Array{0}
	before := pq.Float64Array{0}
	for i, span := range a.Spans {
		opens = append(opens, float64(span[0].UnixMilli())/1000)
		lengths = append(lengths, span[1].Sub(span[0]).Seconds())
		before = append(before, before[i]+lengths[i]) // entry i is the previous span's
	}
	return fmt.Sprintf(`(SELECT ($%[2]d::float8[])[j] + due - ($%[4]d::float8[])[j] FROM (
			SELECT ($%[4]d::float8[])[i]
				+ least(%[1]s - ($%[2]d::float8[])[i], ($%[3]d::float8[])[i])
				+ $%[5]d::float8 AS due
			FROM width_bucket(%[1]s, $%[2]d::float8[]) i) worked, width_bucket(due - 0.0005, $%[4]d::float8[]) j)`,
			began, next, next+1, next+2, next+3),
		[]any{opens, lengths, before, a.Time.Seconds()}
}

// PreviewPolicy sets the orders of a cohort that match beside an allowance.
func (store ReportStore) PreviewPolicy(
	ctx context.Context, c Cohort, m order.Match, a Allowance,
) (p api.PolicyPreview, err error) {
	labels, _ := json.Marshal(m.Labels) // strings always encode
	has := func(list, key string) string {
		delimited := `E'\x1e' || replace(` + list + `, E'\x1e', E'\x1f\x1e') || E'\x1f'`
		return `(` + key + ` = '' OR strpos(` + delimited + `, E'\x1e' || ` + key + ` || E'\x1f') > 0)`
	}
	const created = `date_part('epoch', created_at)`
	deadline, args := a.deadline(`(`+created+` + start / 1000.0::float8)`, 9)
	var sums string
	for _, outcome := range []string{
		"true",
		answered,
		answered + " AND answered_at > deadline",
		"NOT (" + answered + ") AND answered_at <= coalesce(deadline, 'infinity')",
	} {
		sums += `count(*) FILTER (WHERE ` + outcome + `), ` + sumWhere("amount", outcome) + `, `
	}
	counts := []*int64{&p.Matched, &p.Paid, &p.WouldLose, &p.WouldSave}
	totals := []*[]money.Total{&p.Money.Matched, &p.Money.Paid, &p.Money.WouldLose, &p.Money.WouldSave}
	for _, t := range totals {
		*t = []money.Total{}
	}
	err = store.overCohort(ctx, c, func(rows *sql.Rows) error {
		var (
			currency  string
			n, amount [4]int64
			hours     float64
		)
		err := rows.Scan(&currency, &n[0], &amount[0], &n[1], &amount[1], &n[2], &amount[2], &n[3], &amount[3], &hours)
		for i := range counts {
			*counts[i] += n[i]
			if amount[i] > 0 {
				*totals[i] = append(*totals[i], money.Total{Currency: currency, Amount: amount[i]})
			}
		}
		p.StockHoursFreed += hours
		return err
	}, `SELECT currency, `+sums+`
			coalesce(sum(units * CASE WHEN `+timedOut+`
					THEN ended - least(deadline, date_part('epoch', $4::timestamptz))
					ELSE greatest(ended - deadline, 0) END)
				FILTER (WHERE answer IS NULL AND NOT paid), 0) / 3600
		FROM (
			SELECT currency, paid, cancel, answer, amount, units,
				`+created+` + answer / 1000.0::float8 AS answered_at,
				`+deadline+` AS deadline,
				date_part('epoch', coalesce(finished_at, $4::timestamptz)) AS ended
			FROM %s WHERE `+has("skus", "$6::text")+` AND `+has("categories", "$7::text")+`
				AND ($8::jsonb IN ('null', '{}') OR labels @> $8::jsonb) OFFSET 0) matched
		GROUP BY 1 ORDER BY 1`, append([]any{m.SKU, m.Category, string(labels)}, args...)...)
	return p, err
}
