package order

import (
	"testing"
	"time"
)

var fares = Policy{Name: "fares", Flow: "ride", Terms: Terms{
	WaitFeePerMinute: new(int64(50)), CancelFee: new(int64(500)), Compensation: new(int64(300)),
}}

// arrive makes a ride whose driver, d1, has just arrived.
func (s *sim) arrive(id string) {
	s.t.Helper()
	s.do(create("ride").on(id), act("accept").driver("d1").on(id), act("driver-arrived").on(id))
}

// waiting gives a ride whose driver, d1, arrived at the epoch.
func waiting(t *testing.T) *sim {
	s := newSim(t)
	s.policies(fares)
	s.arrive("o")
	return s
}

type bill struct {
	Wait, Cancel, Compensation int64
	NoFault                    bool
}

func (s *sim) wantBill(want bill) {
	s.t.Helper()
	v := s.view()
	equal(s.t, "bill", bill{v.WaitFee, v.CancelFee, v.Compensation, v.NoFault}, want)
}

func (s *sim) ledger() (entries []NoShow) {
	for _, e := range s.caseOf("o").Entries {
		if e.NoShow != nil {
			entries = append(entries, *e.NoShow)
		}
	}
	return entries
}

func TestEachStartedMinutePastTheFreeWaitIsCharged(t *testing.T) {
	for waited, fee := range map[time.Duration]int64{
		0:                                0,
		3 * time.Minute:                  0,
		3*time.Minute + time.Microsecond: 50,
		4 * time.Minute:                  50,
		4*time.Minute + time.Microsecond: 100,
	} {
		s := waiting(t).at(waited)
		s.wantBill(bill{Wait: fee})
		s.do(act("passenger-onboard"))
		s.at(time.Hour).do(act("finish"))
		s.wantBill(bill{Wait: fee})
	}
}

func TestWhoOwesWhat(t *testing.T) {
	cancel := act("cancel")
	for _, c := range []struct {
		name string
		at   time.Duration
		in   Input
		want bill
	}{
		{"a timeout", 5 * time.Minute, wake, bill{100, 0, 300, true}},
		{"a timeout fired late", time.Hour, wake, bill{100, 0, 300, true}},
		{"the passenger cancels", time.Minute, cancel, bill{0, 500, 0, false}},
		{"the passenger cancels late", 4 * time.Minute, cancel.by(ByCustomer), bill{50, 500, 0, false}},
		{
			"the passenger had cancelled before the arrival",
			time.Minute,
			cancel.occurred(-time.Second).event("e"),
			bill{},
		},
		{"the driver cancels within the free wait", 3*time.Minute - 1, cancel.by(ByDriver), bill{}},
		{"the driver cancels after it", 3 * time.Minute, cancel.by(ByDriver), bill{0, 0, 300, true}},
		{"the driver claims a later time", time.Minute, cancel.by(ByDriver).occurred(time.Hour), bill{}},
		{"an operator cancels", 4 * time.Minute, cancel.by(ByOperator), bill{Wait: 50}},
		{"boarding is reported late", 5 * time.Minute, act("passenger-onboard").occurred(time.Minute), bill{}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := waiting(t).at(c.at)
			s.do(c.in)
			s.wantBill(c.want)
			var ledger []NoShow
			if c.want.NoFault {
				ledger = []NoShow{{"d1", 1, 300, s.Now}}
			}
			equal(t, "ledger", s.ledger(), ledger)
		})
	}
}

func TestNoFaultNeedsAWaitingDriver(t *testing.T) {
	s := waiting(t)
	s.do(act("passenger-onboard"))
	s.at(time.Hour).do(act("cancel").by(ByDriver))
	s.wantBill(bill{})

	s = newSim(t)
	s.policies(fares)
	s.do(create("ride"), act("accept").driver("d1"), act("cancel"))
	s.wantBill(bill{})
	equal(t, "released", s.last().Released, []Hold{{HoldDriver, "d1", 1}})
}

func TestArrivingTwiceDoesNotRestartTheClock(t *testing.T) {
	s := waiting(t).at(time.Minute)
	s.refuse(InvalidTransition, act("driver-arrived"))
	s.expect(Duplicate, act("driver-arrived").event("e"))
	s.wantDeadline(5 * time.Minute)
}

func TestOnlyTheLastDriverIsCompensated(t *testing.T) {
	s := waiting(t).at(time.Minute)
	s.refuse(Invalid, act("reassign"))
	s.refuse(Conflict, act("reassign").driver("d1"))
	s.refuse(Conflict, act("passenger-onboard").driver("stranger"))
	s.do(act("reassign").driver("d2"))
	equal(t, "released", s.last().Released, []Hold{{HoldDriver, "d1", 1}})
	s.wantDeadline(none)

	s.refuse(Conflict, act("driver-arrived").driver("d1"))
	s.refuse(Conflict, act("cancel").driver("d1"))
	s.expect(Duplicate,
		act("driver-arrived").driver("d1").event("named"),
		act("driver-arrived").occurred(0).event("timed"))
	s.at(3 * time.Minute).do(act("driver-arrived").driver("d2"))
	equal(t, "events", s.play(time.Hour), []string{"7m order.expiring", "8m order.cancelled"})
	equal(t, "ledger", s.ledger(), []NoShow{{"d2", 1, 300, epoch.Add(8 * time.Minute)}})
	equal(t, "released", s.last().Released, []Hold{{HoldDriver, "d2", 1}})
}

func TestAnExclusiveDriverIsFreedByEveryEnding(t *testing.T) {
	for _, ending := range [][]Input{
		{wake}, {act("cancel")}, {act("reassign").driver("d2")}, {act("passenger-onboard"), act("finish")},
	} {
		s := newSim(t)
		s.OpenRides["d1"] = 0
		s.arrive("o")
		accept := act("accept").driver("d1").exclusively().on("next")
		s.do(create("ride").on("next"))
		s.refuse(DriverBusy, accept)
		s.at(time.Hour).do(ending...)
		equal(t, "released", s.last().Released, []Hold{{HoldDriver, "d1", 1}})
		s.do(accept)
		s.arrive("shared")
	}
}

func TestReopenUndoesANoShow(t *testing.T) {
	s := newSim(t)
	s.policies(fares)
	s.OpenRides["d1"] = 0
	s.do(create("ride"), act("accept").driver("d1").exclusively(), act("driver-arrived"))
	s.at(5 * time.Minute).do(wake)
	noShowAt := s.Now
	s.arrive("next")
	s.refuse(DriverBusy, reopen)

	s.at(time.Hour).do(act("cancel").on("next"), reopen)
	s.wantBill(bill{})
	s.wantDeadline(65 * time.Minute)
	equal(t, "ledger", s.ledger(), []NoShow{{"d1", 1, 300, noShowAt}, {"d1", -1, -300, noShowAt}})
	equal(t, "no-shows", s.NoShows["c"], 0)
	equal(t, "retaken", s.last().Retaken, []Hold{{HoldDriver, "d1", 1}})
}

func TestFaresAreThoseOfTheArrivalUntilARetime(t *testing.T) {
	s := waiting(t).at(4 * time.Minute)
	s.policies()
	s.wantBill(bill{Wait: 50})
	s.do(retime)
	s.wantBill(bill{})
}
