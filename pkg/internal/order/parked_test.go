package order

import (
	"strconv"
	"testing"
	"time"
)

func TestEarlyEventsApplyWhenTheyFit(t *testing.T) {
	s := newSim(t)
	ship := act("ship").event("ship")
	s.refuse(NotFound, act("ship"))
	s.refuse(UnknownAction, act("teleport").event("odd"))
	s.expect(Waiting, ship)
	s.expect(Duplicate, ship)
	s.at(time.Minute).do(create("purchase"))
	s.wantStatus("WAIT_PAY")
	s.at(2 * time.Minute).do(pay(""))
	s.wantStatus("SHIPPED")
	s.wantDeadline(240 * time.Hour) // from the event's first receipt
	s.expect(Duplicate, ship)
	equal(t, "parked", len(s.caseOf("o").Parked), 0)
}

func TestParkedEventsRunByTheirTimesOrElseWithACancelLast(t *testing.T) {
	s := newSim(t)
	s.expect(Waiting, act("cancel").event("cancel"), pay("p1").event("pay"))
	s.do(create("purchase"))
	s.wantStatus("PAID")

	s = newSim(t)
	s.expect(Waiting, pay("p1").occurred(2).event("pay"), act("cancel").occurred(1).event("cancel"))
	s.do(create("purchase"))
	s.wantStatus("CANCELLED")
	equal(t, "refunds", s.refunds(), []string{"late_payment p1"})
	equal(t, "dead letters", len(s.caseOf("o").Dropped), 0)
}

func TestAParkedPaymentBeatsTheTimeoutThatFindsIt(t *testing.T) {
	s := newSim(t)
	s.do(create("purchase"))
	c := s.caseOf("o")
	c.Parked = []Parked{{Input: pay("").event("pay").on("o"), At: epoch, Stored: true}}
	s.at(time.Hour).expect(Duplicate, wake)
	s.wantStatus("PAID")
	equal(t, "unparked", c.Unparked, []string{"pay"})
}

func TestAnEventWhoseTurnNeverComesIsDropped(t *testing.T) {
	s := newSim(t)
	s.expect(Waiting, act("ship").event("ship"), act("finish").event("of another flow"))
	s.do(create("purchase"))
	codes := func() (all []Code) {
		for _, d := range s.caseOf("o").Dropped {
			all = append(all, CodeOf(d.Err))
		}
		return all
	}
	s.at(s.ParkFor - 1).try(settle)
	equal(t, "dropped", codes(), []Code{UnknownAction})
	s.at(s.ParkFor).try(settle)
	equal(t, "dropped", codes(), []Code{UnknownAction, ParkedTooLong})
}

func TestParkingIsBounded(t *testing.T) {
	s := newSim(t)
	for i := range maxParked {
		s.expect(Waiting, pay("").event(strconv.Itoa(i)))
	}
	s.refuse(TooLarge, pay("").event("one more"))
}

func TestARepeatedCancelDoesNotUndoAReopen(t *testing.T) {
	s := newSim(t)
	applied := act("cancel").event("first")
	passedOver := act("cancel").event("second")
	s.do(create("purchase"), applied)
	s.expect(Duplicate, passedOver)
	s.do(reopen)
	s.expect(Duplicate, applied, passedOver)
	s.wantStatus("WAIT_PAY")
}

func TestAPaymentIsNotLostToAReusedID(t *testing.T) {
	s := newSim(t)
	s.do(create("purchase").event("o"), pay("p1").event("o"))
	s.expect(Duplicate, pay("p1").event("o"))
	s.wantStatus("PAID")

	s = newSim(t)
	s.expect(Waiting, pay("p1").event("o"))
	call := create("purchase")
	call.RequestID = "o"
	s.do(call)
	s.wantStatus("PAID")
}
