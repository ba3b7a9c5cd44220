// Package postgres holds all of Lapse's SQL.
//
// It relies on no session state, so it works through PgBouncer in transaction mode.
// A statement sent outside a transaction may run twice when its reply is lost,
// so each such statement is safe to repeat.
package postgres

import (
	"context"
	"database/sql"
	"sync/atomic"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/lapse/lapse/pkg/internal/scalar"
)

// Options say how to reach the database.
type Options struct {
	URL            string
	Name           string // shown in pg_stat_activity
	MaxConnections int
	// Schema holds Lapse's tables. If it is empty, the connection's own does.
	Schema string
	// TestClock gives a schema that Migrate creates a clock that can be moved.
	TestClock bool
	// Timeout bounds a statement whose context has no deadline of its own.
	Timeout time.Duration
}

// DB is a pool of connections, with its clock and its transactions. Each store has the
// statements about one subject.
type DB struct {
	Orders          OrderStore
	Timers          TimerStore
	Wakeups         WakeupStore
	Steps           StepStore
	Notices         NoticeStore
	Upstream        UpstreamStore
	Outbox          OutboxStore
	Subscriptions   SubscriptionStore
	Letters         LetterStore
	Refunds         RefundStore
	Policies        PolicyStore
	Approvals       ApprovalStore
	Previews        PreviewStore
	Audit           AuditStore
	Submissions     SubmissionStore
	Reports         ReportStore
	Reconciliations ReconciliationStore
	Retention       RetentionStore
	Watches         WatchStore
	Installation    InstallationStore
	Stock           StockStore
	Rides           RideStore

	pool      *sqlx.DB
	options   Options
	connector *connector
	timeout   time.Duration
	skew      atomic.Int64 // the database's clock minus ours
}

// longWork bounds statements that may read whole tables.
const longWork = 30 * time.Minute

// Open checks the options. It does not connect.
func Open(o Options) (*DB, error) {
	c, err := newConnector(o)
	if err != nil {
		return nil, err
	}
	pool := sqlx.NewDb(sql.OpenDB(c), "postgres")
	pool.SetMaxOpenConns(o.MaxConnections)
	pool.SetMaxIdleConns(o.MaxConnections)
	pool.SetConnMaxIdleTime(time.Minute)
	pool.SetConnMaxLifetime(30 * time.Minute)
	db := &DB{pool: pool, options: o, connector: c, timeout: o.Timeout}
	db.Orders = OrderStore{db}
	db.Timers = TimerStore{db}
	db.Wakeups = WakeupStore{db}
	db.Steps = StepStore{db}
	db.Notices = NoticeStore{db}
	db.Upstream = UpstreamStore{db}
	db.Outbox = OutboxStore{db}
	db.Subscriptions = SubscriptionStore{db}
	db.Letters = LetterStore{db}
	db.Refunds = RefundStore{db}
	db.Policies = PolicyStore{db}
	db.Approvals = ApprovalStore{db}
	db.Previews = PreviewStore{db}
	db.Audit = AuditStore{db}
	db.Submissions = SubmissionStore{db}
	db.Reports = ReportStore{db}
	db.Reconciliations = ReconciliationStore{db}
	db.Retention = RetentionStore{db}
	db.Watches = WatchStore{db}
	db.Installation = InstallationStore{db}
	db.Stock = StockStore{db}
	db.Rides = RideStore{db}
	return db, nil
}

// Close closes every connection.
func (db *DB) Close() error { return db.pool.Close() }

// Connections counts the pool's connections.
func (db *DB) Connections() (inUse, idle int) {
	s := db.pool.Stats()
	return s.InUse, s.Idle
}

// micros passes a duration to SQL, where it is multiplied by a microsecond.
func micros(d time.Duration) int64 { return d.Microseconds() }

// stamp reads a nullable timestamptz into a time in UTC, with zero for NULL.
type stamp struct{ to *time.Time }

func (s stamp) Scan(value any) error {
	t, _ := value.(time.Time)
	*s.to = scalar.Writable(t.UTC())
	return nil
}

func nullTime(t time.Time) sql.NullTime { return sql.NullTime{Time: t, Valid: !t.IsZero()} }

// each runs a query and calls scan for every row.
func each(ctx context.Context, q sqlx.QueryerContext, scan func(*sql.Rows) error, query string, args ...any) error {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// affected runs a statement and counts the rows that it changed.
func affected(ctx context.Context, e sqlx.ExecerContext, query string, args ...any) (int, error) {
	result, err := e.ExecContext(ctx, query, args...)
	if err != nil {
		return 0, err
	}
	n, err := result.RowsAffected()
	return int(n), err
}
