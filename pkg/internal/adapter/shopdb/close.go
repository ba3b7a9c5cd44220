package shopdb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

var (
	// ErrLocked is a row that another transaction has.
	ErrLocked   = errors.New("another transaction has the row locked")
	errRowCount = errors.New("close.set did not change exactly the rows that were locked")
)

// Closing is one try at closing some rows.
type Closing struct {
	Keys []string
	At   time.Time
	// Due judges a row under its lock.
	Due func(Row) bool
}

// Outcome is what came of a Closing for one key.
type Outcome struct {
	// Row is as the transaction left it, or nil if it does not exist.
	Row    *Row
	Closed bool
	// Err says that nothing is known of the row, and Unsure that it may have been closed all the same.
	Err    error
	Unsure bool
}

// Close locks the rows, closes those that are due and runs their then statements, in
// one transaction. A row that is locked or fails is set aside, and the rest go ahead.
func (r *Rows) Close(ctx context.Context, c Closing) map[string]Outcome {
	outcomes := make(map[string]Outcome, len(c.Keys))
	for len(c.Keys) > 0 {
		t := &closeTx{Rows: r, Closing: c, prepared: map[string]*sql.Stmt{}}
		done, err := t.run(ctx)
		switch {
		case err == nil:
			maps.Copy(outcomes, done)
			return outcomes
		case TroubleOf(err) == Outage || len(c.Keys) == 1:
			for _, key := range c.Keys {
				outcomes[key] = Outcome{Err: err, Unsure: t.committing && TroubleOf(err) == Outage}
			}
			return outcomes
		case t.culprit != nil:
			outcomes[*t.culprit] = Outcome{Err: err}
			c.Keys = slices.DeleteFunc(slices.Clone(c.Keys), func(key string) bool { return key == *t.culprit })
		default: // a statement for all of them failed, so each half tries alone
			half := len(c.Keys) / 2
			maps.Copy(outcomes, r.Close(ctx, Closing{c.Keys[:half], c.At, c.Due}))
			c.Keys = c.Keys[half:]
		}
	}
	return outcomes
}

type closeTx struct {
	*Rows
	Closing
	tx         *sql.Tx
	prepared   map[string]*sql.Stmt
	culprit    *string
	committing bool
}

func (t *closeTx) run(ctx context.Context) (outcomes map[string]Outcome, err error) {
	if t.tx, err = t.db.pool.BeginTx(ctx, nil); err != nil {
		return nil, err
	}
	defer func() { _ = t.tx.Rollback() }() // nothing, after a commit
	if outcomes, err = t.change(ctx); err != nil {
		return nil, err
	}
	t.committing = true
	return outcomes, t.tx.Commit()
}

func (t *closeTx) change(ctx context.Context) (map[string]Outcome, error) {
	defer func() { // before the transaction ends, when a pooler may give the connection to another
		for _, s := range t.prepared {
			_ = s.Close()
		}
	}()
	if !t.db.mysql {
		if _, err := t.tx.ExecContext(ctx, `SET LOCAL lock_timeout = '250ms'; SET LOCAL idle_in_transaction_session_timeout = '10s'`); err != nil {
			return nil, err
		}
	}
	locked, err := t.readKeys(ctx, t.tx, t.Keys, t.db.either(" FOR UPDATE", " FOR NO KEY UPDATE")+" SKIP LOCKED")
	if err != nil {
		return nil, err
	}
	var due []Row
	for _, key := range t.Keys {
		if row, ours := locked[key]; ours && t.Due(row) {
			due = append(due, row)
		}
	}
	if err := t.close(ctx, due); err != nil {
		return nil, err
	}
	after, err := t.readKeys(ctx, t.tx, t.Keys, "")
	outcomes := make(map[string]Outcome, len(t.Keys))
	for _, key := range t.Keys {
		row, exists := after[key]
		switch _, ours := locked[key]; {
		case !exists:
			outcomes[key] = Outcome{}
		case !ours:
			outcomes[key] = Outcome{Err: ErrLocked}
		default:
			outcomes[key] = Outcome{Row: &row, Closed: slices.ContainsFunc(due, func(d Row) bool { return d.Key == key })}
		}
	}
	return outcomes, err
}

// close runs the conditional UPDATE, and the then statements only if that changed every row.
func (t *closeTx) close(ctx context.Context, due []Row) error {
	if len(due) == 0 {
		return nil
	}
	query, args := t.update(due, t.At)
	result, err := t.tx.ExecContext(ctx, query, args...)
	if err != nil {
		return fmt.Errorf("close.set: %w", err)
	} else if n, err := result.RowsAffected(); err != nil || int(n) != len(due) {
		return cmp.Or(err, errRowCount)
	}
	for _, row := range due {
		for i, then := range t.then {
			query, args := then.fill(t.db, row)
			if err := t.exec(ctx, query, args); err != nil {
				t.culprit = &row.Key
				return fmt.Errorf("close.then[%d]: %w", i, err)
			}
		}
	}
	return nil
}

func (t *closeTx) exec(ctx context.Context, query string, args []any) error {
	if !t.db.mysql {
		// Behind a pooler, a prepared statement could take the name of one of the shop's.
		_, err := t.tx.ExecContext(ctx, query, args...)
		return err
	}
	if t.prepared[query] == nil {
		s, err := t.tx.PrepareContext(ctx, query) //nolint:sqlclosecheck // change closes it
		if err != nil {
			return err
		}
		t.prepared[query] = s
	}
	_, err := t.prepared[query].ExecContext(ctx, args...)
	return err
}

func (r *Rows) update(rows []Row, at time.Time) (string, []any) {
	var (
		s                    = &statement{DB: r.db}
		sets, keys, statuses []string
	)
	for _, name := range slices.Sorted(maps.Keys(r.settings.Close.Set)) {
		c, v := r.Column(name), r.settings.Close.Set[name]
		if v != nil {
			v = new(c.Literal(*v))
		}
		sets = append(sets, c.sql+" = "+s.bind(c, v))
	}
	for _, name := range r.settings.Close.Stamp {
		c := r.Column(name)
		like := cmp.Or(strings.TrimLeft(rows[0].Text(c), "0"), rows[0].Text(r.Since), rows[0].Text(r.Fields["deadline"]))
		sets = append(sets, c.sql+" = "+s.bind(c, new(c.moment(at, r.settings.Zone, like))))
	}
	for _, row := range rows {
		if keys = append(keys, row.Key); !slices.Contains(statuses, row.Text(r.Status)) {
			statuses = append(statuses, row.Text(r.Status))
		}
	}
	// IS TRUE keeps the planner from reading every open row through an index on the status.
	query := "UPDATE " + r.byKey() + " SET " + strings.Join(sets, ", ") + " WHERE " + s.in(r.Key, keys) + " AND (" + s.in(r.Status, statuses) + ") IS TRUE"
	return query, s.args
}
