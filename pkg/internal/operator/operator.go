// Package operator is what operators do, from the command line, the API and the
// console alike. Each action is recorded in the audit log under its actor's name.
package operator

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/engine"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/record"
	"github.com/lapse/lapse/pkg/internal/wire"
)

// Service carries out operators' actions. Refusals are *order.Error.
type Service struct {
	db      *postgres.DB
	engine  *engine.Engine
	letters *letterSettler
	approve bool
	// A resend reads on one connection and writes on another.
	oneResend sync.Mutex
}

// New makes a Service. Approvals are needed if either this process or the API
// that started last has them required.
func New(db *postgres.DB, e *engine.Engine, decoder wire.Decoder, approvalsRequired bool) *Service {
	return &Service{db: db, engine: e, letters: &letterSettler{DB: db, Engine: e, Decoder: decoder}, approve: approvalsRequired}
}

// The actions that work through many orders, letters or events.
const (
	actionRetime  = "retime"
	actionReopen  = "reopen"
	actionRelease = "release"
	actionCancel  = "cancel"
	actionResend  = "resend"
	actionReplay  = "replay"
	actionDiscard = "discard"
)

// Report is what came of a run, or would come of it in a dry run. A run that
// stops early gives its report so far together with the error.
type Report struct {
	DryRun      bool      `json:"dry_run"`
	Matched     int       `json:"matched" doc:"The sum of done, unchanged and failed."`
	Done        int       `json:"done"`
	Unchanged   int       `json:"unchanged" doc:"Those for which nothing was left to do."`
	Failed      int       `json:"failed"`
	Changed     int       `json:"changed,omitempty" doc:"Of the failed, those skipped because they had changed since they were selected."`
	DueAtOnce   int       `json:"due_at_once,omitempty" doc:"In a dry run, those of the done whose deadline would have passed already."`
	WithRefunds int       `json:"with_refunds,omitempty" doc:"Of the reopened, those that leave a payment sent for refund."`
	Preview     string    `json:"preview,omitempty" doc:"Of a dry run. Send it back to act on exactly what this saw."`
	Failures    []Failure `json:"failures,omitempty" doc:"The first 100."`
	Stopped     bool      `json:"stopped,omitempty" doc:"The run ended before it had been through all."`
	// Approval is pending if nothing was done yet.
	Approval *record.Approval `json:"approval,omitempty"`
}

// Failure is an order or a letter that a run could not deal with.
type Failure struct {
	ID     string `json:"id"`
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

const maxFailures = 100

// Waiting reports whether the request was only stored for a second operator.
func (r Report) Waiting() bool {
	return r.Approval != nil && r.Approval.State == record.ApprovalPending
}

func (r *Report) count(outcome *int) { r.Matched, *outcome = r.Matched+1, *outcome+1 }

func (r *Report) fail(f Failure) {
	if r.count(&r.Failed); len(r.Failures) < maxFailures {
		r.Failures = append(r.Failures, f)
	}
}

// Progress is told the report so far after each page. It may be nil.
type Progress func(Report)

func (p Progress) tell(r *Report) {
	if p != nil {
		p(*r)
	}
}

// ending is the audit log's detail for the end of an action.
type ending struct {
	Report
	Error string `json:"error,omitempty"`
}

func audit[Detail any](ctx context.Context, s *Service, actor, action string, detail Detail) error {
	return s.db.InTx(ctx, func(tx *postgres.Tx) error { return postgres.Audit(ctx, tx, actor, action, detail) })
}

// audited records a request before its work starts, so that a run that is killed
// still leaves a trace, and the result after it. A dry run is not recorded.
func audited[Request any](ctx context.Context, s *Service, actor, action string, request Request, dryRun bool, work func(*Report) error) (Report, error) {
	report := Report{DryRun: dryRun}
	if !dryRun {
		if err := audit(ctx, s, actor, action, request); err != nil {
			return report, err
		}
	}
	err := work(&report)
	report.Stopped = err != nil
	if dryRun {
		return report, err
	}
	end := ending{Report: report}
	if err != nil {
		end.Error = err.Error()
	}
	if lost := audit(context.WithoutCancel(ctx), s, actor, action+"-result", end); lost != nil {
		err = errors.Join(err, fmt.Errorf("the result could not be written to the audit log: %w", lost))
	}
	return report, err
}

// pin checks a span of time and ends it now at the latest, so that a request
// covers only what its author could see.
func (s *Service) pin(ctx context.Context, since time.Time, until *time.Time) error {
	if !until.IsZero() && !since.Before(*until) {
		return order.Invalidf("until", "must be later than since")
	}
	now, err := s.db.Clock(ctx)
	if err == nil && (until.IsZero() || until.After(now)) {
		*until = now
	}
	return err
}

// checkScope keeps a forgotten filter from meaning everything.
func checkScope(filtered, all bool) error {
	if filtered || all {
		return nil
	}
	return order.Invalidf("all", "give ids or a filter, or ask for all")
}

const maxIDs = 10_000

func checkIDs[ID any](ids []ID) error {
	switch {
	case ids != nil && len(ids) == 0:
		return order.Invalidf("ids", "must not be empty; leave it out to select by the other fields")
	case len(ids) > maxIDs:
		return order.Invalidf("ids", "has more than the limit of %d entries", maxIDs)
	}
	return nil
}
