package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// ending is a timeout's history row and the time at which its transaction committed.
type ending struct {
	OrderID   string
	Committed time.Time
}

// lateness returns each order's lateness in milliseconds, in the schedule's order. It fails unless
// every order ended exactly once and none before the deadline that the benchmark asked for.
func lateness(s schedule, endings []ending) ([]float64, error) {
	late := make([]float64, s.orders)
	seen := make([]bool, s.orders)
	for _, e := range endings {
		i, ok := s.index(e.OrderID)
		if !ok {
			return nil, fmt.Errorf("order %s ended but was never created", e.OrderID)
		}
		if seen[i] {
			return nil, fmt.Errorf("order %s ended twice", e.OrderID)
		}
		by := e.Committed.Sub(s.deadline(i))
		if by < 0 {
			return nil, fmt.Errorf("order %s ended %s early", e.OrderID, -by)
		}
		seen[i] = true
		late[i] = milliseconds(by)
	}
	if i := slices.Index(seen, false); i >= 0 {
		return nil, fmt.Errorf("%d of %d orders never ended, first %s", s.orders-len(endings), s.orders, s.id(i))
	}
	return late, nil
}

// judge reads a run's outcome from the database, with the same query for every contestant.
func (d *database) judge(ctx context.Context, s schedule) ([]float64, error) {
	rows, err := d.pool.Query(ctx, `
		SELECT order_id, pg_xact_commit_timestamp(xmin) FROM `+d.history(ctx)+`
		WHERE order_id BETWEEN $1 AND $2 AND action = 'timeout'`, s.id(0), s.id(s.orders-1))
	if err != nil {
		return nil, err
	}
	endings, err := pgx.CollectRows(rows, pgx.RowToStructByPos[ending])
	if err != nil {
		return nil, err
	}
	late, err := lateness(s, endings)
	if err != nil {
		return nil, err
	}
	return late, d.expectOrders(ctx, s.tag, "CANCELLED", s.orders)
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
