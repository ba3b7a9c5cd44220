package shopdb

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Closing is one try at closing some rows.
type Closing struct {
	Keys []string
	// At is the time for the stamped columns.
	At time.Time
	// Due is asked about each row while it is locked. The row is closed only if it says so.
	Due func(Row) bool
}

// Outcome is what came of a Closing for one key.
type Outcome struct {
	// Row is as the transaction left it, or nil if it does not exist.
	Row    *Row
	Closed bool
	// Err says that nothing is known of the row.
	Err error
	// Unsure says that the row may have been closed, although Closed is false.
	Unsure bool
}

// Close locks the rows, closes those that are due and runs their then statements, in
// one transaction. A row that is locked or fails is left out, and the rest go ahead.
func (r *Rows) Close(ctx context.Context, c Closing) map[string]Outcome {
	outcomes := make(map[string]Outcome, len(c.Keys))
	for len(c.Keys) > 0 {
		t := &closeTx{Rows: r, Closing: c, prepared: map[string]*sql.Stmt{}}
		committed, err := t.run(ctx)
		if err == nil {
			maps.Copy(outcomes, committed)
			return outcomes
		}
		isOutage := TroubleOf(err) == Outage
		switch {
		case isOutage || len(c.Keys) == 1:
			for _, key := range c.Keys {
				outcomes[key] = Outcome{Err: err, Unsure: isOutage && t.sentCommit}
			}
			return outcomes
		case t.failedKey != nil:
			outcomes[*t.failedKey] = Outcome{Err: err}
			c.Keys = slices.DeleteFunc(slices.Clone(c.Keys), func(key string) bool { return key == *t.failedKey })
		default:
			// A statement for all of the rows failed, so each half is tried alone.
			half := len(c.Keys) / 2
			maps.Copy(outcomes, r.Close(ctx, Closing{Keys: c.Keys[:half], At: c.At, Due: c.Due}))
			c.Keys = c.Keys[half:]
		}
	}
	return outcomes
}

// closeTx is one transaction that closes rows.
type closeTx struct {
	*Rows
	Closing
	tx       *sql.Tx
	prepared map[string]*sql.Stmt
	// failedKey is the key of the row whose then statement failed, if one did.
	failedKey  *string
	sentCommit bool
}

func (t *closeTx) run(ctx context.Context) (map[string]Outcome, error) {
	tx, err := t.db.pool.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = tx.Rollback() }() // it does nothing after a commit
	t.tx = tx
	outcomes, err := t.lockAndClose(ctx)
	// Once the transaction has ended, a pooler may give the connection to another client.
	for _, statement := range t.prepared {
		_ = statement.Close()
	}
	if err != nil {
		return nil, err
	}
	t.sentCommit = true
	return outcomes, tx.Commit()
}

func (t *closeTx) lockAndClose(ctx context.Context) (map[string]Outcome, error) {
	syntax := t.db.dialect.syntax()
	if syntax.beginClose != "" {
		if _, err := t.tx.ExecContext(ctx, syntax.beginClose); err != nil {
			return nil, err
		}
	}
	locked, err := t.selectKeys(ctx, t.tx, t.Keys, syntax.lockRows)
	if err != nil {
		return nil, err
	}
	var due []Row
	isDue := map[string]bool{}
	for _, key := range t.Keys {
		if locked[key] != nil && t.Due(*locked[key]) {
			due = append(due, *locked[key])
			isDue[key] = true
		}
	}
	if err := t.closeRows(ctx, due); err != nil {
		return nil, err
	}

	after, err := t.selectKeys(ctx, t.tx, t.Keys, "")
	if err != nil {
		return nil, err
	}
	outcomes := make(map[string]Outcome, len(t.Keys))
	for _, key := range t.Keys {
		switch {
		case after[key] == nil:
			outcomes[key] = Outcome{}
		case locked[key] == nil:
			outcomes[key] = Outcome{Err: ErrLocked}
		default:
			outcomes[key] = Outcome{Row: after[key], Closed: isDue[key]}
		}
	}
	return outcomes, nil
}

// closeRows runs the conditional UPDATE, and the then statements only if that changed every row.
func (t *closeTx) closeRows(ctx context.Context, rows []Row) error {
	if len(rows) == 0 {
		return nil
	}
	query, args := t.conditionalUpdate(rows, t.At)
	updated, err := t.tx.ExecContext(ctx, query, args...)
	if err != nil {
		return fmt.Errorf("close.set: %w", err)
	}
	changed, err := updated.RowsAffected()
	if err != nil {
		return err
	}
	if int(changed) != len(rows) {
		return errRowCount
	}
	for _, row := range rows {
		for i, then := range t.then {
			query, args := then.fill(t.db, row)
			if err := t.exec(ctx, query, args); err != nil {
				t.failedKey = &row.Key
				return fmt.Errorf("%s: %w", thenKey(i), err)
			}
		}
	}
	return nil
}

// exec runs a then statement, which it prepares once if the dialect allows that.
func (t *closeTx) exec(ctx context.Context, query string, args []any) error {
	if !t.db.dialect.syntax().mayPrepare {
		_, err := t.tx.ExecContext(ctx, query, args...)
		return err
	}
	if t.prepared[query] == nil {
		statement, err := t.tx.PrepareContext(ctx, query) //nolint:sqlclosecheck // run closes it
		if err != nil {
			return err
		}
		t.prepared[query] = statement
	}
	_, err := t.prepared[query].ExecContext(ctx, args...)
	return err
}

// conditionalUpdate is the statement that closes rows if they still have the status that was read.
// Its last arguments are the keys, and then the statuses.
func (r *Rows) conditionalUpdate(rows []Row, at time.Time) (string, []any) {
	args := r.db.newArguments()
	var assignments []string
	for _, name := range slices.Sorted(maps.Keys(r.settings.Close.Set)) {
		c := r.Column(name)
		value := r.settings.Close.Set[name]
		if value != nil {
			value = new(c.Literal(*value))
		}
		assignments = append(assignments, c.sql+" = "+args.bind(c, value))
	}
	for _, name := range r.settings.Close.Stamp {
		c := r.Column(name)
		first := rows[0]
		sample := cmp.Or(strings.TrimLeft(first.Text(c), "0"), first.Text(r.Since), first.Text(r.Fields["deadline"]))
		stamp := c.formatTime(at, r.settings.Zone, sample)
		assignments = append(assignments, c.sql+" = "+args.bind(c, &stamp))
	}

	var keys, statuses []string
	for _, row := range rows {
		keys = append(keys, row.Key)
		if !slices.Contains(statuses, row.Text(r.Status)) {
			statuses = append(statuses, row.Text(r.Status))
		}
	}
	hasKey := args.in(r.Key, keys)
	hasStatus := args.in(r.Status, statuses)
	// IS TRUE keeps the planner from reading every open row through an index on the status.
	query := fmt.Sprintf("UPDATE %s SET %s WHERE %s AND (%s) IS TRUE",
		r.tableByKey(), strings.Join(assignments, ", "), hasKey, hasStatus)
	return query, args.values
}
