package order

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/lapse/lapse/pkg/internal/scalar"
)

func (Create) creates() {}

func (op Create) decide(s *step) Result { return s.create(Import{Create: op}, false) }
func (op Import) decide(s *step) Result { return s.create(op, true) }

// create makes an order, new or imported from another system.
func (s *step) create(in Import, imported bool) Result {
	s.timing = in.Timing
	var err error
	s.flow, err = s.Flows.Find(in.Flow)
	if err != nil {
		return rejected(err)
	}
	if err := s.Policies.checkCalendars(s.flow); err != nil {
		return rejected(err)
	}
	status := s.flow.Initial
	action := ActionCreate
	if imported {
		action = ActionImport
		status, err = s.importStatus(in)
		if err != nil {
			return rejected(err)
		}
	}
	state := State{Imported: imported, OccurredAt: in.OccurredAt, TraceParent: s.in.TraceParent}
	state.ContentDigest, state.TimingDigest = in.digests(status, imported)
	if s.o != nil {
		// An order may come both by import and by create. The two may then differ in timing, and only in that.
		was := s.o.State
		if was.ContentDigest != state.ContentDigest ||
			was.Imported == imported && was.TimingDigest != state.TimingDigest {
			return rejected(s.o.refuse(Conflict, "order %q already exists, and differs from this one", s.in.OrderID))
		}
		return Result{Outcome: Duplicate}
	}
	if err := s.checkTiming(status); err != nil {
		return rejected(err)
	}

	s.o = &Order{
		ID:         s.in.OrderID,
		Flow:       s.flow.Name,
		CustomerID: in.CustomerID,
		DriverID:   in.DriverID,
		CreatedAt:  s.Now,
		Details:    in.Details,
		State:      state,
	}
	s.nameAttempt(nil)
	if pay := s.flow.withEffect(EffectPay); imported && pay != nil && s.flow.reaches(pay.To, status) {
		// The other system has already taken its stock.
		s.book(action).TakeImported()
		s.o.State.Stock.Phase = StockTaken
	} else if err := s.holdStock(imported); err != nil {
		return rejected(err)
	}
	s.countRide(s.o.DriverID, 1)
	s.c.Order = s.o
	return s.enter(action, status, "", s.occurredOrReceived(in.OccurredAt), Entry{})
}

func (s *step) importStatus(in Import) (string, error) {
	status, known := s.flow.Status(cmp.Or(in.Status, s.flow.Initial))
	switch {
	case !known:
		return "", Invalidf("status", "flow %s has no status %s", s.flow.Name, quoted(status))
	case s.flow.Final(status):
		return "", Invalidf("status", "%s is final; only open orders can be imported", status)
	case in.DriverID == "" && s.needsDriver(status):
		return "", Invalidf("driver_id", "is required in status %s", status)
	}
	return status, nil
}

// digests sums up what an order is, and how it is timed. When it occurred is left
// out: a client that retries may well read its clock again.
func (op *Create) digests(status string, imported bool) (content, timing string) {
	content = storedInput{
		Flow:       op.Flow,
		CustomerID: op.CustomerID,
		DriverID:   op.DriverID,
		Details:    op.Details,
	}.fingerprint()
	if imported || op.Timeout != 0 || !op.Deadline.IsZero() {
		timing = digest(fmt.Append(nil, scalar.Fold(status), int64(op.Timeout), op.Deadline.UnixMicro()))
	}
	return content, timing
}

// quoted shortens a caller's text for a message.
func quoted(text string) string {
	const limit = 64
	if runes := []rune(text); len(runes) > limit {
		text = string(runes[:limit]) + "…"
	}
	return strconv.Quote(text)
}
