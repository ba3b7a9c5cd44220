package relay

import (
	"context"
	"slices"
	"time"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/loop"
)

// recordEvery lets the outcomes of many small rows share a statement. No event waits
// for it, but if the process dies meanwhile, the events are sent again.
const recordEvery = 20 * time.Millisecond

// unrecorded is what a sender has yet to write to the database.
type unrecorded struct {
	outcomes []postgres.Outcome
	// bytes is the size of the bodies of those rows.
	bytes int
	// health is a change in the subscriber's health, or zero for none.
	health postgres.Health
}

// addOutcome leaves a row's outcome to be recorded. The caller has s.mu.
func (s *sender) addOutcome(row leasedRow, outcome postgres.Outcome) {
	s.unrecorded.outcomes = append(s.unrecorded.outcomes, outcome)
	s.unrecorded.bytes += row.bytes()
	s.wakeRecorder.Notify()
}

func (s *sender) recordAndWait(ctx context.Context) (more bool, err error) {
	if err := s.record(context.WithoutCancel(ctx)); err != nil {
		return false, err
	}
	loop.Sleep(ctx, recordEvery, nil)
	return false, nil
}

// record writes the outcomes so far. It keeps them through an outage of the database. After any
// other failure it drops them: their leases run out, and the events are sent again under the same ids.
func (s *sender) record(ctx context.Context) error {
	s.mu.Lock()
	batch := s.unrecorded
	s.unrecorded = unrecorded{}
	s.recordingHealth = batch.health != postgres.Health{}
	s.mu.Unlock()
	if len(batch.outcomes) == 0 {
		return nil
	}
	err := s.DB.Outbox.RecordOutcomes(ctx, s.Name, batch.outcomes, batch.health)

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.recordingHealth {
		s.recordingHealth = false
		s.healthRecordedAt = time.Now()
	}
	if err != nil && postgres.Transient(err) {
		// The change of health is dropped: the next failure or probe makes it again.
		s.unrecorded.outcomes = append(batch.outcomes, s.unrecorded.outcomes...)
		s.unrecorded.bytes += batch.bytes
		return err
	}
	s.rowsInMemory -= len(batch.outcomes)
	s.bytesInMemory -= batch.bytes
	s.behind = s.behind || batch.health.Back || slices.ContainsFunc(batch.outcomes, leavesDueRows)
	if s.behind {
		s.wakeReader.Notify()
	}
	return err
}

// leavesDueRows reports whether an outcome puts rows back in the outbox with no wait.
func leavesDueRows(outcome postgres.Outcome) bool {
	return slices.ContainsFunc(outcome.Again, func(row postgres.OutboxRow) bool { return row.NextAt.IsZero() })
}
