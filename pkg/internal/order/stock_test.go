package order

import (
	"testing"
	"time"
)

var (
	twoOfA = Item{SKU: "A", Quantity: 2}
	coupon = Hold{"coupon", "SAVE10", 1}
)

func shop(t reporter, sources ...string) *sim {
	s := newSim(t, sources...)
	s.Stock["A"] = &Level{OnHand: 10}
	return s
}

func TestPaymentTakesStockOnce(t *testing.T) {
	s := shop(t)
	s.do(create("purchase", twoOfA))
	s.expect(Duplicate, create("purchase", twoOfA).occurred(time.Second))
	s.refuse(Conflict, create("purchase", twoOfA, twoOfA))
	s.refuse(Conflict, create("purchase", twoOfA).lasting(time.Hour))
	s.wantStock("A", 10, 2)
	s.do(pay(""))
	s.expect(Duplicate, pay(""))
	s.do(act("ship"), act("complete"))
	s.wantStock("A", 8, 0)
	equal(t, "released", s.last().Released, nil)
}

func TestACartIsAllOrNothing(t *testing.T) {
	s := shop(t)
	s.Stock["B"] = &Level{OnHand: 3}
	twoOfB := Item{SKU: "B", Quantity: 2}
	s.refuse(OutOfStock, create("purchase", twoOfB, twoOfA, twoOfB))
	s.wantStock("A", 10, 0)
	s.wantStock("B", 3, 0)
	equal(t, "order", s.order(), nil)
}

func TestEveryCancelReleasesTheSameOnce(t *testing.T) {
	for _, cancel := range []Input{wake, {Op: Wake{}, Source: FromScan}, act("cancel"), act("cancel").event("e")} {
		s := shop(t)
		s.do(create("purchase", twoOfA, Item{SKU: "uncounted", Quantity: 1}, twoOfA).holding(coupon))
		s.at(time.Hour).do(cancel)
		s.expect(Duplicate, wake, act("cancel").event("again"))
		equal(t, "status in the refusal", s.refuse(InvalidTransition, act("cancel")).OrderStatus, "CANCELLED")
		s.wantStock("A", 10, 0)
		cancels := s.events(EventCancelled)
		equal(t, "cancels", len(cancels), 1)
		equal(t, "released", cancels[0].Released, []Hold{{HoldStock, "A", 4}, {HoldStock, "uncounted", 1}, coupon})
	}
}

func TestASKUCountedLaterGetsNothingBack(t *testing.T) {
	s := newSim(t)
	s.do(create("purchase", twoOfA))
	s.Stock["A"] = &Level{OnHand: 10}
	s.do(act("cancel"))
	s.wantStock("A", 10, 0)
}

func TestCancellingAPaidOrderPutsStockBackOnHand(t *testing.T) {
	s := shop(t, head+"actions: [{name: pay, from: A, to: B}, {name: cancel, from: [A, B], to: CANCELLED}]")
	s.do(create("x", twoOfA), pay("p1"), act("cancel"))
	s.wantStock("A", 10, 0)
	s.do(reopen)
	s.wantStatus("B")
	s.wantStock("A", 8, 0)
}

func TestImportsAreNeverRefusedForStock(t *testing.T) {
	s := shop(t)
	in := Input{Op: Import{Create: Create{Flow: "purchase", Details: Details{Items: []Item{{SKU: "A", Quantity: 12}}}}}}
	s.do(in)
	s.expect(Duplicate, in)
	equal(t, "event", s.last().Event, "")
	in.Op = Import{in.Creation(), "shipped"}
	s.do(in.on("paid"), act("complete").on("paid"))
	s.wantStock("A", 10, 12)
	in.Op = Import{in.Creation(), "COMPLETED"}
	s.refuse(Invalid, in.on("final"))
}

func TestReopenRetakesWhatTheCancelReleased(t *testing.T) {
	s := shop(t)
	s.do(create("purchase", twoOfA).holding(coupon))
	s.refuse(InvalidTransition, reopen)
	s.at(time.Hour).do(wake)
	released := s.last().Released

	s.do(create("purchase", Item{SKU: "A", Quantity: 9}).on("rival"))
	s.refuse(OutOfStock, reopen)
	s.do(act("cancel").on("rival"), reopen)
	s.wantStatus("WAIT_PAY")
	s.wantStock("A", 10, 2)
	s.wantDeadline(90 * time.Minute)
	equal(t, "event", s.last().Event, EventReopened)
	equal(t, "retaken", s.last().Retaken, released)
	equal(t, "cancel type", s.view().CancelType, nil)
}
